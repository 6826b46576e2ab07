#include "gc/heap/explicit_free.h"

#include <dusk/barrier.h>
#include <string.h>

#include "gc/heap/span_lists.h"

/* A thread lists this many large blocks, of all sizes. */
constexpr size_t MAX_LARGE_COUNT = 4;
constexpr int MAX_INSPECTED_BLOCKS = 16;

/* The search for a large block's span visits at most one span for this many bytes of the block. */
constexpr size_t BYTES_PER_INSPECTED_SPAN = 32;

constexpr size_t REPORT_INTERVAL_BYTES = 64 * KIB;

static struct explicit_free_totals totals; /* atomic */

static inline void count_bytes(AO_t *unreported_bytes, AO_t *total_bytes, size_t size) {
    *unreported_bytes += size;
    if (UNLIKELY(*unreported_bytes >= REPORT_INTERVAL_BYTES)) {
        AO_fetch_and_add(total_bytes, *unreported_bytes);
        *unreported_bytes = 0;
    }
}

struct explicit_free_totals explicit_free_get_totals(void) {
    struct explicit_free_totals own = {};
    if (mutator_is_attached())
        own = mutator_get_current()->unreported_free_totals;
    return (struct explicit_free_totals){AO_load(&totals.freed_bytes) + own.freed_bytes,
                                         AO_load(&totals.reused_bytes) + own.reused_bytes};
}

/* A link is inverted, so that a stale pointer to one block does not retain the rest. */
static inline uintptr_t get_next_block(uintptr_t block) {
    return ~*(const dusk_word *)block;
}

static inline void set_next_block(uintptr_t block, uintptr_t next) {
    *(dusk_word *)block = ~next;
}

/* The caller is in a critical section. Returns nullptr during marking, when a block may be white.
 */
static inline uintptr_t *get_free_list(struct mutator *self, enum span_kind kind, size_t size) {
    struct explicit_free_lists *lists = &self->free_lists;
    if (phase_is_marking())
        return nullptr;
    if (UNLIKELY(!lists->is_valid))
        *lists = (struct explicit_free_lists){.is_valid = true};
    unsigned size_class = size > MAX_SMALL_BYTES ? 0 : span_class_get_size_class(size);
    return &lists->heads[kind == KIND_CONSERVATIVE][size_class];
}

static inline void push_block(struct mutator *self, enum span_kind kind, uintptr_t block,
                              size_t size) {
    if (kind == KIND_CONSERVATIVE)
        memset((void *)block, 0, size);
    dusk_enter_critical_section_(&self->fast);
    uintptr_t *list = get_free_list(self, kind, size);
    if (LIKELY(list)) {
        if (UNLIKELY(*list == block))
            fatal("the collected block %p is freed twice", (void *)block);
        set_next_block(block, *list);
        *list = block;
        self->free_lists.large_count += size > MAX_SMALL_BYTES;
    }
    dusk_leave_critical_section_(&self->fast);
}

/* The world lock keeps marking from beginning, and excludes walks of the heap. A span that is in
 * one of these two lists belongs to no sweeper. */
static bool try_destroy_large(uintptr_t block) {
    if (!lock_try_unranked(&world_lock))
        return false;
    struct gc_span *span = gc_span_lookup(block);
    struct span_lists *lists = span_lists_get(SPAN_CLASS_LARGE);
    size_t max_count = span->size / BYTES_PER_INSPECTED_SPAN;
    lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    bool is_removed = !phase_is_marking() && !AO_ptr_load(&span->samples) &&
                      !AO_ptr_load(&span->finalizers) &&
                      (span_lists_try_remove(lists, LIST_YOUNG, span, max_count) ||
                       span_lists_try_remove(lists, LIST_OLD, span, max_count));
    if (is_removed)
        gc_span_destroy(span);
    lock_release(&thread_self->work_lock, RANK_GC_WORK);
    lock_release_unranked(&world_lock);
    return is_removed;
}

