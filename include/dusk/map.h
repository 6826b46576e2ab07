/* Hash maps, in collected memory.
 *
 *     DUSK_MAP(owners, long, struct node *);
 *     owners *map = owners_new();
 *     owners_set(map, 7, node);
 *
 * Each of the four macros below is used at file scope, possibly in a header, and declares a map
 * type with these functions. <dusk/element.h> says what K and V may be.
 *
 *   name *name_new(void)
 *   size_t name_length(const name *map)
 *   bool name_get(const name *map, K key, V *value)    leaves *value unchanged if the key is
 * missing V *name_find(const name *map, K key)               NULL if the key is missing bool
 * name_set(name *map, K key, V value)           returns whether the key is new V *name_at(name
 * *map, K key)                       inserts a zero if the key is missing bool name_delete(name
 * *map, K key)                 returns whether the key was present void name_clear(name *map) also
 * releases the map's memory bool name_next(const name *map, dusk_cursor *cursor, K *key, V *value)
 *
 * The output parameters `key` and `value` point at variables, or are NULL. A pointer from `find` or
 * `at` is const if V is scanned, and is valid until a key is inserted or deleted. A NULL map is
 * empty. Any number of threads may read a map, or one may write it.
 *
 * Effects: `new`, `set` and `at` may collect; the others have none.
 * Errors: those three fail as DUSK_NEW does. Insertion into a NULL map aborts, and so does any
 * function that detects a concurrent write. */
#ifndef DUSK_MAP_H
#define DUSK_MAP_H

#include <dusk/element.h>
#include <dusk/hash.h>

/* K is an integer, a DUSK_WORD or a pointer, which is compared by address. */
#define DUSK_MAP(name, K, V) DUSK_DEFINE_WORD_MAP_(name, K, V)

/* K is compared byte for byte, so it must have no padding. */
#define DUSK_BYTES_MAP(name, K, V) DUSK_DEFINE_MAP_(name, K, V, DUSK_KEYS_BYTES, NULL, NULL)

/* K is dusk_string. The map keeps a NUL-terminated copy of each key. */
#define DUSK_STRING_MAP(name, V) \
    DUSK_DEFINE_MAP_(name, dusk_string, V, DUSK_KEYS_STRING, NULL, NULL)

/* With uint64_t hash(K key, uint64_t seed) and bool equal(K a, K b). */
#define DUSK_CUSTOM_MAP(name, K, V, hash, equal) DUSK_DEFINE_CUSTOM_MAP_(name, K, V, hash, equal)

typedef struct dusk_string {
    const char *data;
    size_t length;
} dusk_string;

/* The key for `length` bytes, which may include NULs, and the key for a C string. Effects: none. */
DUSK_PUBLIC_INLINE dusk_string dusk_string_from(const char *data, size_t length);
DUSK_PUBLIC_INLINE dusk_string dusk_string_of(const char *text);

/* An iterator: a variable that starts as DUSK_CURSOR_START, and may be abandoned at any time. The
 * order differs between maps. The map may change meanwhile: an entry that is deleted before it is
 * reached is not returned, one that is inserted may or may not be, and every other is returned
 * once, with its latest value. The fields are private. */
typedef struct dusk_cursor {
    uintptr_t table;
    uint64_t next_hash; /* the top 32 bits of the smallest hash in the next table */
    uint64_t seed;
    uint32_t next_group;
    uint32_t slots_left; /* a bit mask, for the current group */
} dusk_cursor;

#define DUSK_CURSOR_START {0, 0, 0, 0, 0}

typedef struct dusk_map dusk_map;

enum dusk_keys { DUSK_KEYS_BYTES, DUSK_KEYS_STRING, DUSK_KEYS_CUSTOM };

/* A map type at run time. */
struct dusk_map_kind {
    struct dusk_element key;
    struct dusk_element value;
    enum dusk_keys keys;
    uint64_t (*hash)(const void *key, uint64_t seed); /* these two are for DUSK_KEYS_CUSTOM */
    bool (*equal)(const void *a, const void *b);
    struct dusk_type **cache; /* points at a variable for dusk's use, which is initially NULL */
};

/* The generic functions, for run-time kinds and for other languages. Every call on a map must pass
 * the kind that created it. Keys and values are passed by address.
 * Effects and errors: as above. dusk_map_new also aborts on an invalid kind. */
DUSK_API dusk_map *dusk_map_new(const struct dusk_map_kind *kind);
DUSK_PUBLIC_INLINE size_t dusk_map_length(const dusk_map *map);
DUSK_PUBLIC_INLINE void *dusk_map_find(const struct dusk_map_kind *kind, const dusk_map *map,
                                       const void *key);
DUSK_PUBLIC_INLINE bool dusk_map_set(const struct dusk_map_kind *kind, dusk_map *map,
                                     const void *key, const void *value);
DUSK_PUBLIC_INLINE void *dusk_map_at(const struct dusk_map_kind *kind, dusk_map *map,
                                     const void *key);
DUSK_PUBLIC_INLINE bool dusk_map_delete(const struct dusk_map_kind *kind, dusk_map *map,
                                        const void *key);
DUSK_API void dusk_map_clear(dusk_map *map);
DUSK_PUBLIC_INLINE bool dusk_map_next(const struct dusk_map_kind *kind, const dusk_map *map,
                                      dusk_cursor *cursor, void *key, void *value);

#include <dusk/internal/map.h>

#endif
