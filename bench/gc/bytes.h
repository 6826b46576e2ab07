/* Collected strings. */
#pragma once

#include "bench/workload.h"

static inline unsigned char *bytes_new_filled(size_t size, size_t tag) {
    return memset(dusk_new_bytes(size), (int)(tag % 8), size);
}

static inline uint64_t bytes_sum_ends(const unsigned char *bytes, size_t size) {
    return (uint64_t)bytes[0] + bytes[size - 1];
}