static NOINLINE void release_large(struct mutator *self, enum span_kind kind, uintptr_t block,
                                   size_t size) {
    dusk_enter_critical_section_(&self->fast);
    const uintptr_t *list = get_free_list(self, kind, size);
    bool is_full = list && self->free_lists.large_count >= MAX_LARGE_COUNT;
    for (uintptr_t listed = is_full ? *list : 0, count = 0; listed && count < MAX_INSPECTED_BLOCKS;
         listed = get_next_block(listed), count++)
        if (listed == block)
            fatal("the collected block %p is freed twice", (void *)block);
    dusk_leave_critical_section_(&self->fast);
    if (!is_full || !try_destroy_large(block))
        push_block(self, kind, block, size);
}

bool explicit_free_release(void *object) {
    uintptr_t block = (uintptr_t)object;
    struct slot slot = slot_lookup(block);
    if (UNLIKELY(slot_get_mark(slot) == MARK_FREE || slot_get_address(slot) != block))
        return false;
    enum span_kind kind = slot.span->kind;
    size_t size = slot.span->slot_size;
    if (kind != KIND_CONSERVATIVE && kind != KIND_ATOMIC)
        return false;
    struct mutator *self = mutator_get_current();
    count_bytes(&self->unreported_free_totals.freed_bytes, &totals.freed_bytes, size);
    if (LIKELY(size <= MAX_SMALL_BYTES))
        push_block(self, kind, block, size);
    else
        release_large(self, kind, block, size);
    return true;
}

/* Any block suits a size of SIZE_MAX. */
static bool is_suitable_size(uintptr_t block, size_t size) {
    size_t block_bytes = gc_span_lookup(block)->slot_size;
    return size == SIZE_MAX || (block_bytes >= size && block_bytes - size <= size / 4);
}

static uintptr_t remove_first_fit(uintptr_t *list, size_t size) {
    uintptr_t previous = 0;
    uintptr_t block = *list;
    for (int inspected_count = 1; block && !is_suitable_size(block, size); inspected_count++) {
        previous = block;
        block = inspected_count < MAX_INSPECTED_BLOCKS ? get_next_block(block) : 0;
    }
    if (!block)
        return 0;
    if (previous)
        set_next_block(previous, get_next_block(block));
    else
        *list = get_next_block(block);
    *(dusk_word *)block = 0;
    return block;
}

static uintptr_t pop_large(struct mutator *self, enum span_kind kind, size_t size) {
    dusk_enter_critical_section_(&self->fast);
    uintptr_t *list = get_free_list(self, kind, size);
    uintptr_t block = list ? remove_first_fit(list, size) : 0;
    self->free_lists.large_count -= block != 0;
    dusk_leave_critical_section_(&self->fast);
    return block;
}

/* If no listed block fits, their pages may still serve the request once they have coalesced. */
static NOINLINE void *reuse_large(struct mutator *self, enum span_kind kind, size_t size) {
    uintptr_t block = size < PTRDIFF_MAX ? pop_large(self, kind, size) : 0;
    if (block) {
        count_bytes(&self->unreported_free_totals.reused_bytes, &totals.reused_bytes,
                    gc_span_lookup(block)->slot_size);
        return (void *)block;
    }
    while ((block = pop_large(self, kind, SIZE_MAX))) {
        if (!try_destroy_large(block)) {
            push_block(self, kind, block, gc_span_lookup(block)->slot_size);
            break;
        }
    }
    return nullptr;
}

void *explicit_free_reuse(enum span_kind kind, size_t size) {
    /* A thread that is not attached has freed nothing, and attaching could abort. */
    if (UNLIKELY(!mutator_is_attached()))
        return nullptr;
    struct mutator *self = mutator_get_current();
    if (UNLIKELY(size > MAX_SMALL_BYTES))
        return reuse_large(self, kind, size);
    dusk_enter_critical_section_(&self->fast);
    uintptr_t *list = get_free_list(self, kind, size);
    uintptr_t block = list ? *list : 0;
    if (block) {
        *list = get_next_block(block);
        *(dusk_word *)block = 0;
        count_bytes(&self->unreported_free_totals.reused_bytes, &totals.reused_bytes,
                    size_class_get_size(span_class_get_size_class(size)));
    }
    dusk_leave_critical_section_(&self->fast);
    return (void *)block;
}
