/* Symbols. There is one for each name, for as long as anything refers to it. */
#pragma once

#include "value.h"

value intern_symbol(const char *name, size_t length);

/* The symbol of this name, which is then never collected. */
value intern_permanent_symbol(const char *name);

/* Sets a global variable. Its symbol is then never collected. */
void define_global(value symbol, value v);

/* The number of symbols that have not been found unreachable. */
size_t count_live_symbols(void);
