/* One table of a map. <dusk/internal/map_table.h> has its layout. */
#pragma once

#include <dusk/map.h>

#include "base/common.h"

/* The shared, read-only table of an empty map: one empty group, with growth_left 0. */
uintptr_t map_table_get_empty(void);

/* Creates an empty table. `group_count` is a power of two. May collect. */
uintptr_t map_table_create(const struct dusk_map_kind *kind, size_t group_count, unsigned depth);

/* Copies every entry of `from` to the new table `to`. */
void map_table_copy(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from, uintptr_t to);

/* Moves the entries whose hashes have `bit` set to the new table `to`. */
void map_table_split(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from, uintptr_t to,
                     uint64_t bit);

static inline size_t map_table_count_groups(uintptr_t table) {
    return dusk_table_get_mask_(table) + 1;
}

/* The number of values of a hash's top 32 bits. */
constexpr uint64_t HASH_PREFIX_COUNT = (uint64_t)1 << 32;

/* How many of them select `table`. */
static inline uint64_t map_table_get_hash_span(uintptr_t table) {
    return HASH_PREFIX_COUNT >> dusk_table_get_header_(table)->depth;
}

/* Failed lookups probe many groups when they are nearly full, unless there is only one group. */
static inline size_t map_table_get_capacity(size_t group_count) {
    return group_count == 1 ? DUSK_GROUP_SLOTS : group_count * (DUSK_GROUP_SLOTS - 2);
}

/* One bit for each slot in use. */
static inline unsigned map_group_get_used_mask(const struct dusk_group *group) {
    return dusk_group_match_(group, 0) ^ low_bit_mask(DUSK_GROUP_SLOTS);
}

DUSK_INLINE uint64_t map_slot_get_hash(const struct dusk_map_kind *kind, const char *slot,
                                       uint64_t seed) {
    uint64_t hash = 0;
    if (dusk_key_is_word_(kind))
        return dusk_hash_key_(kind, slot, seed);
    __builtin_memcpy(&hash, slot + dusk_get_hash_offset_(kind), sizeof hash);
    return hash;
}
