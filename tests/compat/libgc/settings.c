/* Prints the effective values of libgc's settings. */
#include <dusk.h>
#include <stdio.h>

#include "client.h"

int main(void) {
    GC_set_warn_proc(GC_ignore_warn_proc);
    make_garbage(16 * MIB);
    printf("collects=%d markers=%d ", GC_get_gc_no() > 0, GC_get_parallel() + 1);
    printf("percent=%d ", dusk_set_gc_percent(100));
    printf("fits=%d\n", GC_MALLOC_ATOMIC(100 * MIB) != nullptr);
    return 0;
}
