#pragma once

#include <sys/mman.h>

#include "support/require.h"

/* Memory that no cycle scans, and that verify=1 does not search. */
static __attribute__((noinline)) void *map_unscanned(size_t size) {
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}
