/* A cycle's first pause copies the stack of each parked goroutine, and the argument of each new
 * one. Running goroutines are found through their threads. The copy is bound by cache and TLB
 * misses, so with many goroutines the markers take part. Each claims a slab at a time from
 * `parallel_scan.cursor`. A marker increments `helper_count` before it claims, and the pause
 * continues only once the cursor is exhausted and that count is zero. A marker that arrives later
 * finds nothing to claim.
 *
 * A private stack is copied after the pause instead, by a marker or by the worker that is about to
 * run it. Until it runs, only a channel's sender or closer writes to it, and has it copied first.
 * So the deferred copy holds every pointer that a copy in the pause would have held.
 *
 * `scanned_epoch` is the epoch of the last copy. The pause sets it for running goroutines, and a
 * spawn for a new one. It is 0 in a free descriptor. So any other value belongs to a goroutine that
 * has not run since the pause, and the thread that swaps that for SCANNING does the copy. A thread
 * that loses waits, a marker too: the last pause does not stop a thread that has never allocated,
 * so only the marker keeps the cycle from ending before the winner has queued its copy.
 *
 * An incremental cycle reads the roots several times, each in an epoch of its own. There a deferred
 * copy leaves an odd value, which is valid for the cycle until the goroutine runs. Its slab records
 * that in `last_run_epoch`, so a later pause skips slabs whose goroutines all stayed parked. */
#include "runtime/sched/stack/scan.h"

#include <limits.h>

#include "gc/heap/phase.h"
#include "gc/mark/mark_queue.h"
#include "gc/roots/providers.h"
#include "gc/roots/snapshot.h"
#include "gc/roots/stacks.h"
#include "gc/workers.h"
#include "runtime/sched/machine.h"

constexpr unsigned SCANNING = UINT_MAX;

/* Each stack costs a walk of the page tables. One line is prefetched far ahead, so that many
 * walks overlap, and the others once that is done. */
constexpr size_t TLB_PREFETCH_DISTANCE = 24;
constexpr size_t CACHE_PREFETCH_DISTANCE = 6;
constexpr size_t PREFETCH_LINE_COUNT = 8;

/* From this many goroutines, the pause waits up to HELPER_TIMEOUT_NS for markers to wake. */
constexpr size_t PARALLEL_SCAN_THRESHOLD = 16384;
constexpr uint64_t HELPER_TIMEOUT_NS = 200 * MICROSECOND;

unsigned scan_epoch = 2;

/* Written with scan_epoch, in a pause. */
static unsigned previous_epoch;
static unsigned copied_epoch = 2; /* what a deferred copy leaves in `scanned_epoch` */

/* Both are atomic. */
static struct {
    AO_t cursor; /* the next slab */
    AO_t helper_count;
} parallel_scan;

