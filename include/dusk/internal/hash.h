/* The inline hash functions. */
#ifndef DUSK_INTERNAL_HASH_H
#define DUSK_INTERNAL_HASH_H

#include <dusk/internal/api.h>

#define DUSK_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

DUSK_INLINE uint64_t dusk_load_bytes_(const char *bytes, size_t size) {
    uint64_t word = 0;
    __builtin_memcpy(&word, bytes, size);
    return word;
}

/* Returns a word that, together with `size`, determines the first min(size, 8) bytes. */
DUSK_INLINE uint64_t dusk_load_prefix_(const char *bytes, size_t size) {
    if (size >= 8)
        return dusk_load_bytes_(bytes, 8);
    if (size >= 4)
        return dusk_load_bytes_(bytes, 4) | dusk_load_bytes_(bytes + size - 4, 4) << 32;
    if (!size)
        return 0;
    return dusk_load_bytes_(bytes, 1) | dusk_load_bytes_(bytes + size / 2, 1) << 8 |
           dusk_load_bytes_(bytes + size - 1, 1) << 16;
}

/* The XOR of the two halves of the 128-bit product. */
DUSK_INLINE uint64_t dusk_multiply_fold_(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* One round mixes too little for keys that differ in only a few bits, as addresses do. */
DUSK_PUBLIC_INLINE uint64_t dusk_hash_word(uint64_t word, uint64_t seed) {
    return dusk_multiply_fold_(dusk_multiply_fold_(word ^ seed, DUSK_GOLDEN_RATIO),
                               DUSK_GOLDEN_RATIO);
}

#endif
