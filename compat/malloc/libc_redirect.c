/* libdusk-malloc: makes look-ups that bypass the global scope find dusk's allocator too.
 *
 * A library loaded with RTLD_DEEPBIND searches its own dependencies first, and so does dlsym with a
 * handle. Both would find glibc's free, and pass it blocks from dusk's malloc. So before the first
 * dlopen, the allocator's entries in libc's dynamic symbol table are rewritten to resolve to this
 * library. That covers eager and lazy binding, constructors and dependencies. A C++ runtime's
 * operators call malloc and free, so they follow.
 *
 * glibc takes RUNPATH, $ORIGIN and the namespace from the return address of dlopen. The interposers
 * therefore end in a guaranteed tail call.
 *
 * The libc of another dlmopen namespace keeps its own heap, as it does without dusk. musl has
 * neither RTLD_DEEPBIND nor dlmopen, and a static program has no symbol table to rewrite. */
#include "base/atomic.h"

#if defined __GLIBC__ && !defined LINKED_STATICALLY

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/os.h"

#define EXPORT __attribute__((visibility("default")))

struct gnu_hash_header {
    uint32_t bucket_count, first_hashed_symbol, bloom_word_count, bloom_shift;
};

/* The symbols that a module defines, which are those in its GNU hash table. */
struct symbol_table {
    uintptr_t bias;
    const char *names;
    Elf64_Sym *symbols;
    const uint32_t *buckets;
    const uint32_t *hashes; /* by symbol index; the low bit ends a bucket's chain */
    uint32_t bucket_count;
};

static bool is_complete(const struct symbol_table *table) {
    return table->names && table->symbols && table->bucket_count;
}

static struct symbol_table read_symbol_table(const struct link_map *module) {
    struct symbol_table table = {.bias = module->l_addr};
    for (const Elf64_Dyn *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these entries unless the dynamic section is read-only. */
        uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < table.bias ? table.bias : 0);
        if (entry->d_tag == DT_STRTAB) {
            table.names = (const char *)address;
        } else if (entry->d_tag == DT_SYMTAB) {
            table.symbols = (Elf64_Sym *)address;
        } else if (entry->d_tag == DT_GNU_HASH) {
            const struct gnu_hash_header *header = (const struct gnu_hash_header *)address;
            table.bucket_count = header->bucket_count;
            table.buckets =
                (const uint32_t *)((const uint64_t *)(header + 1) + header->bloom_word_count);
            table.hashes = table.buckets + header->bucket_count - header->first_hashed_symbol;
        }
    }
    return table;
}

#define FOR_EACH_IN_BUCKET(index, table, bucket)             \
    for (uint32_t index = (table)->buckets[bucket]; (index); \
         (index) = (table)->hashes[index] & 1 ? 0 : (index) + 1)

static uint32_t hash_name(const char *name) {
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

struct redirection {
    Elf64_Sym *symbol; /* in libc */
    uintptr_t value;   /* relative to libc's bias, modulo 2^64 */
};

struct redirection_list {
    size_t count;
    struct redirection entries[96];
};

/* Adds every version of the function with this name. */
static void add_redirections(struct redirection_list *list, const struct symbol_table *libc,
                             const char *name, uintptr_t address) {
    FOR_EACH_IN_BUCKET(index, libc, hash_name(name) % libc->bucket_count) {
        Elf64_Sym *symbol = &libc->symbols[index];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && list->count < COUNT_OF(list->entries) &&
            strcmp(libc->names + symbol->st_name, name) == 0)
            list->entries[list->count++] = (struct redirection){symbol, address - libc->bias};
    }
}

/* Every function that both libraries define is the allocator's, except the two in this file. */
static void list_redirections(struct redirection_list *list, const struct symbol_table *libc,
                              const struct symbol_table *own) {
    for (uint32_t bucket = 0; bucket < own->bucket_count; bucket++) {
        FOR_EACH_IN_BUCKET(index, own, bucket) {
            const Elf64_Sym *symbol = &own->symbols[index];
            const char *name = own->names + symbol->st_name;
            if (symbol->st_shndx != SHN_UNDEF && strncmp(name, "dl", 2) != 0)
                add_redirections(list, libc, name, own->bias + symbol->st_value);
        }
    }
}

/* The symbol table is in the first segment, which starts with the ELF header. */
static int get_first_segment_protection(const Elf64_Ehdr *file) {
    const Elf64_Phdr *header = (const Elf64_Phdr *)((const char *)file + file->e_phoff);
    while (header->p_type != PT_LOAD)
        header++;
    return PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
           (header->p_flags & PF_X ? PROT_EXEC : 0);
}

/* The pages hold no code, and stay readable for concurrent look-ups. */
static void apply_redirections(const struct redirection_list *list, int protection) {
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (size_t i = 0; i < list->count; i++) {
        low = min_size(low, (uintptr_t)list->entries[i].symbol);
        high = max_size(high, (uintptr_t)(list->entries[i].symbol + 1));
    }
    low = align_down(low, os_get_page_size());
    if (!list->count || mprotect((void *)low, high - low, PROT_READ | PROT_WRITE) != 0)
        return;
    for (size_t i = 0; i < list->count; i++)
        AO_ptr_store(&list->entries[i].symbol->st_value, list->entries[i].value);
    /* A security policy may refuse to make modified pages executable. */
    if (mprotect((void *)low, high - low, protection) != 0)
        mprotect((void *)low, high - low, protection & ~PROT_EXEC);
}

/* Takes no lock of the loader's: dlopen is also called by constructors, under that lock. */
static void redirect_libc_symbols(void) {
    struct dl_find_object own, libc;
    if (_dl_find_object((void *)redirect_libc_symbols, &own) != 0 ||
        _dl_find_object((void *)gnu_get_libc_version(), &libc) != 0)
        return;
    /* Where libc precedes this library, its allocator is the process's. */
    for (const struct link_map *module = own.dlfo_link_map; module->l_prev; module = module->l_prev)
        if (module->l_prev == libc.dlfo_link_map)
            return;
    struct symbol_table own_table = read_symbol_table(own.dlfo_link_map);
    struct symbol_table libc_table = read_symbol_table(libc.dlfo_link_map);
    if (!is_complete(&own_table) || !is_complete(&libc_table))
        return;
    struct redirection_list list = {};
    list_redirections(&list, &libc_table, &own_table);
    apply_redirections(&list, get_first_segment_protection(libc.dlfo_map_start));
}

/* Not inlined, so that the interposers have no local variables that prevent a tail call. */
static NOINLINE void *prepare_load(void **next_definition, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, redirect_libc_symbols);
    void *function = AO_ptr_load(next_definition);
    if (!function) {
        /* There is no next definition where libc precedes this library. */
        function = dlsym(RTLD_NEXT, name) ?: dlsym(RTLD_DEFAULT, name);
        AO_ptr_store(next_definition, function);
    }
    errno = saved_errno;
    return function;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

EXPORT void *dlopen(const char *path, int flags) {
    static void *next_definition;
    typeof(dlopen) *next = prepare_load(&next_definition, "dlopen");
    __attribute__((musttail)) return next(path, flags);
}

EXPORT void *dlmopen(Lmid_t namespace_id, const char *path, int flags) {
    static void *next_definition;
    typeof(dlmopen) *next = prepare_load(&next_definition, "dlmopen");
    __attribute__((musttail)) return next(namespace_id, path, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
