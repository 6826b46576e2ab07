#include "gc/new.h"

#include <dusk/new.h>
#include <errno.h>
#include <stdckdint.h>

#include "gc/heap/allocation_buffer.h"
#include "gc/heap/samples.h"
#include "gc/heap/sweep.h"
#include "gc/out_of_memory.h"
#include "gc/pacing.h"

struct allocation_request {
    unsigned span_class;
    size_t size;
    enum span_kind kind;         /* if it is large */
    const struct layout *layout; /* if it is large, or shares its span */
};

/* As dusk_allocate_conservative_ does, for any size class. */
static inline void *pop_conservative_slot(struct dusk_mutator *fast, unsigned size_class) {
    void *object = nullptr;
    dusk_enter_critical_section_(fast);
    dusk_buffer_allocate_(&fast->runs[DUSK_SPAN_CLASS_CONSERVATIVE + size_class],
                          size_class_get_size(size_class), &object);
    dusk_leave_critical_section_(fast);
    return object;
}

/* A pause between the two steps would let a marker see the layout of the slot's previous object. */
static inline void *pop_mixed_slot(struct dusk_mutator *fast, const struct layout *layout) {
    void *object = nullptr;
    dusk_enter_critical_section_(fast);
    if (dusk_buffer_allocate_(&fast->runs[SPAN_CLASS_MIXED + layout->mixed_size_class],
                              size_class_get_size(layout->mixed_size_class), &object)) {
        struct slot slot = slot_lookup_unchecked((uintptr_t)object);
        AO_ptr_store(&slot.span->slot_layouts[slot.index], layout);
    }
    dusk_leave_critical_section_(fast);
    return object;
}

static void *pop_slot(struct mutator *self, const struct allocation_request *request) {
    const struct span_spec *spec = span_class_get_spec(request->span_class);
    void *object = nullptr;
    if (request->span_class == DUSK_SPAN_CLASS_TINY)
        return dusk_allocate_tiny_(request->size, &object) ? object : nullptr;
    if (spec->kind == KIND_CONSERVATIVE)
        return pop_conservative_slot(&self->fast,
                                     request->span_class - DUSK_SPAN_CLASS_CONSERVATIVE);
    if (spec->kind == KIND_MIXED)
        return pop_mixed_slot(&self->fast, request->layout);
    dusk_buffer_allocate_(&self->fast.runs[request->span_class], spec->slot_size, &object);
    return object;
}

static void *try_allocate_small(struct mutator *self, const struct allocation_request *request) {
    void *object = nullptr;
    bool is_sample = false;
    while (!(object = pop_slot(self, request))) {
        if (pacing_is_due(self, 0))
            pacing_run_step(self, 0);
        if (!allocation_buffer_advance(self, request->span_class) &&
            !allocation_buffer_refill(self, request->span_class))
            return nullptr;
        is_sample |= sites_are_profiled() && samples_count_buffer(self, request->span_class);
    }
    if (UNLIKELY(is_sample))
        samples_add(object, thread_self->entry_stack_pointer);
    return object;
}

static void *try_allocate_large(struct mutator *self, const struct allocation_request *request) {
    /* The extra byte keeps a pointer just past the end inside the object. */
    size_t size = align_up(request->size + 1, WORD_SIZE);
    pacing_run_step(self, size);
    struct lock *work_lock = &thread_self->work_lock;
    lock_acquire(work_lock, RANK_GC_WORK);
    sweep_reclaim_pages(size);
    lock_release(work_lock, RANK_GC_WORK);

    /* Zeroing may be slow, and needs no critical section: the span is not published yet. */
    struct gc_span *span =
        gc_span_create_large((struct span_spec){request->kind, size, request->layout});
    if (!span)
        return nullptr;
    lock_acquire(work_lock, RANK_GC_WORK);
    span->marks[0] = phase_get_allocation_mark();
    gc_span_publish(span);
    span_lists_push(span_lists_get(SPAN_CLASS_LARGE), LIST_YOUNG, span);
    mutator_record_allocation(self, span, span->start, size);
    void *object = (void *)span->start;
    lock_release(work_lock, RANK_GC_WORK);
    if (sites_are_profiled() && sites_find_next_sample(SITE_COLLECTED, size, size) == 0)
        samples_add(object, thread_self->entry_stack_pointer);
    return object;
}

static void *try_allocate(const void *argument) {
    const struct allocation_request *request = argument;
    struct mutator *self = mutator_get_current();
    return request->span_class == SPAN_CLASS_LARGE ? try_allocate_large(self, request)
                                                   : try_allocate_small(self, request);
}

