/* Stores that have passed the inline barrier's test, and will land after this pause without it.
 * See dusk_store_inline_ in <dusk/internal/barrier.h>. */
#pragma once

/* In the first pause: queues, as roots, the words that interrupted registers point at. */
void pending_stores_queue(void);
