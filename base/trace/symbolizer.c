#include "base/trace/symbolizer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os.h"

/* Present in every program that has C++ symbols. */
__attribute__((weak)) char *demangle(const char *name, char *buffer, size_t *size,
                                     int *status) __asm__("__cxa_demangle");

struct symbol_cache {
    struct symbol_cache *next;
    uintptr_t bias;
    const char *file;
    size_t file_size;
    const char *names;
    Elf64_Sym *sorted;
    size_t count, sorted_bytes;
    char path[PATH_MAX];
};

/* nullptr unless the range is inside the file, which may have been replaced since it was loaded. */
static const void *get_file_range(const struct symbol_cache *module, size_t offset, size_t size) {
    return offset <= module->file_size && size <= module->file_size - offset ? module->file + offset
                                                                             : nullptr;
}

/* A look-up finds the last of several aliases, so global symbols sort after local ones. */
static int compare_by_address(const void *first, const void *second) {
    const Elf64_Sym *a = first, *b = second;
    if (a->st_value != b->st_value)
        return a->st_value < b->st_value ? -1 : 1;
    return (ELF64_ST_BIND(a->st_info) != STB_LOCAL) - (ELF64_ST_BIND(b->st_info) != STB_LOCAL);
}

static void sort_table(struct symbol_cache *module, const Elf64_Shdr *table,
                       const Elf64_Shdr *names) {
    const Elf64_Sym *unsorted = get_file_range(module, table->sh_offset, table->sh_size);
    module->names = get_file_range(module, names->sh_offset, names->sh_size);
    if (!unsorted || !module->names || !names->sh_size || module->names[names->sh_size - 1] ||
        !(module->sorted = os_map(table->sh_size)))
        return;
    module->sorted_bytes = table->sh_size;
    for (size_t i = 0; i < table->sh_size / sizeof *unsorted; i++) {
        unsigned type = ELF64_ST_TYPE(unsorted[i].st_info);
        if ((type == STT_FUNC || type == STT_OBJECT) && unsorted[i].st_shndx &&
            unsorted[i].st_size && unsorted[i].st_name < names->sh_size)
            module->sorted[module->count++] = unsorted[i];
    }
    qsort(module->sorted, module->count, sizeof *unsorted, compare_by_address);
}

/* A stripped file still has its dynamic symbols. */
static void read_table(struct symbol_cache *module) {
    const Elf64_Ehdr *header = get_file_range(module, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return;
    const Elf64_Shdr *sections =
        get_file_range(module, header->e_shoff, header->e_shnum * sizeof *sections);
    const Elf64_Shdr *table = nullptr;
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    if (table && table->sh_link < header->e_shnum)
        sort_table(module, table, &sections[table->sh_link]);
}

static void read_module(struct symbol_cache *module, const char *path) {
    static const char program[] = "/proc/thread-self/exe";
    if (*path || readlink(program, module->path, PATH_MAX - 1) < 0)
        (void)snprintf(module->path, PATH_MAX, "%s", *path ? path : (char *)getauxval(AT_EXECFN));
    int descriptor = open(*path ? path : program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    struct stat status;
    void *start = fstat(descriptor, &status) == 0
                      ? mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    if (start == MAP_FAILED)
        return;
    module->file = start;
    module->file_size = (size_t)status.st_size;
    read_table(module);
}

static const struct symbol_cache *find_or_read_module(struct symbol_cache **cache,
                                                      const struct module_segment *segment) {
    struct symbol_cache *module = *cache;
    while (module && module->bias != segment->bias)
        module = module->next;
    if (!module && (module = os_map(sizeof *module))) {
        module->next = *cache;
        module->bias = segment->bias;
        *cache = module;
        read_module(module, segment->path);
    }
    return module;
}

struct symbol symbolizer_look_up(struct symbol_cache **cache, uintptr_t address) {
    struct symbol symbol = {0};
    const struct symbol_cache *module = module_find_segment(address, &symbol.segment)
                                            ? find_or_read_module(cache, &symbol.segment)
                                            : nullptr;
    if (!module)
        return (struct symbol){0};
    symbol.segment.path = module->path;
    const Elf64_Sym *found = module->sorted;
    for (size_t count = module->count; count > 1; count -= count / 2)
        if (found[count / 2].st_value <= address - module->bias)
            found += count / 2;
    if (module->count && address - module->bias - found->st_value < found->st_size) {
        symbol.name = module->names + found->st_name;
        symbol.start = module->bias + found->st_value;
    }
    return symbol;
}

void symbolizer_close(struct symbol_cache *cache) {
    for (struct symbol_cache *next; cache; cache = next) {
        next = cache->next;
        if (cache->file)
            munmap((void *)cache->file, cache->file_size);
        os_unmap(cache->sorted, cache->sorted_bytes);
        os_unmap(cache, sizeof *cache);
    }
}

const char *symbolizer_describe(struct symbol_cache **cache, uintptr_t address,
                                char text[SYMBOL_TEXT_SIZE]) {
    struct symbol symbol = symbolizer_look_up(cache, address);
    int length = 0;
    if (symbol.name) {
        char *demangled = demangle && strncmp(symbol.name, "_Z", 2) == 0
                              ? demangle(symbol.name, nullptr, nullptr, &(int){0})
                              : nullptr;
        length = snprintf(text, SYMBOL_TEXT_SIZE, "%.300s+0x%" PRIxPTR " ",
                          demangled ?: symbol.name, address - symbol.start);
        free(demangled);
    }
    (void)snprintf(text + length, SYMBOL_TEXT_SIZE - (size_t)length, "(%s%s0x%" PRIxPTR ")",
                   symbol.segment.path ?: "", symbol.segment.path ? "+" : "",
                   address - symbol.segment.bias);
    return text;
}
