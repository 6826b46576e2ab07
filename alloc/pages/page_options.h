/* The page allocator's settings. docs/settings.md describes them. */
#pragma once

#include "base/options/options.h"

OPTION_DECLARE(option_memory_limit);
OPTION_DECLARE(option_heap_limit);
OPTION_DECLARE(option_huge_pages);