static struct range make_range(const void *start, size_t size) {
    return (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

static inline void visit_goroutine(const struct goroutine *goroutine, range_visitor *visit) {
    uintptr_t stack_pointer = goroutine->stack_pointer;
    if (stack_pointer) {
        struct range used = {stack_pointer, goroutine->stack_range.high};
        visit(used);
        if (UNLIKELY(sanitizer_is_active) && goroutine->stack->sanitizer_state.fake_stack)
            stack_visit_fake_frames(goroutine->stack->sanitizer_state.fake_stack, used, visit);
    } else if (goroutine->status == GOROUTINE_NEW) {
        visit(goroutine->argument_kind == ARGUMENT_INLINE
                  ? make_range(&goroutine->copy, sizeof goroutine->copy)
                  : make_range(&goroutine->argument, WORD_SIZE));
    }
}

static inline void prefetch_stack(const struct goroutine *goroutine) {
    uintptr_t address = align_down(goroutine->stack_pointer, CACHE_LINE_SIZE);
    uintptr_t end = min_size(goroutine->stack_range.high,
                             address + PREFETCH_LINE_COUNT * (size_t)CACHE_LINE_SIZE);
    for (; address && address < end; address += CACHE_LINE_SIZE)
        __builtin_prefetch((const void *)address);
}

static void visit_slab(const struct slab *slab, range_visitor *visit) {
    size_t extent = slab_get_extent(slab);
    for (size_t i = 0; i < extent; i++) {
        if (i + TLB_PREFETCH_DISTANCE < extent)
            __builtin_prefetch(
                (const void *)slab->goroutines[i + TLB_PREFETCH_DISTANCE].stack_pointer);
        if (i + CACHE_PREFETCH_DISTANCE < extent)
            prefetch_stack(&slab->goroutines[i + CACHE_PREFETCH_DISTANCE]);
        visit_goroutine(&slab->goroutines[i], visit);
    }
}

static void visit_unclaimed_slabs(range_visitor *visit) {
    for (const struct slab *slab;
         (slab = (const struct slab *)AO_load_acquire(&parallel_scan.cursor));)
        if (AO_compare_and_swap_full(&parallel_scan.cursor, (AO_t)slab, (AO_t)slab->next))
            visit_slab(slab, visit);
}

static size_t run_helper_task(struct marker *, uintptr_t) {
    AO_fetch_and_add1_full(&parallel_scan.helper_count);
    visit_unclaimed_slabs(root_snapshot_copy_deferred);
    root_snapshot_flush_deferred();
    AO_fetch_and_sub1_full(&parallel_scan.helper_count);
    return 0;
}

/* A marker takes the newest work first, so the helpers must start before any root is queued. */
static void request_helpers(void) {
    size_t count = 0;
    for (const struct slab *slab = goroutine_slabs[false]; slab && count < PARALLEL_SCAN_THRESHOLD;
         slab = slab->next)
        count += AO_load(&slab->used_count);
    size_t requested_count =
        count < PARALLEL_SCAN_THRESHOLD || !spin_is_multicore ? 0 : workers_get_count();
    if (!requested_count)
        return;
    size_t queued_count = 0;
    while (queued_count < requested_count && mark_queue_try_push_task(run_helper_task, 0))
        queued_count++;
    workers_wake(WAKE_ALL);
    for (uint64_t deadline_ns = os_now_ns() + HELPER_TIMEOUT_NS;
         AO_load(&parallel_scan.helper_count) < queued_count && os_now_ns() < deadline_ns;)
        spin_pause(4);
}

static void visit_shared_stacks(range_visitor *visit) {
    AO_store_release(&parallel_scan.cursor, (AO_t)goroutine_slabs[false]);
    request_helpers();
    visit_unclaimed_slabs(visit);
    for (unsigned attempt_count = 0; AO_load_acquire(&parallel_scan.helper_count);)
        spin_back_off(&attempt_count);
}

/* A marker is active until it has queued all that it has copied, so it may defer the flush. */
static void copy_private_stack(struct goroutine *goroutine, bool is_marker) {
    unsigned scanned_epoch = AO_int_load_acquire(&goroutine->scanned_epoch);
    /* In a child process the winner may not exist. */
    bool is_orphan = scanned_epoch == SCANNING && goroutine->status == GOROUTINE_ABANDONED;
    if (is_orphan ||
        (scanned_epoch && scanned_epoch != scan_epoch && scanned_epoch != copied_epoch &&
         scanned_epoch != SCANNING &&
         AO_int_compare_and_swap_full(&goroutine->scanned_epoch, scanned_epoch, SCANNING))) {
        visit_goroutine(goroutine, root_snapshot_copy_deferred);
        if (!is_marker)
            root_snapshot_flush_deferred();
        AO_int_store_release(&goroutine->scanned_epoch, copied_epoch);
    }
    for (unsigned attempt_count = 0; AO_int_load_acquire(&goroutine->scanned_epoch) == SCANNING;)
        spin_back_off(&attempt_count);
}

void scan_private_slow(struct goroutine *goroutine) {
    copy_private_stack(goroutine, false);
    scan_record_running(goroutine);
}

static bool may_need_copying(const struct slab *slab) {
    unsigned last_run_epoch = AO_int_load(&slab->last_run_epoch);
    return !phase_is_remark() || last_run_epoch == previous_epoch || last_run_epoch == scan_epoch;
}

/* Slabs that are added after the pause hold only goroutines that were spawned after it. */
static size_t scan_private_slab(struct marker *, uintptr_t cursor) {
    struct slab *slab = (struct slab *)cursor;
    while (slab->next && !may_need_copying(slab))
        slab = slab->next;
    if (slab->next)
        mark_queue_push_task(scan_private_slab, (uintptr_t)slab->next);
    size_t extent = slab_get_extent(slab);
    for (size_t i = 0; i < extent; i++)
        copy_private_stack(&slab->goroutines[i], true);
    root_snapshot_flush_deferred();
    return extent * PREFETCH_LINE_COUNT;
}

static void snapshot_goroutines(struct root_visitor *root_visitor) {
    previous_epoch = scan_epoch;
    scan_epoch = scan_epoch + 3 == SCANNING ? 2 : scan_epoch + 2;
    if (!phase_is_remark())
        copied_epoch = scan_epoch + phase_is_incremental();
    if (goroutine_slabs[true]) {
        FOR_EACH_MACHINE(machine) {
            if (machine->current && machine->current->is_private)
                scan_record_running(machine->current);
        }
        mark_queue_push_task(scan_private_slab, (uintptr_t)goroutine_slabs[true]);
    }
    visit_shared_stacks(root_visitor->visit_range);
}

static void visit_identified_goroutine(struct goroutine *goroutine, void *argument) {
    struct root_visitor *root_visitor = argument;
    root_visitor->owner_id = goroutine->id;
    visit_goroutine(goroutine, root_visitor->visit_range);
}

static void visit_goroutines(struct root_visitor *root_visitor) {
    goroutine_for_each(visit_identified_goroutine, root_visitor);
}

void scan_register_provider(void) {
    static const struct root_provider goroutine_provider = {ROOT_GOROUTINE, visit_goroutines,
                                                            snapshot_goroutines};

    root_providers_add(&goroutine_provider);
}
