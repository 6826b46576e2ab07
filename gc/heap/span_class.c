#include "gc/heap/span_class.h"

#include <dusk/new.h>

struct span_spec span_class_specs[DUSK_SPAN_CLASS_COUNT];

static void define_class(unsigned span_class, enum span_kind kind, size_t slot_size) {
    span_class_specs[span_class] = (struct span_spec){kind, slot_size, nullptr};
}

static void define_size_classes(unsigned first_class, enum span_kind kind) {
    for (unsigned size_class = CLASS_16; size_class < CLASS_COUNT; size_class++)
        define_class(first_class + size_class, kind, size_class_get_size(size_class));
}

void span_class_init(void) {
    define_class(DUSK_SPAN_CLASS_TINY, KIND_BYTES, DUSK_TINY_BLOCK_SIZE);
    define_class(SPAN_CLASS_WEAK, KIND_WEAK, MIN_SLOT_BYTES);
    define_class(SPAN_CLASS_EPHEMERON, KIND_EPHEMERON, EPHEMERON_SIZE);
    define_size_classes(DUSK_SPAN_CLASS_BYTES, KIND_BYTES);
    define_size_classes(DUSK_SPAN_CLASS_REFS, KIND_REFS);
    define_size_classes(DUSK_SPAN_CLASS_CONSERVATIVE, KIND_CONSERVATIVE);
    define_size_classes(SPAN_CLASS_MIXED, KIND_MIXED);
    define_size_classes(SPAN_CLASS_ATOMIC, KIND_ATOMIC);
}

void span_class_dedicate(unsigned span_class, const struct layout *layout, size_t type_size) {
    span_class_specs[span_class] =
        (struct span_spec){KIND_TYPED, dusk_get_slot_size_(type_size), layout};
}
