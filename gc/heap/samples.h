/* Collected objects in the heap profile. See samples.c. */
#pragma once

#include "alloc/malloc/allocation_site.h"
#include "gc/heap/mutator.h"

/* For each buffer that has just been filled. Returns whether its next object is a sample. */
bool samples_count_buffer(struct mutator *self, unsigned span_class);

/* The object is new, and the caller's stack is in use from `stack_pointer` up. */
void samples_add(const void *object, uintptr_t stack_pointer);

/* Before the span's marks are swept. */
void samples_sweep(struct gc_span *span);
