#include "alloc/pages/page_options.h"

#include <dusk/settings.h>

OPTION_DEFINE(option_memory_limit, "GOMEMLIMIT", &option_size_or_off_syntax, .value = OPTION_OFF,
              .variable_position = 2);
OPTION_DEFINE(option_heap_limit, "heap_limit", &option_size_or_off_syntax, .value = OPTION_OFF);
OPTION_DEFINE(option_huge_pages, "huge_pages", &option_boolean_syntax, .value = true);

size_t dusk_set_memory_limit(size_t bytes) {
    return option_replace(&option_memory_limit, bytes);
}
