/* The root snapshot.
 *
 * Go scans stacks one at a time after its first pause, which is sound because no goroutine writes
 * another's stack and globals have barriers. C guarantees neither. So the first pause copies every
 * root that could point into the heap, and marking reads the copy. Copying begins only once every
 * thread has stopped, and no thread resumes until it is complete. */
#pragma once

#include "base/range.h"

/* For the next two the world is stopped, and the caller holds the loader's lock. */

/* Returns false, and counts the stop as failed, if some root cannot be located in this pause. */
[[nodiscard]] bool root_snapshot_prepare(void);

/* Copies the roots of every provider, and queues the copy as work for the markers. */
void root_snapshot_take(void);

struct root_sizes {
    size_t stack_bytes, global_bytes;
};

/* The bytes that the cycle's first snapshot scanned, deferred copies included. It needs no lock. */
struct root_sizes root_snapshot_end_cycle(void);

/* For any thread, during marking and in a critical section, on roots that have not changed since
 * the snapshot's pause began. The thread copies some ranges and then flushes them to the markers.
 */
void root_snapshot_copy_deferred(struct range range);
void root_snapshot_flush_deferred(void);
