/* The map fast paths, which specialise for a constant `kind`, and the expansion of DUSK_MAP. */
#ifndef DUSK_INTERNAL_MAP_H
#define DUSK_INTERNAL_MAP_H

#include <dusk/internal/map_table.h>

#define DUSK_DEFINE_WORD_MAP_(name, K, V)                          \
    DUSK_ASSERT_(DUSK_IS_INTEGER_OR_POINTER_(K) && sizeof(K) <= 8, \
                 "use DUSK_BYTES_MAP or DUSK_CUSTOM_MAP");         \
    DUSK_DEFINE_MAP_(name, K, V, DUSK_KEYS_BYTES, NULL, NULL)

#define DUSK_DEFINE_CUSTOM_MAP_(name, K, V, hash, equal)                                  \
    static inline uint64_t name##_dusk_hash(const void *dusk_key_, uint64_t dusk_seed_) { \
        return hash(*(DUSK_UNQUALIFIED_(K) const *)dusk_key_, dusk_seed_);                \
    }                                                                                     \
    static inline bool name##_dusk_equal(const void *dusk_a_, const void *dusk_b_) {      \
        return equal(*(DUSK_UNQUALIFIED_(K) const *)dusk_a_,                              \
                     *(DUSK_UNQUALIFIED_(K) const *)dusk_b_);                             \
    }                                                                                     \
    DUSK_DEFINE_MAP_(name, K, V, DUSK_KEYS_CUSTOM, name##_dusk_hash, name##_dusk_equal)

/* Increases growth_left of the table for `hash`. May collect. */
DUSK_API void dusk_map_make_room(const struct dusk_map_kind *kind, dusk_map *map, uint64_t hash);
DUSK_API const char *dusk_map_next_slot(const struct dusk_map_kind *kind, const dusk_map *map,
                                        dusk_cursor *cursor);
DUSK_API const char *dusk_map_copy_string(const char *data, size_t length);
DUSK_API void dusk_map_is_null(void) __attribute__((noreturn, cold));

#define DUSK_DEFINE_MAP_(name, K, V, keys, hash, equal)                                            \
    typedef struct name name;                                                                      \
    typedef DUSK_UNQUALIFIED_(K) name##_key;                                                       \
    typedef DUSK_UNQUALIFIED_(V) name##_value;                                                     \
    typedef DUSK_STORED_(V) name##_dusk_stored;                                                    \
    static struct dusk_type *name##_dusk_type;                                                     \
    static const struct dusk_map_kind name##_kind = {                                              \
        DUSK_ELEMENT(K), DUSK_ELEMENT(V), keys, hash, equal, &name##_dusk_type};                   \
    DUSK_MAP_FUNCTION_ name *name##_new(void) {                                                    \
        return (name *)dusk_map_new(&name##_kind);                                                 \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ size_t name##_length(const name *dusk_map_) {                               \
        return dusk_map_length((const dusk_map *)dusk_map_);                                       \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ name##_dusk_stored *name##_find(const name *dusk_map_,                      \
                                                       name##_key dusk_key_) {                     \
        return (name##_dusk_stored *)dusk_map_find(&name##_kind, (const dusk_map *)dusk_map_,      \
                                                   &dusk_key_);                                    \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ bool name##_get(const name *dusk_map_, name##_key dusk_key_,                \
                                       name##_value *dusk_to_) {                                   \
        return dusk_copy_out_(dusk_to_, name##_find(dusk_map_, dusk_key_), sizeof(V));             \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ bool name##_set(name *dusk_map_, name##_key dusk_key_,                      \
                                       name##_value dusk_item_) {                                  \
        return dusk_map_set(&name##_kind, (dusk_map *)dusk_map_, &dusk_key_, &dusk_item_);         \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ name##_dusk_stored *name##_at(name *dusk_map_, name##_key dusk_key_) {      \
        return (name##_dusk_stored *)dusk_map_at(&name##_kind, (dusk_map *)dusk_map_, &dusk_key_); \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ bool name##_delete(name *dusk_map_, name##_key dusk_key_) {                 \
        return dusk_map_delete(&name##_kind, (dusk_map *)dusk_map_, &dusk_key_);                   \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ void name##_clear(name *dusk_map_) {                                        \
        dusk_map_clear((dusk_map *)dusk_map_);                                                     \
    }                                                                                              \
    DUSK_MAP_FUNCTION_ bool name##_next(const name *dusk_map_, dusk_cursor *dusk_cursor_,          \
                                        name##_key *dusk_key_, name##_value *dusk_to_) {           \
        return dusk_map_next(&name##_kind, (const dusk_map *)dusk_map_, dusk_cursor_, dusk_key_,   \
                             dusk_to_);                                                            \
    }                                                                                              \
    DUSK_ASSERT_ELEMENT_(DUSK_ASSERT_, K);                                                         \
    DUSK_ASSERT_ELEMENT_(DUSK_ASSERT_, V)

#define DUSK_MAP_FUNCTION_ static inline __attribute__((unused))

DUSK_PUBLIC_INLINE dusk_string dusk_string_from(const char *data, size_t length) {
    dusk_string string = {data, length};
    return string;
}

DUSK_PUBLIC_INLINE dusk_string dusk_string_of(const char *text) {
    return dusk_string_from(text, __builtin_strlen(text));
}

DUSK_INLINE bool dusk_copy_out_(void *to, const void *from, size_t size) {
    if (from && to)
        __builtin_memcpy(to, from, size);
    return from != NULL;
}

DUSK_PUBLIC_INLINE size_t dusk_map_length(const dusk_map *map) {
    return map ? map->length : 0;
}

DUSK_PUBLIC_INLINE void *dusk_map_find(const struct dusk_map_kind *kind, const dusk_map *map,
                                       const void *key) {
    struct dusk_slot_position position;
    struct dusk_string_key string;
    if (DUSK_UNLIKELY(!map))
        return NULL;
    dusk_map_check_version_(map);
    key = dusk_encode_key_(kind, key, &string);
    uint64_t hash = dusk_hash_key_(kind, key, map->seed);
    if (!dusk_table_find_(kind, dusk_map_get_table_(map, hash), hash, key, &position))
        return NULL;
    return position.slot + dusk_get_value_offset_(kind);
}

/* All allocation precedes dusk_map_begin_write_, since an out-of-memory hook may not return. A
 * NULL `value` keeps the existing value, or inserts a zero. */
DUSK_INLINE bool dusk_map_put_(const struct dusk_map_kind *kind, dusk_map *map, const void *key,
                               const void *value, char **value_address) {
    struct dusk_slot_position position;
    struct dusk_string_key string;
    if (DUSK_UNLIKELY(!map))
        dusk_map_is_null();
    unsigned version = dusk_map_check_version_(map);
    key = dusk_encode_key_(kind, key, &string);
    uint64_t hash = dusk_hash_key_(kind, key, map->seed);
    uintptr_t table = dusk_map_get_table_(map, hash);
    bool is_new = !dusk_table_find_(kind, table, hash, key, &position);
    if (is_new && DUSK_UNLIKELY(!dusk_table_get_header_(table)->growth_left)) {
        dusk_map_make_room(kind, map, hash);
        version = dusk_map_check_version_(map);
        table = dusk_map_get_table_(map, hash);
    }
    if (is_new && kind->keys == DUSK_KEYS_STRING)
        string.data = dusk_map_copy_string(string.data, dusk_get_string_length_(string.summary));
    dusk_map_begin_write_(map, version);
    if (is_new) {
        position.slot = dusk_table_claim_(kind, table, hash);
        dusk_table_get_header_(table)->growth_left--;
        map->length++;
        dusk_write_element_(kind->key, position.slot, key);
    }
    *value_address = position.slot + dusk_get_value_offset_(kind);
    if (value || is_new)
        dusk_write_element_(kind->value, *value_address, value);
    dusk_map_end_write_(map, version);
    return is_new;
}

DUSK_PUBLIC_INLINE bool dusk_map_set(const struct dusk_map_kind *kind, dusk_map *map,
                                     const void *key, const void *value) {
    char *value_address;
    return dusk_map_put_(kind, map, key, value, &value_address);
}

DUSK_PUBLIC_INLINE void *dusk_map_at(const struct dusk_map_kind *kind, dusk_map *map,
                                     const void *key) {
    char *value_address;
    dusk_map_put_(kind, map, key, NULL, &value_address);
    return value_address;
}

DUSK_PUBLIC_INLINE bool dusk_map_delete(const struct dusk_map_kind *kind, dusk_map *map,
                                        const void *key) {
    struct dusk_slot_position position;
    struct dusk_string_key string;
    if (DUSK_UNLIKELY(!map))
        return false;
    unsigned version = dusk_map_check_version_(map);
    key = dusk_encode_key_(kind, key, &string);
    uint64_t hash = dusk_hash_key_(kind, key, map->seed);
    uintptr_t table = dusk_map_get_table_(map, hash);
    if (!dusk_table_find_(kind, table, hash, key, &position))
        return false;
    dusk_map_begin_write_(map, version);
    dusk_table_release_(kind, table, hash, position);
    dusk_table_get_header_(table)->growth_left++;
    map->length--;
    dusk_map_end_write_(map, version);
    return true;
}

DUSK_PUBLIC_INLINE bool dusk_map_next(const struct dusk_map_kind *kind, const dusk_map *map,
                                      dusk_cursor *cursor, void *key, void *value) {
    const char *slot = dusk_map_next_slot(kind, map, cursor);
    if (!dusk_copy_out_(key, slot, kind->key.size))
        return false;
    if (key && kind->keys == DUSK_KEYS_STRING)
        ((dusk_string *)key)->length = dusk_get_string_length_(((dusk_string *)key)->length);
    return dusk_copy_out_(value, slot + dusk_get_value_offset_(kind), kind->value.size);
}

#endif
