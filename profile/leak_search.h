/* Finds the malloc blocks that are unreachable. */
#pragma once

#include "alloc/malloc/sample_record.h"

struct leak {
    struct sample_record record;
    bool is_indirect; /* another leaked block points at it */
};

struct leak_list {
    struct leak *items; /* metadata */
    size_t count;
    const char *error; /* why the search failed, or null */
};

/* Stops the world. The caller holds no lock, and is inside thread_enter_collector. */
[[nodiscard]] struct leak_list leak_search_run(void);
