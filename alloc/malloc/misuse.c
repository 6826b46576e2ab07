#include "alloc/malloc/misuse.h"

#include "alloc/malloc/mspan.h"
#include "base/fatal.h"

void misuse_report_double_free(const void *block) {
    fatal("double free of %p; DUSK_OPTIONS=checks=1 stops at the second call", block);
}

void misuse_report_bad_pointer(const char *function_name, const void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    const struct heap_arena *arena = arena_find(address);
    const struct mspan *span = mspan_find_containing(address);
    if (arena && arena->collected[arena_get_page_index(address)])
        fatal("%s(%p): that is a collected object; drop the pointer and leave it to the collector",
              function_name, pointer);
    if (span && span->internal)
        fatal("%s(%p): that is a root block or dusk's own; a root block takes dusk_root_free",
              function_name, pointer);
    if (span)
        fatal("%s(%p): that points inside a block; pass the pointer that malloc returned",
              function_name, pointer);
    if (arena)
        fatal("%s(%p): no block starts there; this is a double free or a wild pointer",
              function_name, pointer);
    fatal("%s(%p): dusk has no memory there; this is a wild pointer or a double free",
          function_name, pointer);
}

void misuse_check_in_use(const char *function_name, const void *block) {
    const struct mspan *span = mspan_find((uintptr_t)block);
    size_t offset = (uintptr_t)block - span->start;
    size_t index = offset / span->block_size;
    if (offset % span->block_size || index >= span->block_count)
        misuse_report_bad_pointer(function_name, block);
    if (mspan_is_free(span, index))
        fatal("%s(%p): that block is free already; this is a double free or a use after free",
              function_name, block);
}
