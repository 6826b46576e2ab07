/* dlsym would wait for dlopen's lock, which is held while constructors run, and a constructor may
 * wait for a goroutine. So the search reads each module's hash table itself. */
#include "runtime/sched/unwind/late_symbol.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "gc/threads/loader.h"

constexpr uint64_t DLOPEN_TIMEOUT_NS = SECOND;

struct symbol_table {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *sysv_hash;
};

struct search {
    struct late_symbol *symbol;
    bool (*is_known)(const void *address);
};

/* glibc relocates a writable dynamic section in place, and musl does not. */
static struct symbol_table get_symbol_table(const struct dl_phdr_info *module) {
    const ElfW(Dyn) *entry = nullptr;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = (const ElfW(Dyn) *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    struct symbol_table table = {};
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_ptr;
        const void *address =
            (const void *)(value < module->dlpi_addr ? module->dlpi_addr + value : value);
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            table.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            table.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            table.sysv_hash = address;
    }
    return table;
}

static bool defines_name(const struct symbol_table *table, uint32_t index, const char *name) {
    const ElfW(Sym) *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(table->names + symbol->st_name, name) == 0;
}

/* The header is followed by a Bloom filter, the buckets, and a hash for each symbol, whose lowest
 * bit ends a bucket's chain. Returns the symbol's index, or 0. */
static uint32_t search_gnu_hash(const struct symbol_table *table, const char *name) {
    enum { BUCKET_COUNT, FIRST_INDEX, FILTER_WORD_COUNT, FILTER_SHIFT, HEADER_LENGTH };
    const uint32_t *header = table->gnu_hash;
    const uint32_t *buckets = header + HEADER_LENGTH + 2 * (size_t)header[FILTER_WORD_COUNT];
    const uint32_t *hashes = buckets + header[BUCKET_COUNT];
    uint32_t hash = 5381;
    for (const char *character = name; *character; character++)
        hash = hash * 33 + (uint8_t)*character;
    uint32_t index = header[BUCKET_COUNT] ? buckets[hash % header[BUCKET_COUNT]] : 0;
    while (index && !defines_name(table, index, name))
        index = hashes[index - header[FIRST_INDEX]] & 1 ? 0 : index + 1;
    return index;
}

/* The older table's second word is the number of symbols. */
static uint32_t search_all_symbols(const struct symbol_table *table, const char *name) {
    for (uint32_t index = 1; table->sysv_hash && index < table->sysv_hash[1]; index++)
        if (defines_name(table, index, name))
            return index;
    return 0;
}

static int search_module(struct dl_phdr_info *module, size_t, void *argument) {
    const struct search *search = argument;
    struct late_symbol *symbol = search->symbol;

    struct symbol_table table = get_symbol_table(module);
    if (!table.symbols || !table.names)
        return 0;
    uint32_t index = table.gnu_hash ? search_gnu_hash(&table, symbol->name)
                                    : search_all_symbols(&table, symbol->name);
    void *address = (void *)(module->dlpi_addr + table.symbols[index].st_value);
    if (!index || (search->is_known && search->is_known(address)))
        return 0;
    symbol->address = address;
    (void)snprintf(symbol->module_path, sizeof symbol->module_path, "%s", module->dlpi_name);
    return 1;
}

bool late_symbol_find(struct late_symbol *symbol, bool (*is_known)(const void *address)) {
    symbol->address = nullptr;
    return dl_iterate_phdr(search_module, &(struct search){symbol, is_known});
}

/* The lock's owner may be in a constructor that waits for the caller, so the wait is bounded. */
static bool wait_for_dlopen(void) {
    uint64_t deadline_ns = os_now_ns() + DLOPEN_TIMEOUT_NS;
    volatile unsigned unchanged_word = 0;
    while (loader_is_locked_by_other_thread()) {
        if (os_now_ns() >= deadline_ns)
            return false;
        os_futex_wait(&unchanged_word, 0, 200 * MICROSECOND);
    }
    return true;
}

/* A reference to dlopen would make every static link with glibc print a warning. */
void *late_symbol_retain_module(const struct late_symbol *symbol) {
    if (!wait_for_dlopen())
        return nullptr;
    typeof(dlopen) *open_module = dlsym(RTLD_DEFAULT, "dlopen");
    const char *path = *symbol->module_path ? symbol->module_path : nullptr;
    void *handle = open_module ? open_module(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    return handle && dlsym(handle, symbol->name) == symbol->address ? handle : nullptr;
}
