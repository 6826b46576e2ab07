#include "cli/run/elf_file.h"

#include <stdckdint.h>
#include <string.h>

/* Returns `count` elements at `offset`, or nullptr if they are misaligned or outside the file. */
#define GET_ARRAY(file, Type, offset, count) \
    ((const Type *)get_array(file, offset, count, sizeof(Type), alignof(Type)))

static const void *get_array(struct elf_file file, size_t offset, size_t count, size_t element_size,
                             size_t alignment) {
    size_t end;
    if (offset % alignment || ckd_mul(&end, count, element_size) || ckd_add(&end, end, offset) ||
        end > file.size)
        return nullptr;
    return file.bytes + offset;
}

const Elf64_Ehdr *elf_get_header(struct elf_file file) {
    const Elf64_Ehdr *header = GET_ARRAY(file, Elf64_Ehdr, 0, 1);
    return header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 ? header : nullptr;
}

static const Elf64_Phdr *get_program_headers(struct elf_file file) {
    const Elf64_Ehdr *header = elf_get_header(file);
    return GET_ARRAY(file, Elf64_Phdr, header->e_phoff, header->e_phnum);
}

bool elf_has_program_headers(struct elf_file file) {
    return get_program_headers(file);
}

const Elf64_Phdr *elf_find_segment(struct elf_file file, Elf64_Word type) {
    const Elf64_Phdr *segments = get_program_headers(file);
    for (size_t i = 0; segments && i < elf_get_header(file)->e_phnum; i++)
        if (segments[i].p_type == type)
            return &segments[i];
    return nullptr;
}

bool elf_has_dynamic_tag(struct elf_file file, Elf64_Sxword tag) {
    const Elf64_Phdr *segment = elf_find_segment(file, PT_DYNAMIC);
    if (!segment)
        return false;
    size_t count = segment->p_filesz / sizeof(Elf64_Dyn);
    const Elf64_Dyn *entries = GET_ARRAY(file, Elf64_Dyn, segment->p_offset, count);
    for (size_t i = 0; entries && i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag)
            return true;
    return false;
}

static bool table_defines_function(struct elf_file file, const Elf64_Shdr *symbol_table,
                                   const Elf64_Shdr *string_table, const char *name) {
    size_t count = symbol_table->sh_size / sizeof(Elf64_Sym), name_size = strlen(name) + 1;
    const Elf64_Sym *symbols = GET_ARRAY(file, Elf64_Sym, symbol_table->sh_offset, count);
    const char *strings = GET_ARRAY(file, char, string_table->sh_offset, string_table->sh_size);
    for (size_t i = 0; symbols && strings && i < count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            symbols[i].st_name + name_size <= string_table->sh_size &&
            memcmp(strings + symbols[i].st_name, name, name_size) == 0)
            return true;
    return false;
}

bool elf_defines_function(struct elf_file file, Elf64_Word section_type, const char *name) {
    const Elf64_Ehdr *header = elf_get_header(file);
    const Elf64_Shdr *sections = GET_ARRAY(file, Elf64_Shdr, header->e_shoff, header->e_shnum);
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == section_type && sections[i].sh_link < header->e_shnum)
            return table_defines_function(file, &sections[i], &sections[sections[i].sh_link], name);
    return false;
}
