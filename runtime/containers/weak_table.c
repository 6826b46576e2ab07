/* A weak table is a map from a key's address, hidden from the collector, to an ephemeron.
 *
 * A dead key's address may be reused by a new object, so an entry counts only if its ephemeron
 * still has that key. A full table of the map is pruned of dead entries before it may grow, and
 * grows unless that freed a quarter of it. So pruning is amortised over insertions, and no
 * insertion examines more than one table. */
#include <dusk/inspect.h>
#include <dusk/lifetime.h>
#include <dusk/weak_table.h>

#include "base/fatal.h"
#include "runtime/containers/map_table.h"

DUSK_MAP(pairs, uint64_t, dusk_ephemeron *);

static uint64_t hide_key(const void *key) {
    return ~(uintptr_t)key;
}

static const dusk_ephemeron *get_slot_ephemeron(const char *slot) {
    return *(dusk_ephemeron *const *)(slot + dusk_get_value_offset_(&pairs_kind));
}

static void prune_table(dusk_map *map, uintptr_t table) {
    const struct dusk_map_kind *kind = &pairs_kind;
    unsigned version = dusk_map_check_version_(map);
    dusk_map_begin_write_(map, version);
    for (size_t group_index = 0; group_index < map_table_count_groups(table); group_index++) {
        struct dusk_group *group = dusk_table_get_group_(kind, table, group_index);
        for (unsigned slot_mask = map_group_get_used_mask(group); slot_mask;
             slot_mask &= slot_mask - 1)
            __builtin_prefetch(
                get_slot_ephemeron(dusk_get_first_slot_(kind, group, slot_mask).slot));
        for (unsigned slot_mask = map_group_get_used_mask(group); slot_mask;
             slot_mask &= slot_mask - 1) {
            struct dusk_slot_position position = dusk_get_first_slot_(kind, group, slot_mask);
            if (dusk_ephemeron_is_broken(get_slot_ephemeron(position.slot))) {
                dusk_table_release_(kind, table, map_slot_get_hash(kind, position.slot, map->seed),
                                    position);
                dusk_table_get_header_(table)->growth_left++;
                map->length--;
            }
        }
    }
    dusk_map_end_write_(map, version);
}

static void reserve_slot(dusk_map *map, uint64_t hidden_key) {
    uint64_t hash = dusk_hash_key_(&pairs_kind, &hidden_key, map->seed);
    uintptr_t table = dusk_map_get_table_(map, hash);
    if (dusk_table_get_header_(table)->growth_left)
        return;
    prune_table(map, table);
    if (dusk_table_get_header_(table)->growth_left <
        map_table_get_capacity(map_table_count_groups(table)) / 4)
        dusk_map_make_room(&pairs_kind, map, hash);
}

static const dusk_ephemeron *find_ephemeron(const dusk_weak_table *table, const void *key) {
    dusk_ephemeron *pair = nullptr;
    pairs_get((const pairs *)table, hide_key(key), &pair);
    return pair && dusk_ephemeron_has_key(pair, key) ? pair : nullptr;
}

dusk_weak_table *dusk_weak_table_new(void) {
    return (dusk_weak_table *)pairs_new();
}

bool dusk_weak_table_set(dusk_weak_table *table, const void *key, uintptr_t value) {
    if (!table)
        dusk_map_is_null();
    if (!dusk_base_of(key))
        fatal("dusk_weak_table_set: key (%p) does not point into a collected object", key);
    dusk_ephemeron *pair = dusk_ephemeron_new(key, value);
    bool is_new = !find_ephemeron(table, key);
    if (is_new)
        reserve_slot((dusk_map *)table, hide_key(key));
    pairs_set((pairs *)table, hide_key(key), pair);
    return is_new;
}

bool dusk_weak_table_get(const dusk_weak_table *table, const void *key, uintptr_t *value) {
    const dusk_ephemeron *pair = find_ephemeron(table, key);
    return pair && dusk_ephemeron_get(pair, value);
}

bool dusk_weak_table_delete(dusk_weak_table *table, const void *key) {
    return find_ephemeron(table, key) && pairs_delete((pairs *)table, hide_key(key));
}

void *dusk_weak_table_next(const dusk_weak_table *table, dusk_cursor *cursor, uintptr_t *value) {
    for (dusk_ephemeron *pair = nullptr;
         pairs_next((const pairs *)table, cursor, nullptr, &pair);) {
        void *key = dusk_ephemeron_get(pair, value);
        if (key)
            return key;
    }
    return nullptr;
}

size_t dusk_weak_table_length(const dusk_weak_table *table) {
    return pairs_length((const pairs *)table);
}

size_t dusk_weak_table_prune(dusk_weak_table *table) {
    dusk_map *map = (dusk_map *)table;
    for (uint64_t hash_prefix = 0; dusk_map_length(map) && hash_prefix < HASH_PREFIX_COUNT;) {
        uintptr_t map_table = dusk_map_get_table_(map, hash_prefix << 32);
        prune_table(map, map_table);
        hash_prefix += map_table_get_hash_span(map_table);
    }
    return dusk_map_length(map);
}

void dusk_weak_table_clear(dusk_weak_table *table) {
    pairs_clear((pairs *)table);
}
