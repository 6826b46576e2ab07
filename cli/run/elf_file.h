/* Read-only queries on a 64-bit ELF file. Every offset in the file is bounds-checked. */
#pragma once

#include <elf.h>
#include <stddef.h>

/* The contents of a file, which need not be ELF. */
struct elf_file {
    const char *bytes;
    size_t size;
};

/* Returns nullptr unless the file has the ELF signature and a complete header. The other queries
 * require a header. */
const Elf64_Ehdr *elf_get_header(struct elf_file file);

/* Returns whether all program headers lie within the file. */
bool elf_has_program_headers(struct elf_file file);

/* Returns the first program header of that PT_ type, or nullptr. */
const Elf64_Phdr *elf_find_segment(struct elf_file file, Elf64_Word type);

/* Returns whether the dynamic section has an entry with that DT_ tag. */
bool elf_has_dynamic_tag(struct elf_file file, Elf64_Sxword tag);

/* Returns whether the symbol table of section_type, SHT_SYMTAB or SHT_DYNSYM, defines a function
 * called `name`. */
bool elf_defines_function(struct elf_file file, Elf64_Word section_type, const char *name);
