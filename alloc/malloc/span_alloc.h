/* Creating, resizing and destroying mspans. */
#pragma once

#include "alloc/malloc/mspan.h"

/* Each returns nullptr if memory is exhausted. A small span starts in SPAN_OWNED, with every block
 * free. Its size grows with acquired_span_count, the number of spans of the class that its owner
 * has acquired. */
[[nodiscard]] struct mspan *mspan_new_small(unsigned shard, unsigned size_class,
                                            unsigned acquired_span_count, struct mcentral *central);
[[nodiscard]] struct mspan *mspan_new_large(size_t size, size_t alignment, bool zeroed,
                                            bool internal);
void mspan_destroy(struct mspan *span);

/* Resizes a large block without copying. Only a huge block moves. On failure it returns false, with
 * the block unchanged. */
[[nodiscard]] bool mspan_resize(struct mspan *span, size_t size);
