#include "compat/libgc/allocate.h"

#include <dusk/control.h>
#include <dusk/new.h>
#include <dusk/settings.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "compat/libgc/debug/diagnostics.h"
#include "compat/libgc/descriptors.h"
#include "compat/libgc/events.h"
#include "compat/libgc/library.h"
#include "compat/libgc/pending_settings.h"
#include "compat/libgc/settings.h"
#include "compat/libgc/uncollectable.h"
#include "compat/libgc/weak/finalizers.h"
#include "gc/client/heap.h"
#include "gc/heap/explicit_free.h"
#include "gc/heap/span_class.h"
#include "gc/new.h"

/* Ordered finalizers need a cycle for each link of a chain, and a finalizer may register another.
 */
static constexpr unsigned MAX_RETRY_COUNT = 8;

typedef void *oom_function(size_t size);

static void *return_null(size_t) {
    return nullptr;
}

int GC_all_interior_pointers = 1;
GC_VARIABLE(oom_function *, GC_oom_fn) = return_null;

GC_ACCESSORS(int, all_interior_pointers, GC_all_interior_pointers);
GC_ACCESSORS(oom_function *, oom_fn, GC_oom_fn);

GC_PRIVATE_SETTING(int, pages_executable, 0);

static bool must_see_every_block(void) {
    return GC_find_leak || pages_executable;
}

static void make_executable(const void *block) {
    static THREAD_LOCAL AO_t recent_generations[16];
    const struct gc_span *span = client_find_slot(block).span;
    AO_t *generation = &recent_generations[span->generation % COUNT_OF(recent_generations)];
    if (*generation != span->generation &&
        /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): the client has requested it */
        mprotect((void *)span->start, span->size, PROT_READ | PROT_WRITE | PROT_EXEC))
        libgc_abort("GC_set_pages_executable: mprotect failed with errno %d", errno);
    *generation = span->generation;
}

static void *finish_allocation(void *block) {
    if (block && UNLIKELY(GC_find_leak))
        diagnostics_track(block, false);
    if (block && UNLIKELY(pages_executable))
        make_executable(block);
    events_poll_heap_size();
    return block;
}

void allocate_prepare(void) {
    if (UNLIKELY(libgc_holds_lock()))
        libgc_abort(
            "libgc cannot collect, or allocate a large or typed object, under the allocation "
            "lock or from a callback in a pause");
    libgc_start();
    size_t max_inline_size = must_see_every_block() ? 0 : DUSK_MAX_INLINE_SIZE - 1;
    if (UNLIKELY(AO_load(&libgc_max_inline_size) != max_inline_size))
        AO_store(&libgc_max_inline_size, max_inline_size);
    settings_poll_variables();
    pending_settings_apply();
    finalizers_start_cycle_if_due();
    finalizers_run_or_notify();
}

/* The cycle of a failed allocation may have found finalizable garbage, which the next cycle frees
 * once its finalizers have run. */
static bool should_retry(unsigned *retry_count) {
    return (*retry_count)++ < MAX_RETRY_COUNT && finalizers_run_or_notify();
}

static void *report_out_of_memory(size_t size) {
    settings_warn("GC Warning: Out of memory for a block of %lu bytes\n", size);
    return GC_oom_fn(size);
}

/* libgc's lock does nothing in a program with one thread, and Crystal's callback may allocate under
 * it. dusk adds the extra byte of a conservative object itself. */
static void *try_allocate_slot(enum span_kind kind, size_t bytes) {
    if (UNLIKELY(libgc_holds_lock()) && bytes <= MAX_SMALL_BYTES)
        return finish_allocation(client_allocate_locked(kind, bytes));
    allocate_prepare();
    void *block = explicit_free_reuse(kind, bytes);
    for (unsigned retry_count = 0; !block;) {
        block =
            kind == KIND_CONSERVATIVE ? dusk_try_gc_malloc(bytes - 1) : new_allocate_atomic(bytes);
        if (!block && !should_retry(&retry_count))
            break;
    }
    return finish_allocation(block);
}

static NOINLINE void *allocate_slow(enum span_kind kind, size_t size) {
    size_t bytes = allocate_pad_size(size);
    void *block = bytes <= MAX_SMALL_BYTES && AO_load(&libgc_max_inline_size)
                      ? explicit_free_reuse(kind, bytes)
                      : nullptr;
    return block ?: try_allocate_slot(kind, bytes) ?: report_out_of_memory(size);
}

/* For 1 to DUSK_MAX_INLINE_SIZE bytes. */
DUSK_INLINE bool pop_slot(enum span_kind kind, size_t bytes, void **block) {
    return kind == KIND_CONSERVATIVE
               ? dusk_allocate_conservative_(bytes, block)
               : dusk_allocate_sized_(dusk_get_mutator_(), SPAN_CLASS_ATOMIC, bytes, block);
}

/* In a fragmented span a buffer holds only a few blocks, so this path does not check for ready
 * finalizers. */
static NOINLINE void *allocate_from_next_buffer(enum span_kind kind, size_t size, size_t bytes) {
    void *block = explicit_free_reuse(kind, bytes);
    if (block)
        return block;
    if (!libgc_holds_lock() && new_try_advance_buffer(span_class_from_size(kind, bytes)) &&
        pop_slot(kind, bytes, &block))
        return block;
    return allocate_slow(kind, size);
}