/* A pause may scan this thread only from `stack_pointer` up, so neither this function nor its
 * callees hold an object across a wait or a pause of their own. */
static NOINLINE void *allocate_or_collect(const struct allocation_request *request,
                                          uintptr_t stack_pointer) {
    thread_restore_entry(stack_pointer);
    /* No cycle could help a request that exceeds the address space. */
    if (UNLIKELY(request->size >> ADDRESS_BITS))
        return nullptr;
    oom_yield_to_starving_threads();
    void *object = try_allocate(request);
    return LIKELY(object) ? object : oom_collect_and_retry(request->size, try_allocate, request);
}

/* Attaching the thread aborts if out of memory, so a call that may fail tries that first. */
static NOINLINE void *enter_slow_path(uintptr_t first, uintptr_t second,
                                      collector_function *function, bool may_fail) {
    if (UNLIKELY(!mutator_is_attached()) && may_fail && !mutator_try_attach()) {
        errno = ENOMEM;
        return nullptr;
    }
    return (void *)thread_enter_collector(first, second, function);
}

/* The hook may return on another thread, so each attempt looks up its mutator again. */
static void *allocate(const struct allocation_request *request, bool may_fail) {
    uintptr_t stack_pointer = thread_self->entry_stack_pointer;
    for (;;) {
        void *object = allocate_or_collect(request, stack_pointer);
        if (LIKELY(object))
            return object;
        if (may_fail) {
            errno = ENOMEM;
            return nullptr;
        }
        oom_call_hook_or_abort(request->size);
    }
}

static inline struct allocation_request make_typed_request(struct layout *layout, size_t size) {
    struct allocation_request request = {layout_count_allocation(layout), size, KIND_TYPED, layout};
    if (!request.span_class)
        request.span_class = layout->mixed_size_class ? SPAN_CLASS_MIXED + layout->mixed_size_class
                                                      : SPAN_CLASS_LARGE;
    return request;
}

static uintptr_t report_layout_failure(const struct dusk_type *type, bool may_fail) {
    if (!may_fail)
        fatal("out of memory: cannot allocate the layout of type \"%s\"", type->name);
    errno = ENOMEM;
    return 0;
}

static uintptr_t allocate_typed(uintptr_t type_address, uintptr_t may_fail) {
    struct dusk_type *type = (struct dusk_type *)type_address;
    mutator_get_current();
    struct layout *layout = layout_get(type);
    if (!layout)
        return report_layout_failure(type, may_fail);
    struct allocation_request request = make_typed_request(layout, layout->type.size);
    if (request.span_class >= SPAN_CLASS_FIRST_DEDICATED && !AO_int_load(&type->cache.run))
        AO_int_store(&type->cache.run, request.span_class);
    return (uintptr_t)allocate(&request, may_fail);
}

/* may_fail is in the low bit of the type's address. */
static uintptr_t allocate_counted(uintptr_t type_and_may_fail, uintptr_t count) {
    struct dusk_type *type = (struct dusk_type *)align_down(type_and_may_fail, 2);
    bool may_fail = type_and_may_fail & 1;
    mutator_get_current();
    size_t size = 0;
    if (ckd_mul(&size, count, dusk_get_element_size_(type)) ||
        ckd_add(&size, size, type->tail_offset))
        size = SIZE_MAX;
    /* type->size may be larger, because of padding, and the program may copy it whole. */
    size_t allocated_size = type->element_size ? max_size(size, type->size) : size;
    struct layout *layout = layout_get(type);
    layout = layout ? layout_get_sized(layout, allocated_size) : nullptr;
    if (!layout)
        return report_layout_failure(type, may_fail);
    struct allocation_request request = make_typed_request(layout, allocated_size);
    if (request.span_class >= SPAN_CLASS_FIRST_DEDICATED && size - 1 < DUSK_MAX_INLINE_SIZE &&
        layout->type.size == align_up(size, MIN_SLOT_BYTES))
        AO_short_store(&type->cache.sized_span_classes[(size - 1) / MIN_SLOT_BYTES],
                       (unsigned short)request.span_class);
    return (uintptr_t)allocate(&request, may_fail);
}

void *dusk_new_counted_slow(struct dusk_type *type, size_t count, bool may_fail) {
    return enter_slow_path((uintptr_t)type | may_fail, count, allocate_counted, may_fail);
}

