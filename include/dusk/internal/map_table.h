/* The layout of a map, and the operations on one table. Compiled programs depend on this layout: a
 * change needs a new soname.
 *
 * The map uses extendible hashing: the top bits of a hash select a table from a directory. Tables
 * are small and split independently, so no insertion moves more than one table's entries. The
 * middle bits select a group of 14 slots, and the low byte is a tag, which one vector instruction
 * compares with all the tags of the group.
 *
 * An entry whose group is full goes to a later group, and increments overflow_count in each group
 * that it skips. A lookup ends at a count of 0. Deletion decrements those counts, so it leaves no
 * tombstone, and the slot is free at once. */
#ifndef DUSK_INTERNAL_MAP_TABLE_H
#define DUSK_INTERNAL_MAP_TABLE_H

#include <dusk/element.h>
#include <dusk/hash.h>

/* A table reference is one word: the address, tagged with the group count minus one in the top
 * bits, which the collector ignores. The map's single writer owns all fields. */
struct dusk_map {
    DUSK_PTR(DUSK_WORD) directory;
    DUSK_WORD only_table; /* the directory, until the first split */
    uint64_t seed;
    size_t length;
    unsigned shift;   /* 32 minus the number of hash bits that index the directory */
    unsigned version; /* odd during a write */
};

/* A table's header, which its groups follow. */
struct dusk_table {
    uint32_t growth_left; /* insertions before the table must grow */
    uint32_t depth;       /* the number of top bits that its hashes share */
    bool is_iterated;     /* a cursor may be in it, so entries must not move; set by readers */
    bool is_retired;      /* it has been replaced, and only cursors still use it */
} __attribute__((aligned(16)));

enum { DUSK_GROUP_SLOTS = 14, DUSK_TABLE_MASK_SHIFT = 48 };

/* A group's header, which its slots follow. A slot has a key, a value and, unless the key fits in
 * a word, the hash. */
struct dusk_group {
    uint8_t tags[DUSK_GROUP_SLOTS]; /* 0 for a free slot */
    uint16_t overflow_count;        /* entries whose probe sequence continues past this group */
};

struct dusk_slot_position {
    struct dusk_group *group;
    unsigned index;
    char *slot;
};

DUSK_API void dusk_map_raced(const dusk_map *map) __attribute__((noreturn, cold));

DUSK_INLINE unsigned dusk_map_check_version_(const dusk_map *map) {
    unsigned version = __atomic_load_n(&map->version, __ATOMIC_RELAXED);
    if (DUSK_UNLIKELY(version & 1))
        dusk_map_raced(map);
    return version;
}

DUSK_INLINE void dusk_map_advance_version_(dusk_map *map, unsigned version) {
    if (DUSK_UNLIKELY(__atomic_load_n(&map->version, __ATOMIC_RELAXED) != version))
        dusk_map_raced(map);
    __atomic_store_n(&map->version, version + 1, __ATOMIC_RELAXED);
}

/* `version` was read before the writer's first access to the map. */
DUSK_INLINE void dusk_map_begin_write_(dusk_map *map, unsigned version) {
    dusk_map_advance_version_(map, version);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

DUSK_INLINE void dusk_map_end_write_(dusk_map *map, unsigned version) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    dusk_map_advance_version_(map, version + 1);
}

