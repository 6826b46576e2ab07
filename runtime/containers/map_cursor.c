/* Iteration.
 *
 * A cursor visits the tables in the order of their hashes. Splits only add boundaries, so
 * however the map grows, each hash lies in exactly one of the tables that it visits. Entries never
 * move in a table that a cursor has entered. If that table is retired it serves as a list of keys,
 * each of which is looked up in the current tables. */
#include "base/atomic.h"
#include "runtime/containers/map_table.h"

static bool enter_next_table(const dusk_map *map, dusk_cursor *cursor) {
    cursor->table = 0;
    if (cursor->next_hash == HASH_PREFIX_COUNT || !map->length) {
        cursor->next_hash = HASH_PREFIX_COUNT;
        return false;
    }
    cursor->table = dusk_map_get_table_(map, cursor->next_hash << 32);
    AO_ptr_store(&dusk_table_get_header_(cursor->table)->is_iterated, true);
    cursor->next_hash += map_table_get_hash_span(cursor->table);
    cursor->next_group = 0;
    return true;
}

static const char *find_current_slot(const struct dusk_map_kind *kind, const dusk_map *map,
                                     const char *slot) {
    struct dusk_slot_position position;
    uint64_t hash = map_slot_get_hash(kind, slot, map->seed);
    return dusk_table_find_(kind, dusk_map_get_table_(map, hash), hash, slot, &position)
               ? position.slot
               : nullptr;
}

const char *dusk_map_next_slot(const struct dusk_map_kind *kind, const dusk_map *map,
                               dusk_cursor *cursor) {
    if (!map)
        return nullptr;
    dusk_map_check_version_(map);
    if (!cursor->next_hash)
        cursor->seed = map->seed;
    if (cursor->seed != map->seed)
        return nullptr;
    for (;;) {
        if (!cursor->slots_left) {
            if ((!cursor->table || cursor->next_group == map_table_count_groups(cursor->table)) &&
                !enter_next_table(map, cursor))
                return nullptr;
            cursor->slots_left = map_group_get_used_mask(
                dusk_table_get_group_(kind, cursor->table, cursor->next_group++));
            continue;
        }
        struct dusk_group *group =
            dusk_table_get_group_(kind, cursor->table, cursor->next_group - 1);
        struct dusk_slot_position position = dusk_get_first_slot_(kind, group, cursor->slots_left);
        cursor->slots_left &= cursor->slots_left - 1;
        if (!group->tags[position.index])
            continue;
        if (LIKELY(!dusk_table_get_header_(cursor->table)->is_retired))
            return position.slot;
        const char *slot = find_current_slot(kind, map, position.slot);
        if (slot)
            return slot;
    }
}
