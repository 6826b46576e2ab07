/* The public calls that inspect the heap: <dusk/inspect.h>, and part of <dusk/stats.h>. */
#include <dusk/control.h>
#include <dusk/inspect.h>
#include <dusk/new.h>
#include <dusk/stats.h>

#include "alloc/malloc/heap.h"
#include "gc/collector.h"
#include "gc/cycle.h"
#include "gc/debug/check.h"
#include "gc/heap/mutator.h"
#include "gc/heap/sweep.h"
#include "gc/statistics.h"
#include "gc/threads/pause.h"
#include "gc/threads/stop_the_world.h"

static struct slot find_allocated_slot(const void *pointer) {
    struct slot slot = slot_lookup(pointer_strip_tag((uintptr_t)pointer));
    return slot_get_mark(slot) == MARK_FREE ? (struct slot){nullptr, 0} : slot;
}

void *dusk_base_of(const void *pointer) {
    struct slot slot = find_allocated_slot(pointer);
    return slot.span ? (void *)slot_get_address(slot) : nullptr;
}

/* Excludes the byte that keeps a pointer just past the end inside the slot. */
static size_t get_usable_size(struct slot slot) {
    const struct gc_span *span = slot.span;
    return span->slot_size - (!span->reciprocal || span->kind == KIND_CONSERVATIVE);
}

size_t dusk_size_of(const void *pointer) {
    struct slot slot = find_allocated_slot(pointer);
    return slot.span ? get_usable_size(slot) : 0;
}

size_t dusk_rounded_size(size_t size) {
    if (size > MAX_SMALL_BYTES)
        return size | (WORD_SIZE - 1);
    return size < DUSK_TINY_BLOCK_SIZE ? size
                                       : size_class_get_size(span_class_get_size_class(size));
}

static uintptr_t finish_sweep(uintptr_t, uintptr_t) {
    for (unsigned backoff_count = 0; sweep_count_remaining();)
        cycle_advance(&backoff_count);
    return 0;
}

struct walk {
    bool (*visit)(const struct dusk_object *object, void *argument);
    void *argument;
};

static bool walk_span(struct gc_span *span, void *argument) {
    const struct walk *walk = argument;
    for (struct slot slot = {span, 0}; slot.index < span->slot_count; slot.index++)
        if (slot_get_mark(slot) == phase.old &&
            !walk->visit(&(struct dusk_object){(void *)slot_get_address(slot),
                                               get_usable_size(slot), slot_get_type_name(slot)},
                         walk->argument))
            return false;
    return true;
}

/* With no cycle and no sweep, no span is destroyed and no old mark changes. */
void dusk_walk_heap(bool (*visit)(const struct dusk_object *object, void *argument),
                    void *argument) {
    dusk_collect();
    dusk_disable_collection();
    thread_enter_collector(0, 0, finish_sweep);
    gc_span_for_each(walk_span, &(struct walk){visit, argument});
    dusk_enable_collection();
}

static bool check_heap_if_idle(uintptr_t) {
    if (phase_is_marking() || sweep_count_remaining() || !world_can_stop(STOP_ALL))
        return false;
    bool is_stopped = world_stop(STOP_ALL);
    if (is_stopped)
        check_stopped_heap();
    world_resume();
    return is_stopped;
}

static uintptr_t check_heap(uintptr_t, uintptr_t) {
    mutator_get_current();
    for (unsigned backoff_count = 0; !pause_with_locks(false, check_heap_if_idle, 0) &&
                                     !pause_has_timed_out(backoff_count) &&
                                     policy_allows_termination();)
        cycle_advance(&backoff_count);
    return 0;
}

void dusk_check_heap(void) {
    thread_enter_collector(0, 0, check_heap);
}

void dusk_read_gc_stats_sized(struct dusk_gc_stats *result, size_t size) {
    collector_start();
    thread_register(ROLE_REGISTERED);
    lock_acquire_unranked(&world_lock);
    stats_copy_out(result, size, statistics_get_current(), sizeof *result);
    lock_release_unranked(&world_lock);
}
