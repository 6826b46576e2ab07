/* Operations on proper lists. Each raises an error at `line` if `list` is not one. */
#pragma once

#include "value.h"

size_t get_list_length(int line, value list);
value vector_from_list(int line, value list);
