/* The symbol table is a chained hash table of weak references. Entries whose symbols have died are
 * dropped when the table is rehashed, which sizes it for the remaining entries. */
#include "symbol.h"

#include <string.h>

struct entry {
    DUSK_PTR(struct entry) next;
    DUSK_PTR(dusk_weak) symbol;
    uint64_t hash;
};
DUSK_TYPE(entry_type, struct entry, next, symbol);

/* Globals are roots, and are written without the barrier. `lock` guards them all. */
static dusk_mutex lock;
static struct entry *const *buckets;
static size_t bucket_count, entry_count;
static value permanent_symbols = NIL;

static uint64_t hash_name(const char *name, size_t length) {
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = (hash + (unsigned char)name[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash >> 32;
}

static void insert_entry(struct entry *entry) {
    DUSK_SET(entry, next, buckets[entry->hash % bucket_count]);
    DUSK_SET_AT(buckets, entry->hash % bucket_count, entry);
    entry_count++;
}

static size_t count_live_entries(void) {
    size_t count = 0;
    for (size_t i = 0; i < bucket_count; i++)
        for (const struct entry *entry = buckets[i]; entry; entry = entry->next)
            count += dusk_weak_get(entry->symbol) != nullptr;
    return count;
}

static void rehash_table(void) {
    struct entry *const *old_buckets = buckets;
    size_t old_count = bucket_count, new_count = 2 * count_live_entries() + 256;
    buckets = DUSK_NEW_REFS(struct entry, new_count);
    bucket_count = new_count;
    entry_count = 0;
    for (size_t i = 0; i < old_count; i++)
        for (struct entry *entry = old_buckets[i], *next; entry; entry = next) {
            next = entry->next;
            if (dusk_weak_get(entry->symbol))
                insert_entry(entry);
        }
}

value intern_symbol(const char *name, size_t length) {
    uint64_t hash = hash_name(name, length);
    DUSK_HOLD(&lock);
    if (entry_count == bucket_count)
        rehash_table();
    for (const struct entry *entry = buckets[hash % bucket_count]; entry; entry = entry->next) {
        const struct symbol *found = entry->hash == hash ? dusk_weak_get(entry->symbol) : nullptr;
        if (found && found->name->length == length && memcmp(found->name->bytes, name, length) == 0)
            return (value)found;
    }
    struct symbol *symbol = DUSK_NEW(symbol_type);
    symbol->kind = SYMBOL;
    DUSK_SET(symbol, name, get_string(string_create(name, length)));
    struct entry *entry = DUSK_NEW(entry_type);
    entry->hash = hash;
    DUSK_SET(entry, symbol, dusk_weak_new(symbol));
    insert_entry(entry);
    return (value)symbol;
}

static value retain_symbol(value symbol) {
    DUSK_HOLD(&lock);
    permanent_symbols = cons(symbol, permanent_symbols);
    return symbol;
}

value intern_permanent_symbol(const char *name) {
    return retain_symbol(intern_symbol(name, strlen(name)));
}

void define_global(value symbol, value v) {
    if (get_symbol(symbol)->global == UNSET)
        retain_symbol(symbol);
    DUSK_SET(get_symbol(symbol), global, v);
}

size_t count_live_symbols(void) {
    DUSK_HOLD(&lock);
    return count_live_entries();
}
