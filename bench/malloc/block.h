/* A block that is written on allocation and read before it is freed. */
#pragma once

#include "bench/workload.h"

struct block {
    unsigned char *bytes;
    size_t size;
};

/* Writes both ends, which is every cache line of most small blocks. */
static inline struct block block_init(unsigned char *bytes, size_t size, size_t tag) {
    bytes[0] = (unsigned char)tag;
    bytes[size - 1] = (unsigned char)(tag >> 8);
    return (struct block){bytes, size};
}

static inline struct block block_new(size_t size, size_t tag) {
    return block_init(checked_malloc(size), size, tag);
}

static inline struct block block_new_filled(size_t size, size_t tag) {
    return (struct block){memset(checked_malloc(size), (int)(tag % 8), size), size};
}

static inline uint64_t block_free(struct block block) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot bound a random index. */
    uint64_t end_sum = (uint64_t)block.bytes[0] + block.bytes[block.size - 1];
    free(block.bytes);
    return end_sum;
}
