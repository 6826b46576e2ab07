/* Linear probing, at most three quarters full. The memory comes directly from the OS, so that a
 * table can change in a pause, when a stopped thread may be inside malloc. */
#include "compat/libgc/table.h"

#include <string.h>
#include <sys/mman.h>

static constexpr size_t MIN_CAPACITY = 256;

static inline uintptr_t *get_entry(const struct table *table, size_t index) {
    return table->words + index * table->entry_words;
}

static inline size_t get_next_index(const struct table *table, size_t index) {
    return (index + 1) & (table->capacity - 1);
}

/* The key's entry, or the empty one where it would go. */
static inline uintptr_t *probe_key(const struct table *table, uintptr_t key) {
    size_t index = key * 0x9e3779b97f4a7c15 >> __builtin_clzl(table->capacity - 1);
    while (*get_entry(table, index) && *get_entry(table, index) != key)
        index = get_next_index(table, index);
    return get_entry(table, index);
}

static inline void copy_entry(const struct table *table, uintptr_t *to, const uintptr_t *from) {
    for (size_t i = 0; i < table->entry_words; i++)
        to[i] = from[i];
}

static bool resize_table(struct table *table, size_t capacity) {
    void *words = mmap(nullptr, capacity * table->entry_words * WORD_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (words == MAP_FAILED)
        return false;
    struct table old = *table;
    table->words = words;
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (*get_entry(&old, i))
            copy_entry(table, probe_key(table, *get_entry(&old, i)), get_entry(&old, i));
    if (old.words)
        munmap(old.words, old.capacity * old.entry_words * WORD_SIZE);
    return true;
}

void *table_find(const struct table *table, uintptr_t key) {
    uintptr_t *entry = table->count ? probe_key(table, key) : nullptr;
    return entry && *entry ? entry : nullptr;
}

void *table_add(struct table *table, uintptr_t key) {
    if (table->count >= table->capacity / 4 * 3 &&
        !resize_table(table, max_size(2 * table->capacity, MIN_CAPACITY)))
        return table_find(table, key);
    uintptr_t *entry = probe_key(table, key);
    if (!*entry) {
        memset(entry, 0, table->entry_words * WORD_SIZE);
        *entry = key;
        table->count++;
    }
    return entry;
}

/* For an entry whose probe sequence may now contain an empty entry. */
static inline void reinsert_entry(struct table *table, uintptr_t *entry) {
    uintptr_t *destination = probe_key(table, *entry);
    if (destination != entry) {
        copy_entry(table, destination, entry);
        *entry = 0;
    }
}

void table_remove(struct table *table, void *entry) {
    *(uintptr_t *)entry = 0;
    table->count--;
    size_t hole = (size_t)((uintptr_t *)entry - table->words) / table->entry_words;
    for (size_t i = get_next_index(table, hole); *get_entry(table, i); i = get_next_index(table, i))
        reinsert_entry(table, get_entry(table, i));
}

/* The pass starts at an empty entry, so reinsertion moves an entry only to an index already
 * visited. */
void table_filter(struct table *table, bool (*keep)(void *entry, void *argument), void *argument) {
    if (table->capacity > MIN_CAPACITY && table->count < table->capacity / 16)
        resize_table(table, table->capacity / 2);
    if (!table->count)
        return;
    size_t start = 0;
    while (*get_entry(table, start))
        start++;
    bool follows_hole = false;
    for (size_t i = get_next_index(table, start); i != start; i = get_next_index(table, i)) {
        uintptr_t *entry = get_entry(table, i);
        if (!*entry) {
            follows_hole = false;
        } else if (!keep(entry, argument)) {
            *entry = 0;
            table->count--;
            follows_hole = true;
        } else if (follows_hole) {
            reinsert_entry(table, entry);
        }
    }
}
