/* A hash table that does not keep its keys alive.
 *
 * A key is a pointer into a collected object, compared by address. A value is any word, and is kept
 * alive while the table and the key are, even if it points at the key. An entry disappears once a
 * cycle has found its key unreachable. Insertions reclaim the slots of such entries incrementally.
 *
 * The table is itself collected. Its rules for threads, iteration and NULL are those of
 * <dusk/map.h>. */
#ifndef DUSK_WEAK_TABLE_H
#define DUSK_WEAK_TABLE_H

#include <dusk/map.h>

typedef struct dusk_weak_table dusk_weak_table;

/* Effects: may collect. Errors: as for DUSK_NEW. */
DUSK_API dusk_weak_table *dusk_weak_table_new(void);

/* Returns whether `key` is new.
 * Effects: may collect.
 * Errors: as for DUSK_NEW. Aborts if `table` is NULL, or `key` does not point into a collected
 * object. */
DUSK_API bool dusk_weak_table_set(dusk_weak_table *table, const void *key, uintptr_t value);

/* Each returns whether `key` was present. `value` may be NULL. Effects: none. */
DUSK_API bool dusk_weak_table_get(const dusk_weak_table *table, const void *key, uintptr_t *value);
DUSK_API bool dusk_weak_table_delete(dusk_weak_table *table, const void *key);

/* Returns the next live key and writes *value, or returns NULL at the end. Effects: none. */
DUSK_API void *dusk_weak_table_next(const dusk_weak_table *table, dusk_cursor *cursor,
                                    uintptr_t *value);

/* The number of entries, including dead ones that have not been reclaimed. Effects: none. */
DUSK_API size_t dusk_weak_table_length(const dusk_weak_table *table);

/* Reclaims all dead entries, in time linear in the table's size, and returns the new length.
 * Effects: none. */
DUSK_API size_t dusk_weak_table_prune(dusk_weak_table *table);

/* Deletes every entry. Effects: none. */
DUSK_API void dusk_weak_table_clear(dusk_weak_table *table);

#endif
