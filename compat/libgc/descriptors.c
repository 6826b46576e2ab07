#include "compat/libgc/descriptors.h"

#include <stdlib.h>
#include <string.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/roots.h"
#include "compat/libgc/uncollectable.h"
#include "gc/client/heap.h"

enum { PROCEDURE_BITS = 6, BITMAP_WORDS = 62, INDIRECT_BIAS = 16 };
enum { MAX_PROCEDURE_COUNT = 1 << PROCEDURE_BITS };

/* The lower indices are reserved for GC_init_gcj_malloc. */
enum { LONG_BITMAP_PROCEDURE = 8, ARRAY_PROCEDURE, FIRST_PROCEDURE };

/* The kind that GC_get_kind_and_size reports for an object with a descriptor of its own. */
enum { TYPED_KIND = MAX_KIND_COUNT };

static constexpr size_t FREE_LIST_WORDS = 129;

/* The tracer is passed where the client expects the top of a mark stack. */
typedef dusk_tracer *mark_procedure(const void *object, dusk_tracer *top, dusk_tracer *limit,
                                    uintptr_t environment);

struct long_bitmap {
    size_t length;
    uintptr_t bits[];
};

static mark_procedure trace_long_bitmap, trace_array;

/* An entry is written before any object can refer to it. */
static mark_procedure *procedures[MAX_PROCEDURE_COUNT] = {
    [LONG_BITMAP_PROCEDURE] = trace_long_bitmap, [ARRAY_PROCEDURE] = trace_array};
static struct {
    uintptr_t descriptor;
    bool adds_size;
} kinds[MAX_KIND_COUNT];
static AO_t procedure_count = FIRST_PROCEDURE, kind_count = FIRST_CLIENT_KIND;

/* dusk's heap may grow to any address. */
GC_VARIABLE(uintptr_t, GC_least_plausible_heap_addr) = PAGE_BYTES;
GC_VARIABLE(uintptr_t, GC_greatest_plausible_heap_addr) = (uintptr_t)1 << ADDRESS_BITS;

size_t described_get_size(struct slot slot) {
    return slot.span->slot_size - WORD_SIZE - (slot.span->reciprocal ? 0 : WORD_SIZE);
}

dusk_word *described_get_description(struct slot slot) {
    return (dusk_word *)(slot_get_address(slot) + described_get_size(slot));
}

static dusk_tracer *trace_long_bitmap(const void *object, dusk_tracer *tracer, dusk_tracer *,
                                      uintptr_t environment) {
    const struct long_bitmap *bitmap = (const struct long_bitmap *)environment;
    uintptr_t end = (uintptr_t)described_get_description(client_find_slot(object));
    size_t length = min_size(bitmap->length, (end - (uintptr_t)object) / WORD_SIZE);
    for (size_t i = 0; i < length; i++)
        if (bitmap->bits[i / 64] >> i % 64 & 1)
            dusk_trace_range(tracer, (const dusk_word *)object + i, WORD_SIZE);
    return tracer;
}

static uintptr_t make_procedure_descriptor(size_t index, uintptr_t environment) {
    return (environment << PROCEDURE_BITS | index) << TAG_BITS | BY_PROCEDURE;
}

static void trace_descriptor(uintptr_t descriptor, const dusk_word *words, size_t size,
                             dusk_tracer *tracer) {
    uintptr_t payload = descriptor & ~(uintptr_t)TAG_MASK;
    switch (descriptor & TAG_MASK) {
    case BY_LENGTH:
        dusk_trace_range(tracer, words, min_size(payload, size));
        break;
    case BY_BITMAP:
        for (size_t i = 0; payload && i < size / WORD_SIZE; i++, payload <<= 1)
            if ((intptr_t)payload < 0)
                dusk_trace_range(tracer, words + i, WORD_SIZE);
        break;
    case BY_PROCEDURE:
        roots_current_tracer = tracer;
        procedures[(payload >> TAG_BITS) % MAX_PROCEDURE_COUNT](
            words, tracer, nullptr, payload >> (TAG_BITS + PROCEDURE_BITS));
        roots_current_tracer = nullptr;
        break;
    default:
        if ((intptr_t)payload >= 0)
            trace_descriptor(words[payload / WORD_SIZE], words, size, tracer);
        else if (words[0])
            trace_descriptor(*(const dusk_word *)(words[0] - payload - INDIRECT_BIAS), words, size,
                             tracer);
    }
}

static dusk_tracer *trace_array(const void *object, dusk_tracer *tracer, dusk_tracer *,
                                uintptr_t element_size) {
    const dusk_word *descriptor = described_get_description(client_find_slot(object)) - 1;
    for (const char *element = object; element + element_size <= (const char *)descriptor;
         element += element_size)
        trace_descriptor(*descriptor, (const dusk_word *)element, element_size, tracer);
    return tracer;
}

uintptr_t described_make_array_descriptor(size_t element_size) {
    return make_procedure_descriptor(ARRAY_PROCEDURE, element_size);
}

/* In both, a description of 0 means that the object is not initialized yet, or has been freed. */
static void trace_by_descriptor(const void *object, dusk_tracer *tracer) {
    struct slot slot = client_find_slot(object);
    trace_descriptor(*described_get_description(slot), object, described_get_size(slot), tracer);
}

