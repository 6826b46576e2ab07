/* Map growth.
 *
 * A table doubles until it is about MAX_TABLE_BYTES, and then splits in two by the next bit of the
 * hash. The directory has 2^d entries, where d is the greatest depth of any table, so a table of
 * lesser depth fills several consecutive entries.
 *
 * A table that a cursor may be in is never rearranged: it is copied, and retired unchanged. Each
 * step allocates before it writes, so the map is consistent if an allocation does not return. */
#include <dusk/new.h>

#include "base/fatal.h"
#include "runtime/containers/map_table.h"

constexpr size_t MAX_TABLE_BYTES = 16 * KIB;
constexpr size_t MIN_GROUPS_TO_SPLIT = 4;

/* With more, a group's overflow_count could wrap. */
constexpr size_t MAX_GROUP_COUNT = 4096;

/* The directory's maximum size, relative to what uniformly distributed hashes would need. */
constexpr size_t MAX_DIRECTORY_OVERHEAD = 8;

static size_t get_directory_length(const dusk_map *map) {
    return (size_t)1 << (32 - map->shift);
}

/* Points the directory at `table` for all hashes that share its depth of top bits with `hash`. */
static void install_table(dusk_map *map, uintptr_t table, uint64_t hash) {
    size_t count = get_directory_length(map) >> dusk_table_get_header_(table)->depth;
    size_t first = align_down(hash >> 32 >> map->shift, count);
    for (size_t i = first; i < first + count; i++)
        DUSK_SET_AT(map->directory, i, table);
}

static void replace_table(const struct dusk_map_kind *kind, dusk_map *map, uint64_t hash,
                          size_t group_count) {
    unsigned version = dusk_map_check_version_(map);
    uintptr_t old_table = dusk_map_get_table_(map, hash);
    uintptr_t table = map_table_create(kind, group_count, dusk_table_get_header_(old_table)->depth);
    dusk_map_begin_write_(map, version);
    if (old_table != map_table_get_empty()) {
        map_table_copy(kind, map->seed, old_table, table);
        dusk_table_get_header_(old_table)->is_retired = true;
    }
    install_table(map, table, hash);
    dusk_map_end_write_(map, version);
}

static void double_directory(dusk_map *map) {
    unsigned version = dusk_map_check_version_(map);
    size_t size = 2 * get_directory_length(map);
    DUSK_WORD *directory = DUSK_NEW_WORDS(size);
    dusk_map_begin_write_(map, version);
    for (size_t i = 0; i < size; i++)
        DUSK_SET_AT(directory, i, map->directory[i / 2]);
    DUSK_SET(map, directory, directory);
    DUSK_SET(map, only_table, 0);
    map->shift--;
    dusk_map_end_write_(map, version);
}

static void split_table(const struct dusk_map_kind *kind, dusk_map *map, uint64_t hash) {
    unsigned version = dusk_map_check_version_(map);
    uintptr_t lower = dusk_map_get_table_(map, hash);
    unsigned depth = dusk_table_get_header_(lower)->depth + 1;
    uint64_t bit = (uint64_t)1 << (64 - depth);
    uintptr_t upper = map_table_create(kind, map_table_count_groups(lower), depth);
    dusk_map_begin_write_(map, version);
    map_table_split(kind, map->seed, lower, upper, bit);
    dusk_table_get_header_(lower)->depth = depth;
    install_table(map, upper, hash | bit);
    dusk_map_end_write_(map, version);
}

/* No split separates keys with equal hashes, so a poor hash function gets large tables instead. */
static bool should_split(const struct dusk_map_kind *kind, const dusk_map *map, uintptr_t table) {
    size_t group_count = map_table_count_groups(table);
    if (group_count < MIN_GROUPS_TO_SPLIT ||
        2 * group_count * dusk_get_group_size_(kind) <= MAX_TABLE_BYTES)
        return false;
    return get_directory_length(map) >> dusk_table_get_header_(table)->depth > 1 ||
           (map->shift && get_directory_length(map) * map_table_get_capacity(group_count) <=
                              MAX_DIRECTORY_OVERHEAD * map->length);
}

static void grow_table(const struct dusk_map_kind *kind, dusk_map *map, uint64_t hash) {
    uintptr_t table = dusk_map_get_table_(map, hash);
    const struct dusk_table *header = dusk_table_get_header_(table);
    size_t group_count = map_table_count_groups(table);
    if (table == map_table_get_empty())
        replace_table(kind, map, hash, 1);
    else if (!should_split(kind, map, table)) {
        if (group_count == MAX_GROUP_COUNT)
            fatal("%zu keys of map %p have the same hash; its hash function must distinguish keys",
                  map_table_get_capacity(group_count), (void *)map);
        replace_table(kind, map, hash, 2 * group_count);
    } else if (header->is_iterated)
        replace_table(kind, map, hash, group_count);
    else if (get_directory_length(map) >> header->depth == 1)
        double_directory(map);
    else
        split_table(kind, map, hash);
}

void dusk_map_make_room(const struct dusk_map_kind *kind, dusk_map *map, uint64_t hash) {
    size_t growth_left = dusk_table_get_header_(dusk_map_get_table_(map, hash))->growth_left;
    while (dusk_table_get_header_(dusk_map_get_table_(map, hash))->growth_left == growth_left)
        grow_table(kind, map, hash);
}
