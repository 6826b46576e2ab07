/* Hash tables keyed by an address. Their memory is not scanned. All are used under the lock. */
#pragma once

#include "base/common.h"

struct table {
    size_t entry_words; /* the first is its key, which is never 0 */
    size_t count, capacity;
    uintptr_t *words;
};

#define TABLE_OF(entry_type) {.entry_words = sizeof(entry_type) / WORD_SIZE}

/* An entry's address is valid until the table next changes. */
void *table_find(const struct table *table, uintptr_t key);

/* The key's entry, zeroed except for the key if it is new. NULL if memory is exhausted. */
[[nodiscard]] void *table_add(struct table *table, uintptr_t key);

void table_remove(struct table *table, void *entry);

/* Visits each entry once, and removes those for which `keep` returns false. */
void table_filter(struct table *table, bool (*keep)(void *entry, void *argument), void *argument);
