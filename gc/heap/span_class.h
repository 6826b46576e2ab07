/* Span classes. A class is one kind of object and one slot size. It indexes a mutator's allocation
 * buffers and the global span lists. */
#pragma once

#include <dusk/mutator.h>

#include "alloc/pages/size_class.h"

enum span_kind : uint8_t {
    KIND_BYTES,        /* no pointers */
    KIND_ATOMIC,       /* the same for libgc's clients: no tiny blocks, no past-the-end roots */
    KIND_WEAK,         /* weak references, which marking does not follow */
    KIND_EPHEMERON,    /* see gc/weak/ephemeron.h */
    KIND_TYPED,        /* one layout for the whole span */
    KIND_MIXED,        /* a layout for each slot */
    KIND_REFS,         /* any word may be a pointer, and is written with the barrier */
    KIND_CONSERVATIVE, /* any word may be a pointer, and there is no barrier */
};

constexpr size_t MIN_SLOT_BYTES = 16;
constexpr size_t EPHEMERON_SIZE = 32;

/* The classes that <dusk/mutator.h> does not name. A size class is added to the first two. */
enum : unsigned {
    SPAN_CLASS_MIXED = DUSK_SPAN_CLASS_CONSERVATIVE + CLASS_COUNT,
    SPAN_CLASS_ATOMIC = SPAN_CLASS_MIXED + CLASS_COUNT,
    SPAN_CLASS_WEAK = SPAN_CLASS_ATOMIC + CLASS_COUNT,
    SPAN_CLASS_EPHEMERON,
    SPAN_CLASS_LARGE, /* has span lists, but no allocation buffer and no spec */
    SPAN_CLASS_FIRST_DEDICATED,
};

static_assert(DUSK_SPAN_CLASS_REFS == DUSK_SPAN_CLASS_BYTES + CLASS_COUNT &&
                  DUSK_SPAN_CLASS_CONSERVATIVE == DUSK_SPAN_CLASS_REFS + CLASS_COUNT,
              "each kind has a span class for every size class");

/* The size class of an untyped slot of 1 to MAX_SMALL_BYTES bytes. As in the inline paths, the two
 * size classes that are not multiples of MIN_SLOT_BYTES are only for types. */
static inline unsigned span_class_get_size_class(size_t slot_bytes) {
    return size_class_find(align_up(slot_bytes, MIN_SLOT_BYTES));
}

/* The span class of such a slot. kind is KIND_BYTES, KIND_ATOMIC, KIND_REFS or KIND_CONSERVATIVE.
 */
static inline unsigned span_class_from_size(enum span_kind kind, size_t slot_bytes) {
    unsigned first_class = kind == KIND_CONSERVATIVE ? DUSK_SPAN_CLASS_CONSERVATIVE
                           : kind == KIND_ATOMIC     ? SPAN_CLASS_ATOMIC
                           : kind == KIND_REFS       ? DUSK_SPAN_CLASS_REFS
                                                     : DUSK_SPAN_CLASS_BYTES;
    return first_class + span_class_get_size_class(slot_bytes);
}

struct layout;

struct span_spec {
    enum span_kind kind;
    size_t slot_size;
    const struct layout *layout; /* for KIND_TYPED */
};

/* Each entry is written once, before its class is used. */
extern struct span_spec span_class_specs[DUSK_SPAN_CLASS_COUNT];

static inline const struct span_spec *span_class_get_spec(unsigned span_class) {
    return &span_class_specs[span_class];
}

void span_class_init(void);

/* Dedicates an unused class to one type. The caller holds RANK_LAYOUTS. */
void span_class_dedicate(unsigned span_class, const struct layout *layout, size_t type_size);
