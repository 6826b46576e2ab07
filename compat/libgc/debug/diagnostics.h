/* Leak finding, and the checks of debug blocks. A table holds every debug block, and every block
 * that is allocated while GC_find_leak is set. */
#pragma once

#include "compat/libgc/abi.h"
#include "compat/libgc/table.h"

/* A debug block is this header, the client's bytes, and a canary of one unaligned word. */
struct debug_header {
    const char *file;
    intptr_t line;
    size_t size;
    uintptr_t canary;
};

DUSK_API int GC_find_leak;

/* Its count may be read without the lock. */
extern struct table diagnostics_blocks;

void diagnostics_write_canaries(struct debug_header *header);

void diagnostics_track(void *block, bool has_header);
bool diagnostics_has_header(const void *block);

/* For a block that is being freed. Checks its canaries. */
void diagnostics_untrack(const void *block);

/* In the client's end_marking callback, once no more objects will be marked. */
void diagnostics_check_blocks(void);
