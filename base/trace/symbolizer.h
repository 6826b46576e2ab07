/* Symbol names for addresses, from the symbol tables in the modules' files. These functions take
 * the loader's lock and may call malloc. */
#pragma once

#include "base/module.h"

/* A cache of the files that have been read. An empty one is nullptr. */
struct symbol_cache;

struct symbol {
    struct module_segment segment; /* with the program's real path; all zero outside every module */
    const char *name; /* of the function or variable, or nullptr; valid until symbolizer_close */
    uintptr_t start;
};

struct symbol symbolizer_look_up(struct symbol_cache **cache, uintptr_t address);
void symbolizer_close(struct symbol_cache *cache);

/* Formats text like "parse+0x1f (/usr/bin/jq+0x4a2f)", with C++ names demangled. Returns text. */
constexpr size_t SYMBOL_TEXT_SIZE = 640;
const char *symbolizer_describe(struct symbol_cache **cache, uintptr_t address,
                                char text[SYMBOL_TEXT_SIZE]);
