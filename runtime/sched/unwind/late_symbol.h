/* Symbols of modules that may be loaded at any time, and in a scope that libdusk does not see. */
#pragma once

#include <limits.h>

#include "base/common.h"

struct late_symbol {
    const char *name;
    void *address;
    char module_path[PATH_MAX];
};

/* Finds the first definition of symbol->name that is_known, which may be NULL, does not accept. It
 * takes only the lock of the module list, and the module may not be relocated yet. */
[[nodiscard]] bool late_symbol_find(struct late_symbol *symbol,
                                    bool (*is_known)(const void *address));

/* Waits for any dlopen in progress, and keeps the symbol's module loaded for ever. Returns the
 * module's handle, or NULL if it has been unloaded or that wait times out. */
[[nodiscard]] void *late_symbol_retain_module(const struct late_symbol *symbol);
