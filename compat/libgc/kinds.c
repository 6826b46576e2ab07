/* Allocation by kind or by descriptor. */

#include <stdckdint.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/allocate.h"
#include "compat/libgc/descriptors.h"
#include "gc/client/heap.h"

GC_CALL(void *, GC_malloc_explicitly_typed, size_t size, uintptr_t descriptor) {
    return allocate_described(&described_by_descriptor, size, descriptor);
}

static enum span_kind get_span_kind(int kind) {
    return kind == LIBGC_ATOMIC || kind == LIBGC_ATOMIC_UNCOLLECTABLE ? KIND_ATOMIC
                                                                      : KIND_CONSERVATIVE;
}

void *GC_generic_malloc(size_t size, int kind) {
    if ((size_t)kind >= described_get_kind_count())
        libgc_abort("GC_generic_malloc: kind (%d) is not predefined, nor a result of GC_new_kind",
                    kind);
    if (kind >= FIRST_CLIENT_KIND)
        return allocate_described(&described_by_kind, size, (uintptr_t)kind);
    return (kind <= LIBGC_NORMAL ? allocate_block : allocate_uncollectable)(get_span_kind(kind),
                                                                            size);
}

GC_ALIAS(GC_malloc_kind, GC_generic_malloc);
GC_ALIAS(GC_malloc_kind_global, GC_generic_malloc);
GC_ALIAS(GC_generic_malloc_ignore_off_page, GC_generic_malloc);
GC_ALIAS(GC_generic_or_special_malloc, GC_generic_malloc);
GC_ALIAS(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);

GC_CALL(void *, GC_generic_malloc_uncollectable, size_t size, int kind) {
    if (kind < FIRST_CLIENT_KIND)
        return allocate_uncollectable(get_span_kind(kind), size);
    return allocate_pin(GC_generic_malloc(size, kind), size);
}

GC_CALL(void *, GC_calloc_explicitly_typed, size_t count, size_t element_size,
        uintptr_t descriptor) {
    size_t size = 0;
    if (ckd_mul(&size, count, element_size) || ckd_add(&size, size, WORD_SIZE))
        size = SIZE_MAX;
    if (!element_size || element_size % WORD_SIZE)
        return allocate_block(KIND_CONSERVATIVE, size);
    void *array = allocate_described(&described_by_descriptor, size,
                                     described_make_array_descriptor(element_size));
    struct slot slot = client_find_slot(array);
    if (slot.span && described_is_slot(slot))
        described_get_description(slot)[-1] = descriptor;
    return array;
}

GC_CALL(void *, GC_gcj_malloc, size_t size, void *table) {
    if (!GC_gcj_kind)
        libgc_abort("GC_gcj_malloc: call GC_init_gcj_malloc first");
    void **object = GC_generic_malloc(max_size(size, WORD_SIZE), GC_gcj_kind);
    if (object)
        *object = table;
    return object;
}

GC_ALIAS(GC_gcj_malloc_ignore_off_page, GC_gcj_malloc);

GC_CALL(void, GC_generic_malloc_many, size_t size, int kind, void **list) {
    if (kind == LIBGC_ATOMIC || kind == LIBGC_NORMAL) {
        allocate_list(get_span_kind(kind), size, list);
        return;
    }
    void **block = GC_generic_malloc(size, kind);
    if (block)
        *block = nullptr;
    *list = block;
}
