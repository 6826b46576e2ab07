#include "runtime/containers/map_table.h"

#include <dusk/new.h>

#include "base/atomic.h"
#include "base/fatal.h"

uintptr_t map_table_get_empty(void) {
    static const struct {
        struct dusk_table header;
        struct dusk_group group;
    } empty;
    return (uintptr_t)&empty;
}

/* A header with a tail of groups, in which only the scanned keys and values are listed. Returns
 * nullptr when out of memory. */
static struct dusk_type *create_table_type(const struct dusk_map_kind *kind) {
    struct dusk_field fields[2 * DUSK_GROUP_SLOTS + 1] = {0}, *field = fields;
    size_t key_words = kind->keys == DUSK_KEYS_STRING ? 1 : kind->key.size / WORD_SIZE;
    for (size_t i = 0; i < DUSK_GROUP_SLOTS; i++) {
        size_t slot = sizeof(struct dusk_group) + i * dusk_map_get_slot_size_(kind);
        if (kind->key.is_scanned)
            *field++ = (struct dusk_field){slot, key_words};
        if (kind->value.is_scanned)
            *field++ = (struct dusk_field){slot + dusk_get_value_offset_(kind),
                                           kind->value.size / WORD_SIZE};
    }
    return dusk_type_create(&(struct dusk_type){.name = "map table",
                                                .size = sizeof(struct dusk_table),
                                                .alignment = alignof(struct dusk_table),
                                                .tail_offset = sizeof(struct dusk_table),
                                                .element_size = dusk_get_group_size_(kind),
                                                .element_fields = fields});
}

static struct dusk_table *allocate_table(const struct dusk_map_kind *kind, size_t group_count) {
    if (!kind->key.is_scanned && !kind->value.is_scanned)
        return dusk_new_bytes(sizeof(struct dusk_table) + group_count * dusk_get_group_size_(kind));
    struct dusk_type *type = AO_ptr_load_acquire(kind->cache);
    if (!type) {
        if (!(type = create_table_type(kind)))
            fatal("out of memory for the layout of a map");
        /* Release: publishes the type. Pairs with the load above. */
        AO_ptr_store_release(kind->cache, type);
    }
    return dusk_new_counted(type, group_count);
}

uintptr_t map_table_create(const struct dusk_map_kind *kind, size_t group_count, unsigned depth) {
    struct dusk_table *header = allocate_table(kind, group_count);
    header->growth_left = map_table_get_capacity(group_count);
    header->depth = depth;
    return (uintptr_t)header | (group_count - 1) << DUSK_TABLE_MASK_SHIFT;
}

DUSK_INLINE void copy_element(struct dusk_element element, char *to, const char *from) {
    if (element.is_scanned || element.size % WORD_SIZE)
        dusk_write_element_(element, to, from);
    else
        for (size_t offset = 0; offset < element.size; offset += WORD_SIZE)
            __builtin_memcpy(to + offset, from + offset, WORD_SIZE);
}

DUSK_INLINE void insert_entry(const struct dusk_map_kind *kind, uintptr_t table, uint64_t hash,
                              const char *entry) {
    char *slot = dusk_table_claim_(kind, table, hash);
    copy_element(kind->key, slot, entry);
    copy_element(kind->value, slot + dusk_get_value_offset_(kind),
                 entry + dusk_get_value_offset_(kind));
}

DUSK_INLINE void copy_entries(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from,
                              uintptr_t to) {
    for (size_t group_index = 0; group_index < map_table_count_groups(from); group_index++) {
        struct dusk_group *group = dusk_table_get_group_(kind, from, group_index);
        for (unsigned slot_mask = map_group_get_used_mask(group); slot_mask;
             slot_mask &= slot_mask - 1) {
            const char *slot = dusk_get_first_slot_(kind, group, slot_mask).slot;
            insert_entry(kind, to, map_slot_get_hash(kind, slot, seed), slot);
        }
    }
    dusk_table_get_header_(to)->growth_left -=
        map_table_get_capacity(map_table_count_groups(from)) -
        dusk_table_get_header_(from)->growth_left;
}

/* A remaining entry that had overflowed returns to its home group if that has a free slot.
 * Classifying a group's entries before moving any avoids an unpredictable branch. */
DUSK_INLINE void split_entries(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from,
                               uintptr_t to, uint64_t bit) {
    unsigned moved_count = 0;
    for (size_t group_index = 0; group_index < map_table_count_groups(from); group_index++) {
        struct dusk_group *group = dusk_table_get_group_(kind, from, group_index);
        uint64_t hashes[DUSK_GROUP_SLOTS];
        unsigned leaving_mask = 0, displaced_mask = 0;
        for (unsigned slot_mask = map_group_get_used_mask(group); slot_mask;
             slot_mask &= slot_mask - 1) {
            struct dusk_slot_position position = dusk_get_first_slot_(kind, group, slot_mask);
            uint64_t hash = hashes[position.index] = map_slot_get_hash(kind, position.slot, seed);
            leaving_mask |= (unsigned)((hash & bit) != 0) << position.index;
            displaced_mask |= (unsigned)((hash >> 8 & dusk_table_get_mask_(from)) != group_index)
                              << position.index;
        }
        for (displaced_mask &= ~leaving_mask; displaced_mask;
             displaced_mask &= displaced_mask - 1) {
            struct dusk_slot_position position = dusk_get_first_slot_(kind, group, displaced_mask);
            uint64_t hash = hashes[position.index];
            if (dusk_group_match_(dusk_table_get_group_(kind, from, hash >> 8), 0)) {
                insert_entry(kind, from, hash, position.slot);
                dusk_table_release_(kind, from, hash, position);
            }
        }
        for (; leaving_mask; leaving_mask &= leaving_mask - 1, moved_count++) {
            struct dusk_slot_position position = dusk_get_first_slot_(kind, group, leaving_mask);
            insert_entry(kind, to, hashes[position.index], position.slot);
            dusk_table_release_(kind, from, hashes[position.index], position);
        }
    }
    dusk_table_get_header_(from)->growth_left += moved_count;
    dusk_table_get_header_(to)->growth_left -= moved_count;
}

DUSK_INLINE void move_entries_for_kind(struct dusk_map_kind kind, uint64_t seed, uintptr_t from,
                                       uintptr_t to, uint64_t bit) {
    if (bit)
        split_entries(&kind, seed, from, to, bit);
    else
        copy_entries(&kind, seed, from, to);
}

/* Specialised for the most common kind, which has one-word keys and values. A `bit` of 0 copies. */
static void move_entries(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from,
                         uintptr_t to, uint64_t bit) {
    if (dusk_key_is_word_(kind) && kind->key.size == WORD_SIZE &&
        dusk_map_get_slot_size_(kind) == 2 * WORD_SIZE && dusk_get_value_offset_(kind) == WORD_SIZE)
        move_entries_for_kind(
            (struct dusk_map_kind){.key = {WORD_SIZE, WORD_SIZE, kind->key.is_scanned},
                                   .value = {WORD_SIZE, WORD_SIZE, kind->value.is_scanned}},
            seed, from, to, bit);
    else
        move_entries_for_kind(*kind, seed, from, to, bit);
}

void map_table_copy(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from, uintptr_t to) {
    move_entries(kind, seed, from, to, 0);
}

void map_table_split(const struct dusk_map_kind *kind, uint64_t seed, uintptr_t from, uintptr_t to,
                     uint64_t bit) {
    move_entries(kind, seed, from, to, bit);
}
