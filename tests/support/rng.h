/* Seeded random numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct rng {
    uint64_t state;
};

/* One of many independent streams, such as one for each thread. All derive from one seed for the
 * process: DUSK_SEED, or a random one. The first call prints "DUSK_SEED=n" on stderr. */
struct rng rng_create_stream(uint64_t stream);

/* SplitMix64. */
static inline uint64_t rng_next(struct rng *rng) {
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/* Uniform in [0, limit). */
static inline size_t rng_next_below(struct rng *rng, size_t limit) {
    return (size_t)(((unsigned __int128)rng_next(rng) * limit) >> 64);
}

/* Uniform in [low, high]. */
static inline size_t rng_next_between(struct rng *rng, size_t low, size_t high) {
    return low + rng_next_below(rng, high - low + 1);
}
