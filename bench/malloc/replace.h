/* A set of blocks that are replaced at random. */
#pragma once

#include "bench/malloc/block.h"

/* Forces the block_factory to be inlined too. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct block block_factory(struct job *job, size_t tag);

ALWAYS_INLINE struct block *blocks_new(struct job *job, size_t count, block_factory *create) {
    struct block *blocks = checked_malloc(count * sizeof *blocks);
    for (size_t i = 0; i < count; i++)
        blocks[i] = create(job, i);
    return blocks;
}

static inline uint64_t blocks_free(struct block *blocks, size_t count, uint64_t checksum) {
    for (size_t i = 0; i < count; i++)
        checksum = mix_checksum(checksum, block_free(blocks[i]));
    free(blocks);
    return checksum;
}

ALWAYS_INLINE uint64_t replace_blocks(struct job *job, struct block *blocks, size_t count,
                                      size_t steps, uint64_t checksum, block_factory *create) {
    for (size_t step = 0; step < steps; step++) {
        struct block *block = &blocks[job_random(job, count)];
        checksum = mix_checksum(checksum, block_free(*block));
        *block = create(job, step);
    }
    return checksum;
}

ALWAYS_INLINE uint64_t replace_at_random(struct job *job, size_t count, size_t steps,
                                         block_factory *create) {
    struct block *blocks = blocks_new(job, count, create);
    return blocks_free(blocks, count, replace_blocks(job, blocks, count, steps, 0, create));
}
