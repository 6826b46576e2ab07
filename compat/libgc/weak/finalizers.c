#include "compat/libgc/weak/finalizers.h"

#include <sys/mman.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/descriptors.h"
#include "compat/libgc/library.h"
#include "compat/libgc/pending_settings.h"
#include "compat/libgc/table.h"
#include "gc/client/cycles.h"
#include "gc/client/heap.h"

/* A cycle is due after this many new finalizers, or one for each HEAP_BYTES_PER_FINALIZER of the
 * heap or for each that survived the last cycle, if that is more. This amortizes the cycle. */
static constexpr size_t MIN_TRIGGER_COUNT = 500;
static constexpr size_t HEAP_BYTES_PER_FINALIZER = 1024;

typedef void finalizer_function(void *object, void *data);
typedef void await_function(void *object);

enum order {
    ORDER_NONE,
    ORDER_NORMAL,      /* before those of the objects reachable from it */
    ORDER_IGNORE_SELF, /* the same, but its pointers into itself do not count */
    ORDER_UNREACHABLE, /* normal, and also after the unordered ones of objects that reach it */
};

struct finalizer {
    void *object;
    finalizer_function *function;
    void *data;
    enum order order;
    uint32_t offset; /* from `object` to the argument of `function`, past a debug header */
};

static struct table registered = TABLE_OF(struct finalizer);

/* Written under the lock. The counts are also read without it. */
static struct finalizer *ready_finalizers;
static AO_t ready_count, started_count;
static size_t ready_capacity;

/* Atomic. A cycle has ended with ready finalizers since the notifier was last called. */
static AO_t needs_notification;

/* Under the lock. */
static size_t announced_count;                   /* of ready_finalizers, before the last search */
static size_t trigger_count = MIN_TRIGGER_COUNT; /* of `registered` */

static AO_t is_cycle_due; /* atomic */

GC_PRIVATE_SETTING(await_function *, await_finalize_proc, nullptr);

/* 0 keeps finalizers from starting cycles. */
GC_PRIVATE_SETTING(size_t, allocd_bytes_per_finalizer, 10000);

GC_VARIABLE(int, GC_finalize_on_demand);
GC_VARIABLE(callback_function *, GC_finalizer_notifier);
GC_ACCESSORS(int, finalize_on_demand, GC_finalize_on_demand);
GC_ACCESSORS(callback_function *, finalizer_notifier, GC_finalizer_notifier);

/* As in libgc, an address that is not the start of an object gets no finalizer. */
static void register_finalizer(struct finalizer requested, finalizer_function **old_function,
                               void **old_data) {
    struct slot slot = client_find_slot(requested.object);
    libgc_lock();
    struct finalizer *entry = table_find(&registered, (uintptr_t)requested.object);
    struct finalizer old = entry ? *entry : (struct finalizer){0};
    if (requested.function && slot.span && slot_get_address(slot) == (uintptr_t)requested.object) {
        entry = entry ?: table_add(&registered, (uintptr_t)requested.object);
        if (!entry)
            libgc_abort("out of memory in GC_register_finalizer for the finalizer of object %p",
                        requested.object);
        *entry = requested;
        if (registered.count >= trigger_count && allocd_bytes_per_finalizer) {
            trigger_count += max_size(MIN_TRIGGER_COUNT, trigger_count / 2);
            AO_store(&is_cycle_due, true);
            AO_store(&libgc_max_inline_size, 0);
        }
    } else if (entry) {
        table_remove(&registered, entry);
    }
    if (old_function)
        *old_function = old.function;
    if (old_data)
        *old_data = old.data;
    libgc_unlock();
}

static void register_debug_finalizer(struct finalizer requested, finalizer_function **old_function,
                                     void **old_data) {
    char *base = client_find_base(requested.object) ?: requested.object;
    requested.offset = (uint32_t)((char *)requested.object - base);
    requested.object = base;
    register_finalizer(requested, old_function, old_data);
}

#define DEFINE_REGISTRAR(name, implementation, order)                                      \
    GC_CALL(void, name, void *object, finalizer_function *function, void *data,            \
            finalizer_function **old_function, void **old_data) {                          \
        implementation((struct finalizer){object, function, data, order, 0}, old_function, \
                       old_data);                                                          \
    }
