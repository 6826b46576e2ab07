#include "compat/libgc/weak/disclaim.h"

#include <stdckdint.h>

#include "compat/libgc/allocate.h"
#include "compat/libgc/descriptors.h"
#include "compat/libgc/library.h"
#include "compat/libgc/marks.h"
#include "compat/libgc/table.h"
#include "compat/libgc/weak/finalizers.h"
#include "gc/client/client.h"
#include "gc/client/heap.h"

typedef int disclaim_procedure(void *object);

struct finalizer_closure {
    void (*function)(void *object, void *data);
    void *data;
};

/* Under the lock. */
static struct {
    disclaim_procedure *procedure;
    bool marks_referents;
} kinds[MAX_KIND_COUNT + 1];
static bool has_procedures;
static struct table unmarked_objects = TABLE_OF(uintptr_t);

static AO_t finalized_kind; /* written once, under the lock */

GC_CALL(void, GC_register_disclaim_proc, int kind, disclaim_procedure *procedure,
        int marks_referents) {
    if (kind < FIRST_CLIENT_KIND || (size_t)kind >= described_get_kind_count())
        libgc_abort("GC_register_disclaim_proc: kind (%d) is not a result of GC_new_kind", kind);
    libgc_lock();
    kinds[kind].procedure = procedure;
    kinds[kind].marks_referents = marks_referents;
    has_procedures = true;
    libgc_unlock();
}

struct search {
    void (*visit)(struct slot slot, dusk_tracer *tracer);
    dusk_tracer *tracer;
};

static bool search_span(struct gc_span *span, void *argument) {
    const struct search *search = argument;
    if (span->kind != KIND_TYPED && span->kind != KIND_MIXED)
        return true;
    for (struct slot slot = {span, 0}; slot.index < span->slot_count; slot.index++)
        if (client_is_unmarked(slot_get_address(slot)) && described_is_slot(slot) &&
            kinds[described_get_kind(slot)].procedure)
            search->visit(slot, search->tracer);
    return true;
}

static void search_heap(struct search search) {
    if (has_procedures) {
        client_for_each_span(search_span, &search);
        client_drain_mark_queue();
    }
}

static void report_referents(struct slot slot, dusk_tracer *tracer) {
    if (kinds[described_get_kind(slot)].marks_referents)
        finalizers_report_referents(slot, (struct range){}, tracer);
}

void disclaim_mark_referents(dusk_tracer *tracer) {
    search_heap((struct search){report_referents, tracer});
}

/* If memory is exhausted, a later cycle finds the object again. */
static void enqueue_object(struct slot slot, dusk_tracer *tracer) {
    dusk_trace(tracer, slot_get_address(slot));
    [[maybe_unused]] void *entry = table_add(&unmarked_objects, slot_get_address(slot));
}

void disclaim_find_unmarked(dusk_tracer *tracer) {
    search_heap((struct search){enqueue_object, tracer});
}

static bool disclaim_object(void *entry, void *) {
    uintptr_t object = *(uintptr_t *)entry;
    struct slot slot = client_find_slot((void *)object);
    disclaim_procedure *procedure = kinds[described_get_kind(slot)].procedure;
    marks_override(object, false);
    if (procedure && procedure((void *)object))
        marks_override(object, true);
    else
        *described_get_description(slot) = 0;
    return false;
}

void disclaim_call_procedures(void) {
    table_filter(&unmarked_objects, disclaim_object, nullptr);
}

/* The first word of a finalized object points at its closure, and the client's bytes follow. */
static int call_closure(void *object) {
    const struct finalizer_closure **words = object;
    if (*words)
        (*words)->function(words + 1, (*words)->data);
    return false;
}

GC_CALL(void, GC_init_finalized_malloc, void) {
    libgc_lock();
    if (!finalized_kind) {
        unsigned kind = GC_new_kind(nullptr, BY_LENGTH, true, true);
        GC_register_disclaim_proc((int)kind, call_closure, true);
        AO_store_release(&finalized_kind, kind);
    }
    libgc_unlock();
}

GC_CALL(void *, GC_finalized_malloc, size_t size, const struct finalizer_closure *closure) {
    if (!AO_load_acquire(&finalized_kind))
        GC_init_finalized_malloc();
    if (ckd_add(&size, allocate_pad_size(size), WORD_SIZE))
        size = SIZE_MAX;
    const struct finalizer_closure **words = GC_generic_malloc(size, (int)AO_load(&finalized_kind));
    if (!words)
        return nullptr;
    *words = closure;
    return words + 1;
}
