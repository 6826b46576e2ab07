/* Memory that holds a stack whose bounds the collector was not told. The world is stopped. */
#pragma once

#include "base/readable_memory.h"

enum extent_direction : uint8_t { EXTENT_UPWARD, EXTENT_DOWNWARD };

/* A range that contains the allocation or mapping at `address` from there to its end in that
 * direction, and perhaps its neighbours. Empty if `address` is not writable. */
struct range foreign_memory_find_extent(uintptr_t address, enum extent_direction direction);

/* Allocates the buffer that the next function needs. Returns false if out of memory. */
[[nodiscard]] bool foreign_memory_prepare(void);

/* Visits copies of the readable parts of `range` that the process may have written. A thread that
 * pauses do not stop may unmap a neighbour meanwhile. Consecutive copies overlap by
 * SIGNAL_FRAME_HEADER_BYTES. `visit` must not call this function. */
void foreign_memory_visit(struct range range, range_visitor *visit);
