/* Creating and clearing maps, and their fatal errors. */
#include <dusk/map.h>
#include <dusk/new.h>
#include <string.h>

#include "base/fatal.h"
#include "runtime/containers/hash.h"
#include "runtime/containers/map_table.h"

DUSK_TYPE(map_type, dusk_map, directory, only_table);

void dusk_map_raced(const dusk_map *map) {
    fatal("map %p was used during a write to it, by another thread or by its own hash or equal "
          "function; guard it with a lock",
          (const void *)map);
}

void dusk_map_is_null(void) {
    fatal("a key was added to a NULL map; create the map first");
}

static bool is_element_valid(struct dusk_element element) {
    return element.size && is_power_of_two(element.alignment) && element.alignment <= 16 &&
           !(element.size & (element.alignment - 1)) &&
           (!element.is_scanned || element.alignment >= WORD_SIZE);
}

/* Returns an error message, or nullptr. */
static const char *validate_kind(const struct dusk_map_kind *kind) {
    if (!is_element_valid(kind->key) || !is_element_valid(kind->value))
        return "a size must be a multiple of its alignment, which is a power of two up to 16, and "
               "at least 8 if it is scanned";
    if (kind->keys > DUSK_KEYS_CUSTOM)
        return "`keys` is none of enum dusk_keys";
    if (kind->keys == DUSK_KEYS_STRING &&
        (kind->key.size != sizeof(dusk_string) || !kind->key.is_scanned))
        return "string keys must be DUSK_ELEMENT(dusk_string)";
    if (kind->keys == DUSK_KEYS_CUSTOM && (!kind->hash || !kind->equal))
        return "custom keys need both `hash` and `equal`";
    return kind->cache ? nullptr : "`cache` is NULL";
}

/* The new seed also terminates every open cursor. */
static inline void reset_map(dusk_map *map) {
    DUSK_SET(map, only_table, map_table_get_empty());
    DUSK_SET(map, directory, &map->only_table);
    map->seed = hash_create_seed();
    map->length = 0;
    map->shift = 32;
}

dusk_map *dusk_map_new(const struct dusk_map_kind *kind) {
    const char *error = validate_kind(kind);
    if (error)
        fatal("dusk_map_new: invalid kind: %s", error);
    dusk_map *map = DUSK_NEW(map_type);
    reset_map(map);
    return map;
}

void dusk_map_clear(dusk_map *map) {
    if (!map)
        return;
    unsigned version = dusk_map_check_version_(map);
    dusk_map_begin_write_(map, version);
    reset_map(map);
    dusk_map_end_write_(map, version);
}

const char *dusk_map_copy_string(const char *data, size_t length) {
    return length ? memcpy(dusk_new_bytes(length + 1), data, length) : "";
}
