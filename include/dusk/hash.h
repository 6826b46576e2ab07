/* Seeded hashes, for maps with custom keys. To hash several fields, pass each result as the next
 * seed. They are not cryptographic, and their values may change between releases. */
#ifndef DUSK_HASH_H
#define DUSK_HASH_H

#include <dusk/internal/api.h>

/* Effects: none. */
DUSK_PUBLIC_INLINE uint64_t dusk_hash_word(uint64_t word, uint64_t seed);
DUSK_API uint64_t dusk_hash_bytes(const void *bytes, size_t size, uint64_t seed)
    __attribute__((pure));

#include <dusk/internal/hash.h>

#endif
