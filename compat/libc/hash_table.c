/* hsearch keeps keys and data in a malloc array. Programs store through the ENTRY that it returns,
 * so the whole array is a root from hcreate to hdestroy. */
#include <search.h>

#include "base/interpose.h"
#include "gc/roots/libc_roots.h"

static void visit_array(uintptr_t start, uintptr_t size, range_visitor *visit) {
    memory_visit_readable((struct range){start, start + size}, visit);
}

/* The key is the array's address, and the word is its size in bytes. */
static struct libc_root_class arrays = {.visit = visit_array};

#ifdef __GLIBC__

/* The array never grows. It has size + 1 slots, each a hash and an ENTRY. */
static void pin_table(const struct hsearch_data *table) {
    libc_roots_pin(&arrays, (uintptr_t)table->table,
                   ((size_t)table->size + 1) * (WORD_SIZE + sizeof(ENTRY)));
}

static void unpin_table(const struct hsearch_data *table) {
    libc_roots_remove(&arrays, (uintptr_t)table->table);
}

#define search_table hsearch_r

#else

struct musl_table {
    ENTRY *entries;
    size_t index_mask, used_count;
};

static size_t get_array_bytes(const struct musl_table *table) {
    return (table->index_mask + 1) * sizeof(ENTRY);
}

static void visit_table(uintptr_t key, uintptr_t, range_visitor *visit) {
    const struct musl_table *table = (const struct musl_table *)key;
    if (table->entries)
        visit_array((uintptr_t)table->entries, get_array_bytes(table), visit);
}

static struct libc_root_class tables = {.visit = visit_table};

static void pin_table(const struct hsearch_data *table) {
    libc_roots_pin(&tables, (uintptr_t)table->__tab, 0);
}

static void unpin_table(const struct hsearch_data *table) {
    libc_roots_remove(&tables, (uintptr_t)table->__tab);
}

/* musl replaces an array that is three quarters full, and then copies from the old one. */
WRAPPER(int, hsearch_r, ENTRY item, ACTION action, ENTRY **result, struct hsearch_data *table) {
    const struct musl_table *state = (const struct musl_table *)table->__tab;
    if (action != ENTER || state->used_count + 1 < state->index_mask - state->index_mask / 4)
        return ORIGINAL(hsearch_r)(item, action, result, table);
    uintptr_t old_array = (uintptr_t)state->entries;
    libc_roots_pin(&arrays, old_array, get_array_bytes(state));
    int is_found = ORIGINAL(hsearch_r)(item, action, result, table);
    libc_roots_unpin(&arrays, old_array);
    return is_found;
}

#define search_table wrapper_hsearch_r

#endif

WRAPPER(int, hcreate_r, size_t capacity, struct hsearch_data *table) {
    int is_created = ORIGINAL(hcreate_r)(capacity, table);
    if (is_created)
        pin_table(table);
    return is_created;
}

WRAPPER(void, hdestroy_r, struct hsearch_data *table) {
    if (table)
        unpin_table(table);
    ORIGINAL(hdestroy_r)(table);
}

/* libc's own global table is private, so the three calls without _r use this one. */
static struct hsearch_data global_table;

WRAPPER(int, hcreate, size_t capacity) {
    return wrapper_hcreate_r(capacity, &global_table);
}

WRAPPER(void, hdestroy, void) {
    wrapper_hdestroy_r(&global_table);
}

WRAPPER(ENTRY *, hsearch, ENTRY item, ACTION action) {
    ENTRY *result = nullptr;
    search_table(item, action, &result, &global_table);
    return result;
}