DUSK_INLINE size_t dusk_align_up_(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

DUSK_INLINE bool dusk_key_is_word_(const struct dusk_map_kind *kind) {
    return kind->keys == DUSK_KEYS_BYTES && kind->key.size <= sizeof(uint64_t);
}

DUSK_INLINE size_t dusk_get_value_offset_(const struct dusk_map_kind *kind) {
    return dusk_align_up_(kind->key.size, kind->value.alignment);
}

DUSK_INLINE size_t dusk_get_hash_offset_(const struct dusk_map_kind *kind) {
    return dusk_get_value_offset_(kind) + kind->value.size;
}

DUSK_INLINE size_t dusk_map_get_slot_size_(const struct dusk_map_kind *kind) {
    size_t size = dusk_get_hash_offset_(kind) + (dusk_key_is_word_(kind) ? 0 : sizeof(uint64_t));
    return dusk_align_up_(dusk_align_up_(size, kind->key.alignment), kind->value.alignment);
}

DUSK_INLINE size_t dusk_get_group_size_(const struct dusk_map_kind *kind) {
    return sizeof(struct dusk_group) + DUSK_GROUP_SLOTS * dusk_map_get_slot_size_(kind);
}

/* A string key as a slot stores it. The hash and `summary` identify a short string, so its lookup
 * reads nothing outside the table. */
struct dusk_string_key {
    const char *data;
    /* Short: the last 7 bytes << 8 | length. Long: length << 8 | DUSK_LONG_STRING_MARKER. */
    uint64_t summary;
};

enum { DUSK_MAX_SHORT_STRING_LENGTH = 15, DUSK_LONG_STRING_MARKER = 255 };

DUSK_INLINE size_t dusk_get_string_length_(uint64_t summary) {
    return (uint8_t)summary == DUSK_LONG_STRING_MARKER ? summary >> 8 : (uint8_t)summary;
}

/* Returns `key` in the form that slots store. That of a string is written to `buffer`. */
DUSK_INLINE const void *dusk_encode_key_(const struct dusk_map_kind *kind, const void *key,
                                         struct dusk_string_key *buffer) {
    dusk_string string;
    if (kind->keys != DUSK_KEYS_STRING)
        return key;
    __builtin_memcpy(&string, key, sizeof string);
    buffer->data = string.data;
    buffer->summary = string.length;
    if (string.length > DUSK_MAX_SHORT_STRING_LENGTH)
        buffer->summary = string.length << 8 | DUSK_LONG_STRING_MARKER;
    else if (string.length >= 8)
        buffer->summary |= dusk_load_bytes_(string.data + string.length - 8, 8) >> 8 << 8;
    return buffer;
}

/* For a short string every step is invertible, so equal summaries and hashes imply equal prefixes.
 */
DUSK_INLINE uint64_t dusk_hash_string_(struct dusk_string_key key, uint64_t seed) {
    if ((uint8_t)key.summary == DUSK_LONG_STRING_MARKER)
        return dusk_hash_bytes(key.data, key.summary >> 8, seed);
    uint64_t bits = dusk_load_prefix_(key.data, (uint8_t)key.summary) ^
                    dusk_multiply_fold_(key.summary ^ seed, DUSK_GOLDEN_RATIO);
    bits = (bits ^ bits >> 32) * DUSK_GOLDEN_RATIO;
    bits = (bits ^ bits >> 29) * DUSK_GOLDEN_RATIO;
    return bits ^ bits >> 32;
}

DUSK_INLINE uint64_t dusk_hash_key_(const struct dusk_map_kind *kind, const void *key,
                                    uint64_t seed) {
    uint64_t word = 0;
    if (kind->keys == DUSK_KEYS_STRING) {
        struct dusk_string_key string;
        __builtin_memcpy(&string, key, sizeof string);
        return dusk_hash_string_(string, seed);
    }
    if (kind->keys == DUSK_KEYS_CUSTOM)
        word = kind->hash(key, seed);
    else if (dusk_key_is_word_(kind))
        __builtin_memcpy(&word, key, kind->key.size);
    else
        return dusk_hash_bytes(key, kind->key.size, seed);
    return dusk_hash_word(word, seed);
}

DUSK_INLINE bool dusk_slot_has_key_(const struct dusk_map_kind *kind, const char *slot,
                                    uint64_t hash, const void *key) {
    struct dusk_string_key a, b;
    if (kind->keys == DUSK_KEYS_BYTES)
        return __builtin_memcmp(slot, key, kind->key.size) == 0;
    if (__builtin_memcmp(slot + dusk_get_hash_offset_(kind), &hash, sizeof hash) != 0)
        return false;
    if (kind->keys == DUSK_KEYS_CUSTOM)
        return kind->equal(slot, key);
    __builtin_memcpy(&a, slot, sizeof a);
    __builtin_memcpy(&b, key, sizeof b);
    return a.summary == b.summary && ((uint8_t)b.summary != DUSK_LONG_STRING_MARKER ||
                                      __builtin_memcmp(a.data, b.data, b.summary >> 8) == 0);
}

DUSK_INLINE uintptr_t dusk_map_get_table_(const dusk_map *map, uint64_t hash) {
    return map->directory[hash >> 32 >> map->shift];
}

DUSK_INLINE struct dusk_table *dusk_table_get_header_(uintptr_t table) {
    return (struct dusk_table *)(table & (((uintptr_t)1 << DUSK_TABLE_MASK_SHIFT) - 1));
}

DUSK_INLINE size_t dusk_table_get_mask_(uintptr_t table) {
    return table >> DUSK_TABLE_MASK_SHIFT;
}

/* `group_index` wraps. A probe sequence starts at hash >> 8 and advances by 1, 2, 3 and so on. */
DUSK_INLINE struct dusk_group *dusk_table_get_group_(const struct dusk_map_kind *kind,
                                                     uintptr_t table, size_t group_index) {
    return (struct dusk_group *)((char *)(dusk_table_get_header_(table) + 1) +
                                 (group_index & dusk_table_get_mask_(table)) *
                                     dusk_get_group_size_(kind));
}

DUSK_INLINE struct dusk_slot_position dusk_get_first_slot_(const struct dusk_map_kind *kind,
                                                           struct dusk_group *group,
                                                           unsigned slot_mask) {
    unsigned index = (unsigned)__builtin_ctz(slot_mask);
    struct dusk_slot_position position = {
        group, index, (char *)(group + 1) + index * dusk_map_get_slot_size_(kind)};
    return position;
}

DUSK_INLINE uint8_t dusk_get_tag_(uint64_t hash) {
    return (uint8_t)((uint8_t)hash + ((uint8_t)hash == 0));
}

DUSK_INLINE dusk_byte_vector_ dusk_load_tags_(const void *bytes) {
    dusk_byte_vector_ tags;
    __builtin_memcpy(&tags, bytes, sizeof tags);
    return tags;
}

DUSK_INLINE dusk_byte_vector_ dusk_broadcast_tag_(uint8_t tag) {
    typedef uint32_t lane_vector __attribute__((vector_size(16)));
    uint32_t lane = tag * 0x01010101U;
    lane_vector tags = {lane, lane, lane, lane};
    return (dusk_byte_vector_)tags;
}

/* One bit for each slot whose tag is `tag`. */
DUSK_INLINE unsigned dusk_group_match_(const struct dusk_group *group, uint8_t tag) {
    dusk_byte_vector_ equal =
        (dusk_byte_vector_)(dusk_load_tags_(group) == dusk_broadcast_tag_(tag));
    return dusk_extract_byte_mask_(equal) & ((1U << DUSK_GROUP_SLOTS) - 1);
}

/* Sets a free slot's tag, or clears it. It stores all 16 bytes, so that the store's address does
 * not depend on the load of the group, and the next lookup benefits from store forwarding. */
DUSK_INLINE void dusk_toggle_tag_(struct dusk_slot_position position, uint64_t hash) {
    static const char window[32] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, (char)255};
    dusk_byte_vector_ change =
        dusk_load_tags_(window + 16 - position.index) & dusk_broadcast_tag_(dusk_get_tag_(hash));
    dusk_byte_vector_ tags = dusk_load_tags_(position.group) ^ change;
    __builtin_memcpy(position.group, &tags, sizeof tags);
}

