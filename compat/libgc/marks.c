#include "compat/libgc/marks.h"

#include "compat/libgc/abi.h"
#include "compat/libgc/descriptors.h"
#include "compat/libgc/library.h"
#include "compat/libgc/roots.h"
#include "compat/libgc/table.h"
#include "compat/libgc/uncollectable.h"
#include "gc/client/heap.h"

struct override {
    uintptr_t object;
    bool is_marked;
};

static struct table overrides = TABLE_OF(struct override);

void marks_override(uintptr_t object, bool is_marked) {
    libgc_lock();
    struct override *entry = table_add(&overrides, object);
    if (!entry)
        libgc_abort("out of memory for the mark bit of object %p", (void *)object);
    entry->is_marked = is_marked;
    libgc_unlock();
}

static bool discard_entry(void *, void *) {
    return false;
}

void marks_discard_overrides(void) {
    table_filter(&overrides, discard_entry, nullptr);
}

GC_CALL(void, GC_set_mark_bit, uintptr_t object) {
    if (roots_current_tracer)
        dusk_trace(roots_current_tracer, object);
    else if (object)
        marks_override(object, true);
}

GC_CALL(void, GC_clear_mark_bit, uintptr_t object) {
    if (!roots_current_tracer && object)
        marks_override(object, false);
}

/* A mark procedure may run on a worker, which cannot take the lock. */
GC_CALL(int, GC_is_marked, const void *object) {
    if (roots_current_tracer)
        return client_is_marked(client_find_slot(object));
    libgc_lock();
    const struct override *entry = table_find(&overrides, (uintptr_t)object);
    bool is_marked =
        entry ? entry->is_marked
              : client_is_marked(client_find_slot(object)) || uncollectable_contains(object);
    libgc_unlock();
    return is_marked;
}

typedef void object_visitor(void *object, size_t size, void *argument);

struct enumeration {
    object_visitor *visit;
    void *argument;
};

static bool visit_marked_objects(struct gc_span *span, void *argument) {
    const struct enumeration *enumeration = argument;
    for (struct slot slot = {span, 0}; slot.index < span->slot_count; slot.index++) {
        void *object = (void *)slot_get_address(slot);
        if (slot_get_mark(slot) != MARK_FREE && GC_is_marked(object) &&
            (span->kind == KIND_CONSERVATIVE || span->kind == KIND_ATOMIC ||
             described_is_slot(slot)))
            enumeration->visit(object, described_get_block_size(slot), enumeration->argument);
    }
    return true;
}

GC_CALL(void, GC_enumerate_reachable_objects_inner, object_visitor *visit, void *argument) {
    libgc_lock();
    client_for_each_span(visit_marked_objects, &(struct enumeration){visit, argument});
    libgc_unlock();
}