static void trace_by_kind(const void *object, dusk_tracer *tracer) {
    struct slot slot = client_find_slot(object);
    size_t kind = *described_get_description(slot);
    trace_descriptor(kinds[kind].descriptor + kinds[kind].adds_size * described_get_size(slot),
                     object, described_get_size(slot), tracer);
}

#define DESCRIBED(type_name, function)                                                \
    {type_name,         MIN_SLOT_BYTES,     MIN_SLOT_BYTES, .tail_offset = WORD_SIZE, \
     .element_size = 1, .trace = (function)}

struct dusk_type described_by_descriptor = DESCRIBED("libgc's typed object", trace_by_descriptor);
struct dusk_type described_by_kind = DESCRIBED("object of a client's kind", trace_by_kind);

bool described_is_slot(struct slot slot) {
    const struct layout *layout = slot_get_layout(slot);
    return layout &&
           (layout->type.trace == trace_by_descriptor || layout->type.trace == trace_by_kind);
}

struct dusk_type *described_get_type(struct slot slot) {
    return slot_get_layout(slot)->type.trace == trace_by_descriptor ? &described_by_descriptor
                                                                    : &described_by_kind;
}

size_t described_get_block_size(struct slot slot) {
    return described_is_slot(slot) ? described_get_size(slot) : slot.span->slot_size;
}

int described_get_kind(struct slot slot) {
    if (described_is_slot(slot))
        return described_get_type(slot) == &described_by_kind
                   ? (int)*described_get_description(slot)
                   : TYPED_KIND;
    bool is_atomic = slot.span->kind == KIND_ATOMIC;
    if (uncollectable_contains((void *)slot_get_address(slot)))
        return is_atomic ? LIBGC_ATOMIC_UNCOLLECTABLE : LIBGC_UNCOLLECTABLE;
    return is_atomic ? LIBGC_ATOMIC : LIBGC_NORMAL;
}

size_t described_get_kind_count(void) {
    return AO_load(&kind_count);
}

GC_CALL(uintptr_t, GC_make_descriptor, const uintptr_t *bits, size_t length) {
    if (length <= BITMAP_WORDS) {
        uintptr_t descriptor = BY_BITMAP;
        for (size_t i = 0; i < length; i++)
            descriptor |= (*bits >> i & 1) << (63 - i);
        return descriptor;
    }
    size_t size = align_up(length, 64) / 8;
    struct long_bitmap *bitmap = malloc(sizeof *bitmap + size);
    if (!bitmap)
        return length * WORD_SIZE | BY_LENGTH;
    bitmap->length = length;
    memcpy(bitmap->bits, bits, size);
    return make_procedure_descriptor(LONG_BITMAP_PROCEDURE, (uintptr_t)bitmap);
}

/* Clients only pass it on to GC_new_kind. */
GC_CALL(void **, GC_new_free_list, void) {
    static void *unused[FREE_LIST_WORDS];
    return unused;
}

GC_CALL(unsigned, GC_new_proc, mark_procedure *procedure) {
    size_t index = AO_fetch_and_add1(&procedure_count);
    if (index >= MAX_PROCEDURE_COUNT)
        libgc_abort("GC_new_proc: the limit of %d mark procedures is reached", MAX_PROCEDURE_COUNT);
    procedures[index] = procedure;
    return (unsigned)index;
}

unsigned GC_new_kind(void **, uintptr_t descriptor, int adds_size, int) {
    size_t kind = AO_fetch_and_add1(&kind_count);
    if (kind >= MAX_KIND_COUNT)
        libgc_abort("GC_new_kind: the limit of %zu kinds is reached", MAX_KIND_COUNT);
    kinds[kind].descriptor = descriptor;
    kinds[kind].adds_size = adds_size;
    return (unsigned)kind;
}

GC_CALL(dusk_tracer *, GC_mark_and_push, uintptr_t object, dusk_tracer *top, dusk_tracer *,
        void **) {
    dusk_trace(top, object);
    return top;
}

GC_ALIAS(GC_new_free_list_inner, GC_new_free_list);
GC_ALIAS(GC_new_proc_inner, GC_new_proc);
GC_ALIAS(GC_new_kind_inner, GC_new_kind);

int GC_gcj_kind, GC_gcj_debug_kind;

/* A gcj object starts with a pointer to a table, whose second word is the descriptor. The procedure
 * marks a debug object, with an environment of 1. Only the first call has an effect. */
GC_CALL(void, GC_init_gcj_malloc, int procedure_index, mark_procedure *procedure) {
    if ((unsigned)procedure_index >= AO_load(&procedure_count) ||
        procedure_index == LONG_BITMAP_PROCEDURE || procedure_index == ARRAY_PROCEDURE)
        libgc_abort("GC_init_gcj_malloc: mp_index (%d) is not below 8, nor a result of GC_new_proc",
                    procedure_index);
    libgc_lock();
    if (!GC_gcj_kind) {
        procedures[procedure_index] = procedure;
        GC_gcj_debug_kind = (int)GC_new_kind(
            nullptr, procedure ? make_procedure_descriptor((size_t)procedure_index, 1) : BY_LENGTH,
            !procedure, true);
        GC_gcj_kind =
            (int)GC_new_kind(nullptr, -(WORD_SIZE + INDIRECT_BIAS) | PER_OBJECT, false, true);
    }
    libgc_unlock();
}