/* Called after a tag match. When that branch is predicted, the slots load in parallel with the
 * tags. Larger slots span too many cache lines for a prefetch to be profitable. */
DUSK_INLINE void dusk_group_prefetch_(const struct dusk_map_kind *kind,
                                      const struct dusk_group *group) {
    if (dusk_map_get_slot_size_(kind) <= 16) {
        __builtin_prefetch((const char *)group + 64);
        __builtin_prefetch((const char *)group + 128);
    }
}

DUSK_INLINE bool dusk_table_find_(const struct dusk_map_kind *kind, uintptr_t table, uint64_t hash,
                                  const void *key, struct dusk_slot_position *position) {
    for (size_t group_index = hash >> 8, step = 1;; group_index += step++) {
        struct dusk_group *group = dusk_table_get_group_(kind, table, group_index);
        unsigned slot_mask = dusk_group_match_(group, dusk_get_tag_(hash));
        if (slot_mask)
            dusk_group_prefetch_(kind, group);
        for (; slot_mask; slot_mask &= slot_mask - 1) {
            *position = dusk_get_first_slot_(kind, group, slot_mask);
            if (DUSK_LIKELY(dusk_slot_has_key_(kind, position->slot, hash, key)))
                return true;
        }
        if (DUSK_LIKELY(!group->overflow_count) || step > dusk_table_get_mask_(table))
            return false;
    }
}

/* Claims a free slot for `hash`. The caller ensures that one exists, and updates growth_left. */
DUSK_INLINE char *dusk_table_claim_(const struct dusk_map_kind *kind, uintptr_t table,
                                    uint64_t hash) {
    for (size_t group_index = hash >> 8, step = 1;; group_index += step++) {
        struct dusk_group *group = dusk_table_get_group_(kind, table, group_index);
        unsigned free_mask = dusk_group_match_(group, 0);
        if (DUSK_LIKELY(free_mask)) {
            struct dusk_slot_position position = dusk_get_first_slot_(kind, group, free_mask);
            dusk_toggle_tag_(position, hash);
            if (!dusk_key_is_word_(kind))
                __builtin_memcpy(position.slot + dusk_get_hash_offset_(kind), &hash, sizeof hash);
            return position.slot;
        }
        if (step > dusk_table_get_mask_(table))
            dusk_map_raced(NULL);
        group->overflow_count++;
    }
}

/* Undoes dusk_table_claim_, and clears the slot's pointers. */
DUSK_INLINE void dusk_table_release_(const struct dusk_map_kind *kind, uintptr_t table,
                                     uint64_t hash, struct dusk_slot_position position) {
    for (size_t group_index = hash >> 8, step = 1;; group_index += step++) {
        struct dusk_group *group = dusk_table_get_group_(kind, table, group_index);
        if (DUSK_LIKELY(group == position.group))
            break;
        group->overflow_count--;
    }
    dusk_toggle_tag_(position, hash);
    if (kind->keys == DUSK_KEYS_STRING)
        dusk_store_((uintptr_t)position.slot, 0);
    else if (kind->key.is_scanned)
        dusk_write_element_(kind->key, position.slot, NULL);
    if (kind->value.is_scanned)
        dusk_write_element_(kind->value, position.slot + dusk_get_value_offset_(kind), NULL);
}

#endif