/* The most common slow path: the same span has more free slots, and pacing is not due. */
static inline bool try_advance_buffer(unsigned span_class) {
    struct dusk_mutator *fast = dusk_thread_mutator;
    struct mutator *self = CONTAINER_OF(fast, struct mutator, fast);
    return fast != &detached_mutator && !pacing_is_due(self, 0) && !sites_are_profiled() &&
           allocation_buffer_advance(self, span_class);
}

bool new_try_advance_buffer(unsigned span_class) {
    return try_advance_buffer(span_class);
}

static inline bool pop_or_advance(unsigned span_class, size_t size, void **object) {
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the size class table bounds the index */
    return dusk_buffer_allocate_(&dusk_thread_mutator->runs[span_class], size, object) ||
           (try_advance_buffer(span_class) &&
            dusk_buffer_allocate_(&dusk_thread_mutator->runs[span_class], size, object));
}

void *dusk_new_slow(struct dusk_type *type, bool may_fail) {
    unsigned span_class = AO_int_load(&type->cache.run);
    void *object = nullptr;
    if (span_class && pop_or_advance(span_class, dusk_get_slot_size_(type->size), &object))
        return object;
    return enter_slow_path((uintptr_t)type, may_fail, allocate_typed, may_fail);
}

static uintptr_t allocate_untyped(uintptr_t size, uintptr_t kind_and_may_fail) {
    struct allocation_request request = {SPAN_CLASS_LARGE, size,
                                         (enum span_kind)(kind_and_may_fail >> 1), nullptr};
    if (request.kind == KIND_WEAK)
        request.span_class = SPAN_CLASS_WEAK;
    else if (request.kind == KIND_EPHEMERON)
        request.span_class = SPAN_CLASS_EPHEMERON;
    else if (request.kind == KIND_BYTES && size < DUSK_TINY_BLOCK_SIZE)
        request = (struct allocation_request){.span_class = DUSK_SPAN_CLASS_TINY,
                                              .size = max_size(size, 1)};
    else if (request.kind == KIND_CONSERVATIVE && size < MAX_SMALL_BYTES)
        request.span_class = span_class_from_size(KIND_CONSERVATIVE, size + 1);
    else if (request.kind != KIND_CONSERVATIVE && size <= MAX_SMALL_BYTES)
        request.span_class = span_class_from_size(request.kind, max_size(size, 1));
    return (uintptr_t)allocate(&request, kind_and_may_fail & 1);
}

void *new_allocate_untyped(enum span_kind kind, size_t size, bool may_fail) {
    return enter_slow_path(size, (uintptr_t)kind << 1 | may_fail, allocate_untyped, may_fail);
}

DUSK_INLINE void *allocate_array(enum span_kind kind, size_t size, bool may_fail) {
    void *object = nullptr;
    if (kind == KIND_BYTES && size < DUSK_TINY_BLOCK_SIZE) {
        if (size && try_advance_buffer(DUSK_SPAN_CLASS_TINY) && dusk_allocate_tiny_(size, &object))
            return object;
    } else if (size <= MAX_SMALL_BYTES) {
        size_t slot_bytes = max_size(size, 1);
        if (pop_or_advance(span_class_from_size(kind, slot_bytes),
                           size_class_get_size(span_class_get_size_class(slot_bytes)), &object))
            return object;
    }
    return new_allocate_untyped(kind, size, may_fail);
}

void *dusk_new_bytes_slow(size_t size, bool may_fail) {
    return allocate_array(KIND_BYTES, size, may_fail);
}

void *new_allocate_atomic(size_t size) {
    return allocate_array(KIND_ATOMIC, size, true);
}

void *dusk_new_refs_slow(size_t count, bool may_fail) {
    return allocate_array(KIND_REFS, count <= SIZE_MAX / WORD_SIZE ? count * WORD_SIZE : SIZE_MAX,
                          may_fail);
}

void *dusk_new_plain_slow(size_t size, bool may_fail) {
    void *object = nullptr;
    if (size < MAX_SMALL_BYTES) {
        unsigned size_class = span_class_get_size_class(size + 1);
        object = pop_conservative_slot(dusk_thread_mutator, size_class);
        if (!object && try_advance_buffer(DUSK_SPAN_CLASS_CONSERVATIVE + size_class))
            object = pop_conservative_slot(dusk_thread_mutator, size_class);
    }
    return LIKELY(object) ? object : new_allocate_untyped(KIND_CONSERVATIVE, size, may_fail);
}