DUSK_INLINE void *allocate(enum span_kind kind, size_t size) {
    if (UNLIKELY(size - 1 >= AO_load(&libgc_max_inline_size)))
        return allocate_slow(kind, size);
    if (size - 1 >= DUSK_MAX_INLINE_SIZE - 1)
        __builtin_unreachable();
    size_t bytes = size + (GC_all_interior_pointers != 0);
    void *block = nullptr;
    return LIKELY(pop_slot(kind, bytes, &block)) ? block
                                                 : allocate_from_next_buffer(kind, size, bytes);
}

GC_CALL(void *, GC_malloc, size_t size) {
    return allocate(KIND_CONSERVATIVE, size);
}

GC_CALL(void *, GC_malloc_atomic, size_t size) {
    return allocate(KIND_ATOMIC, size);
}

GC_ALIAS(GC_malloc_ignore_off_page, GC_malloc);
GC_ALIAS(GC_malloc_stubborn, GC_malloc);
GC_ALIAS(GC_malloc_atomic_ignore_off_page, GC_malloc_atomic);

/* For a value above 1. */
static size_t round_up_to_power_of_two(size_t value) {
    return (size_t)1 << (64 - __builtin_clzl(value - 1));
}

/* Spans are aligned to PAGE_BYTES, so up to that alignment a slot whose size is a power of two is
 * aligned. For a greater one, the result points into a larger block. */
GC_CALL(void *, GC_memalign, size_t alignment, size_t size) {
    if (alignment <= MIN_SLOT_BYTES)
        return GC_malloc(size);
    if ((alignment | size) >> ADDRESS_BITS)
        return report_out_of_memory(size);
    alignment = round_up_to_power_of_two(alignment);
    size_t bytes = max_size(allocate_pad_size(size), alignment);
    if (alignment > PAGE_BYTES)
        bytes = max_size(bytes + alignment, MAX_SMALL_BYTES + 1);
    else if (bytes <= MAX_SMALL_BYTES)
        bytes = round_up_to_power_of_two(bytes);
    void *block = try_allocate_slot(KIND_CONSERVATIVE, bytes);
    return block ? (void *)align_up((uintptr_t)block, alignment) : report_out_of_memory(size);
}

GC_CALL(int, GC_posix_memalign, void **result, size_t alignment, size_t size) {
    if (alignment < WORD_SIZE || alignment & (alignment - 1))
        return EINVAL;
    void *block = GC_memalign(alignment, size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

void *allocate_block(enum span_kind kind, size_t size) {
    return kind == KIND_CONSERVATIVE ? GC_malloc(size) : GC_malloc_atomic(size);
}

/* Nothing traces a list of atomic blocks until the client has it, hence the critical section. */
void allocate_list(enum span_kind kind, size_t bytes, void **list) {
    void **last = try_allocate_slot(kind, max_size(bytes, 1));
    void *first = last;
    struct dusk_mutator *self = dusk_get_mutator_();
    dusk_enter_critical_section_(self);
    if (last && bytes - 1 < DUSK_MAX_INLINE_SIZE && !must_see_every_block()) {
        size_t step = align_up(bytes, MIN_SLOT_BYTES);
        volatile struct dusk_allocation_buffer *buffer =
            &self->runs[span_class_from_size(kind, bytes)];
        for (uintptr_t next = buffer->cursor, limit = buffer->limit; next < limit; next += step)
            last = *last = (void *)next;
        buffer->cursor = buffer->limit;
    }
    if (last)
        *last = nullptr;
    *list = first;
    dusk_leave_critical_section_(self);
}

GC_CALL(void *, GC_malloc_many, size_t size) {
    void *list = nullptr;
    allocate_list(KIND_CONSERVATIVE, allocate_pad_size(size), &list);
    return list;
}

void *allocate_pin(void *block, size_t size) {
    if (!client_find_slot(block).span) /* also a result of GC_oom_fn from another allocator */
        return block;
    return uncollectable_add(block) ? block : report_out_of_memory(size);
}

void *allocate_uncollectable(enum span_kind kind, size_t size) {
    return allocate_pin(allocate_block(kind, size), size);
}

GC_CALL(void *, GC_malloc_uncollectable, size_t size) {
    return allocate_uncollectable(KIND_CONSERVATIVE, size);
}

GC_CALL(void *, GC_malloc_atomic_uncollectable, size_t size) {
    return allocate_uncollectable(KIND_ATOMIC, size);
}

static void disable_concurrent_marking(void) {
    dusk_disable_collection();
    dusk_set_option("collector", "stw");
    dusk_set_option("generational", "0");
    dusk_enable_collection();
}

void *allocate_described(struct dusk_type *type, size_t size, uintptr_t description) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    allocate_prepare();
    pthread_once(&once, disable_concurrent_marking);
    size_t padded_size = size < PTRDIFF_MAX ? align_up(size, WORD_SIZE) : size;
    void *object = nullptr;
    for (unsigned retry_count = 0; !(object = dusk_try_new_counted(type, padded_size));)
        if (!should_retry(&retry_count))
            return report_out_of_memory(size);
    *described_get_description(client_find_slot(object)) = description;
    return finish_allocation(object);
}

char *allocate_copy_text(char *copy, const char *text, size_t length) {
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    else
        errno = ENOMEM;
    return copy;
}

GC_CALL(char *, GC_strndup, const char *text, size_t max_length) {
    size_t length = strnlen(text, max_length);
    return allocate_copy_text(GC_malloc_atomic(length + 1), text, length);
}

GC_CALL(char *, GC_strdup, const char *text) {
    return text ? GC_strndup(text, PTRDIFF_MAX) : nullptr;
}

GC_CALL(void, GC_abort_on_oom, void) {
    print_warning("out of memory for a collected object");
    exit(1);
}
