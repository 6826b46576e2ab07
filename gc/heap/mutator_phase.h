/* What each transition of the cycle does to every mutator. The world is stopped, and `phase` has
 * already changed. */
#pragma once

void mutators_begin_incremental(void);
void mutators_take_snapshot(void);
void mutators_end_marking(void);

/* Makes every mutator take its next buffer of span_class from another span. */
void mutators_reset_refill_cursor(unsigned span_class);

/* In a child process: the threads that it lacks may have left their buffers half updated. */
void mutators_reset_orphans(void);
