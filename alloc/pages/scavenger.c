#include "alloc/pages/scavenger.h"

#include "alloc/pages/mheap.h"
#include "base/os.h"
#include "base/trace/trace.h"

constexpr size_t BASE_RETENTION_BYTES = 4 * MIB;
constexpr size_t SINGLE_THREAD_BUDGET_BYTES = 48 * MIB;
constexpr size_t MIN_RELEASE_BYTES = 2 * MIB;
constexpr uint64_t DECAY_PERIOD_NS = SECOND;

static struct lock lock;
static uint64_t next_decay_ns;        /* under the lock */
static AO_t expected_collected_bytes; /* atomic */

AO_t scavenger_has_thread;

/* Bytes that madvise did not release, as under mlock. They are not retried until this has decayed.
 * Written under the lock. */
static AO_t unreleasable_bytes;

static size_t compute_excess_bytes(void) {
    size_t manual_bytes = mheap_get_manual_bytes();
    size_t peak = AO_load(&mheap_counts.peak_bytes);
    /* The budget may keep the heap at its peak, but fragmentation must not raise it much higher. */
    size_t budget_bytes =
        min_size(AO_load(&mheap_counts.retention_budget_bytes) + manual_bytes / 8,
                 saturating_sub(peak + peak / 8, AO_load(&mheap_counts.in_use_bytes)));
    if (!AO_load(&scavenger_has_thread))
        budget_bytes = min_size(budget_bytes, SINGLE_THREAD_BUDGET_BYTES + manual_bytes);
    size_t retention_limit_bytes =
        BASE_RETENTION_BYTES + budget_bytes +
        saturating_sub(AO_load(&expected_collected_bytes), AO_load(&mheap_counts.collected_bytes));
    return saturating_sub(AO_load(&mheap_counts.retained_bytes),
                          min_size(retention_limit_bytes, mheap_get_headroom_bytes()) +
                              AO_load(&unreleasable_bytes));
}

static void decay_budget(uint64_t now_ns) {
    uint64_t halving_count =
        next_decay_ns ? min_size((now_ns - next_decay_ns) / DECAY_PERIOD_NS + 1, 62) : 0;
    next_decay_ns = now_ns + DECAY_PERIOD_NS;
    if (!halving_count)
        return;
    AO_store(&unreleasable_bytes, unreleasable_bytes >> halving_count);
    lock_acquire(&mheap_lock, RANK_MHEAP);
    struct mheap_counts *counts = &mheap_counts;
    /* The budget is unused to the extent that pages stayed free, or were never retained. */
    size_t used_bytes = min_size(counts->retention_budget_bytes,
                                 counts->max_retained_bytes - counts->min_retained_bytes);
    AO_store(&counts->retention_budget_bytes,
             used_bytes + ((counts->retention_budget_bytes - used_bytes) >> halving_count >> 1));
    AO_store(&counts->recently_released_bytes, counts->recently_released_bytes >> halving_count);
    counts->min_retained_bytes = counts->max_retained_bytes = counts->retained_bytes;
    lock_release(&mheap_lock, RANK_MHEAP);
}

static void lower_budget(size_t size) {
    lock_acquire(&mheap_lock, RANK_MHEAP);
    AO_store(&mheap_counts.retention_budget_bytes,
             saturating_sub(mheap_counts.retention_budget_bytes, size));
    lock_release(&mheap_lock, RANK_MHEAP);
}

size_t scavenger_release_excess(size_t max_bytes) {
    size_t released = 0;
    lock_enter_rank(RANK_SCAVENGER);
    if (lock_try_unranked(&lock)) {
        uint64_t now_ns = os_now_coarse_ns();
        if (now_ns >= next_decay_ns)
            decay_budget(now_ns);
        size_t target_bytes = align_down(min_size(compute_excess_bytes(), max_bytes), PAGE_BYTES);
        if (target_bytes) {
            released = mheap_release(target_bytes);
            AO_store(&unreleasable_bytes,
                     unreleasable_bytes +
                         min_size(saturating_sub(target_bytes, released), compute_excess_bytes()));
            /* A release far beyond the budget indicates the end of a phase, so it lowers the budget
             * too. */
            lower_budget(released / 4);
        }
        lock_release_unranked(&lock);
    }
    lock_leave_rank(RANK_SCAVENGER);
    return released;
}

void scavenger_trace_pages(void) {
    static AO_t traced_bytes;
    if (!trace_is_enabled())
        return;
    size_t previous_bytes = AO_load(&traced_bytes);
    size_t in_use_bytes = AO_load(&mheap_counts.in_use_bytes);
    if (saturating_sub(in_use_bytes, previous_bytes) +
                saturating_sub(previous_bytes, in_use_bytes) >
            min_size(previous_bytes / 4, 256 * KIB) + previous_bytes / 32 &&
        AO_compare_and_swap(&traced_bytes, previous_bytes, in_use_bytes))
        trace_emit_counter(TRACK_PAGES, os_now_ns(), in_use_bytes);
}

void scavenger_after_change(void) {
    scavenger_trace_pages();
    if (compute_excess_bytes() >= MIN_RELEASE_BYTES)
        scavenger_release_excess(SIZE_MAX);
}

bool scavenger_has_budget(void) {
    return AO_load(&mheap_counts.retention_budget_bytes) > MIN_RELEASE_BYTES;
}

void scavenger_expect_collected(size_t size) {
    AO_store(&expected_collected_bytes, min_size(size, PTRDIFF_MAX / 2));
}

size_t scavenger_release_all_but(size_t pad_bytes) {
    lock_acquire(&lock, RANK_SCAVENGER);
    size_t released =
        mheap_release(saturating_sub(AO_load(&mheap_counts.retained_bytes), pad_bytes));
    lower_budget(SIZE_MAX);
    lock_release(&lock, RANK_SCAVENGER);
    return released;
}

void scavenger_handle_fork(enum fork_step step) {
    fork_hold_lock(&lock, step);
}