#define DEFINE_REGISTRARS(name, order)                     \
    DEFINE_REGISTRAR(GC_##name, register_finalizer, order) \
    DEFINE_REGISTRAR(GC_debug_##name, register_debug_finalizer, order)

DEFINE_REGISTRARS(register_finalizer, ORDER_NORMAL)
DEFINE_REGISTRARS(register_finalizer_ignore_self, ORDER_IGNORE_SELF)
DEFINE_REGISTRARS(register_finalizer_no_order, ORDER_NONE)
DEFINE_REGISTRARS(register_finalizer_unreachable, ORDER_UNREACHABLE)

void finalizers_start_cycle_if_due(void) {
    if (UNLIKELY(AO_load(&is_cycle_due)) && AO_swap_full(&is_cycle_due, false) &&
        client_get_heap_stats().used_bytes >= pending_settings_get(SETTING_INITIAL_HEAP))
        client_request_cycle();
}

static bool report_data(void *entry, void *tracer) {
    const struct finalizer *finalizer = entry;
    if (finalizer->data)
        dusk_trace_range(tracer, &finalizer->data, WORD_SIZE);
    return true;
}

void finalizers_report_roots(dusk_tracer *tracer) {
    table_filter(&registered, report_data, tracer);
    dusk_trace_range(tracer, ready_finalizers, ready_count * sizeof *ready_finalizers);
}

struct filter {
    struct range ignored;
    dusk_tracer *tracer;
};

static void report_unless_ignored(struct range words, void *argument) {
    const struct filter *filter = argument;
    for (const dusk_word *word = (const dusk_word *)words.low; word < (const dusk_word *)words.high;
         word++)
        if (!range_contains(filter->ignored, pointer_strip_tag(*word)))
            dusk_trace(filter->tracer, *word);
}

void finalizers_report_referents(struct slot slot, struct range ignored, dusk_tracer *tracer) {
    struct filter filter = {ignored, tracer};
    dusk_tracer filtered = {report_unless_ignored, &filter};
    const void *object = (const void *)slot_get_address(slot);
    if (described_is_slot(slot))
        slot_get_layout(slot)->type.trace(object, &filtered);
    else if (slot.span->scan_descriptor)
        dusk_trace_range(&filtered, object, slot.span->slot_size);
}

static bool report_referents(void *entry, void *tracer) {
    const struct finalizer *finalizer = entry;
    uintptr_t start = (uintptr_t)finalizer->object;
    if (finalizer->order == ORDER_NONE || !client_is_unmarked(start))
        return true;
    struct slot slot = client_find_slot(finalizer->object);
    size_t ignored_size = finalizer->order == ORDER_IGNORE_SELF ? slot.span->slot_size : 0;
    finalizers_report_referents(slot, (struct range){start, start + ignored_size}, tracer);
    return true;
}

static bool reserve_ready_slot(void) {
    if (ready_count < ready_capacity)
        return true;
    size_t capacity = max_size(2 * ready_capacity, 64 * KIB / sizeof *ready_finalizers);
    void *mapping = ready_finalizers
                        ? mremap(ready_finalizers, ready_capacity * sizeof *ready_finalizers,
                                 capacity * sizeof *ready_finalizers, MREMAP_MAYMOVE)
                        : mmap(nullptr, capacity * sizeof *ready_finalizers, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    ready_finalizers = mapping;
    ready_capacity = capacity;
    return true;
}

static bool try_enqueue(const struct finalizer *finalizer) {
    if (!reserve_ready_slot())
        return false;
    ready_finalizers[ready_count] = *finalizer;
    AO_store(&ready_count, ready_count + 1);
    return true;
}

struct search {
    dusk_tracer *tracer;
    bool is_last_pass;
    bool has_deferred;
};

/* Returns whether the finalizer stays registered. If memory is exhausted, the object survives with
 * its finalizer, for a later cycle to find. */
static bool enqueue_if_unmarked(void *entry, void *argument) {
    const struct finalizer *finalizer = entry;
    struct search *search = argument;
    if (!client_is_unmarked((uintptr_t)finalizer->object))
        return true;
    if (finalizer->order == ORDER_UNREACHABLE && !search->is_last_pass)
        return search->has_deferred = true;
    dusk_trace_range(search->tracer, &finalizer->object, WORD_SIZE);
    return !try_enqueue(finalizer);
}

void finalizers_find_ready(dusk_tracer *tracer) {
    announced_count = ready_count;
    table_filter(&registered, report_referents, tracer);
    client_drain_mark_queue();
    struct search search = {tracer, false, false};
    table_filter(&registered, enqueue_if_unmarked, &search);
    client_drain_mark_queue();
    if (search.has_deferred) {
        search.is_last_pass = true;
        table_filter(&registered, enqueue_if_unmarked, &search);
        client_drain_mark_queue();
    }
    AO_store(&needs_notification, ready_count != 0);
}

void finalizers_end_cycle(void) {
    for (size_t i = announced_count; await_finalize_proc && i < ready_count; i++)
        await_finalize_proc(ready_finalizers[i].object);
    size_t heap_count = client_get_heap_stats().used_bytes / HEAP_BYTES_PER_FINALIZER;
    trigger_count =
        registered.count + max_size(max_size(MIN_TRIGGER_COUNT, registered.count), heap_count);
    AO_store(&is_cycle_due, false);
}

GC_CALL(int, GC_should_invoke_finalizers, void) {
    return AO_load(&ready_count) != 0;
}

/* Not inlined, so that the object's address does not stay in a live frame. */
static NOINLINE bool run_next_finalizer(void) {
    struct finalizer finalizer = {0};
    libgc_lock();
    if (ready_count) {
        AO_store(&ready_count, ready_count - 1);
        AO_store(&started_count, started_count + 1);
        finalizer = ready_finalizers[ready_count];
    }
    libgc_unlock();
    if (finalizer.function)
        finalizer.function((char *)finalizer.object + finalizer.offset, finalizer.data);
    return finalizer.function;
}

GC_CALL(int, GC_invoke_finalizers, void) {
    int count = 0;
    while (GC_should_invoke_finalizers() && run_next_finalizer())
        count++;
    return count;
}

static bool enqueue_unconditionally(void *entry, void *) {
    return !try_enqueue(entry);
}

/* A finalizer may register another. */
GC_CALL(void, GC_finalize_all, void) {
    do {
        libgc_lock();
        table_filter(&registered, enqueue_unconditionally, nullptr);
        libgc_unlock();
    } while (GC_invoke_finalizers());
}

static bool print_finalizer(void *entry, void *) {
    print_line_to(1, "finalizable object %p", ((const struct finalizer *)entry)->object);
    return true;
}

GC_CALL(void, GC_dump_finalization, void) {
    libgc_lock();
    table_filter(&registered, print_finalizer, nullptr);
    libgc_unlock();
}

/* If each finalizer that allocates started the next, a long queue would overflow the stack. But a
 * call from a deeper frame than the last is not always nested in it: that one may have left by
 * longjmp or an exception. So at an apparent depth of n, one call in 4^n runs finalizers. */
static void invoke_unless_nested(uintptr_t frame) {
    static THREAD_LOCAL uintptr_t invoking_frame;
    static THREAD_LOCAL size_t depth, skipped_count;
    if (frame >= invoking_frame)
        depth = 0;
    if (++skipped_count < (size_t)1 << 2 * depth)
        return;
    skipped_count = 0;
    depth++;
    invoking_frame = frame;
    GC_invoke_finalizers();
    invoking_frame = 0;
}

bool finalizers_run_or_notify(void) {
    if (LIKELY(!GC_should_invoke_finalizers()))
        return false;
    size_t old_started_count = AO_load(&started_count);
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (GC_finalize_on_demand) {
        callback_function *notifier = GC_finalizer_notifier;
        if (notifier && AO_load(&needs_notification) && AO_swap_full(&needs_notification, false))
            notifier();
    } else {
        invoke_unless_nested(frame);
    }
    return AO_load(&started_count) != old_started_count;
}
