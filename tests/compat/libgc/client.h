/* For cases that are written against libgc's own header, and pass on libgc too. A conservative
 * collector may retain a few dead objects, so each case drops OBJECT_COUNT of them and expects at
 * least MIN_FREED_COUNT to be freed. */
#pragma once

#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "gc/case.h"

enum { OBJECT_COUNT = 1000, MIN_FREED_COUNT = 900, MIB = 1 << 20 };

/* A token is a block whose contents derive from `number`. */
void *token_create(uintptr_t number);
void token_check(const void *token, uintptr_t number);

/* Short links in memory from malloc, which is not scanned. */
struct link_set {
    void *links[OBJECT_COUNT];
};

struct link_set *link_set_create(void);
void *link_set_register(struct link_set *link_set, size_t index, void *object);
size_t link_set_count_cleared(const struct link_set *link_set);

/* For GC_call_with_alloc_lock. */
void *read_link(void *link);

/* Collects, and then overwrites what was freed. */
void collect_and_overwrite(void);
void make_garbage(size_t bytes);

/* Calls the function on a fiber whose stack holds the only pointers to some tokens. */
void hold_tokens_on_fiber(void (*callback)(void));
