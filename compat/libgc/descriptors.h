/* Described objects: those whose pointers a descriptor or a mark procedure identifies.
 *
 * Each is an object of a dusk type with a trace function. Its last word is its description: a
 * descriptor, or a kind. They are written without a barrier, and a mark procedure may read memory
 * that its object owns, or even write to it. So once one exists, cycles mark with the world
 * stopped.
 */
#pragma once

#include <dusk/barrier.h>

#include "gc/heap/span.h"

/* libgc's predefined kinds. GC_new_kind returns FIRST_CLIENT_KIND and up. */
enum {
    LIBGC_ATOMIC,
    LIBGC_NORMAL,
    LIBGC_UNCOLLECTABLE,
    LIBGC_ATOMIC_UNCOLLECTABLE,
    FIRST_CLIENT_KIND
};

constexpr size_t MAX_KIND_COUNT = 64;

/* A descriptor's low bits say how to read the rest, as <gc/gc_mark.h> has it. */
enum { BY_LENGTH, BY_BITMAP, BY_PROCEDURE, PER_OBJECT, TAG_BITS = 2, TAG_MASK = 3 };

size_t described_get_kind_count(void);
DUSK_API unsigned GC_new_kind(void **free_lists, uintptr_t descriptor, int adds_size, int clears);
DUSK_API int GC_gcj_kind, GC_gcj_debug_kind;

/* For an array, whose last word before the description holds the descriptor of an element. */
uintptr_t described_make_array_descriptor(size_t element_size);

extern struct dusk_type described_by_descriptor, described_by_kind;

bool described_is_slot(struct slot slot);

/* The rest take the slot of a described object. */
struct dusk_type *described_get_type(struct slot slot);
size_t described_get_size(struct slot slot);
dusk_word *described_get_description(struct slot slot);

/* These two take the slot of any block. The kind of a freed described object is LIBGC_ATOMIC. */
size_t described_get_block_size(struct slot slot);
int described_get_kind(struct slot slot);
