#include "gc/incremental.h"

#include "base/os.h"
#include "gc/barrier/dirty_pages.h"
#include "gc/mark/mark.h"
#include "gc/mark/rescan.h"
#include "gc/policy.h"
#include "gc/roots/snapshot.h"
#include "gc/workers.h"

static constexpr uint64_t BASE_BUDGET_NS = 100 * MICROSECOND;

/* Markers skip words outside the heap's bounds, so the bounds must include future spans. */
static constexpr size_t BOUNDS_MARGIN_PAGES = 4096 * MIB / PAGE_BYTES;

static constexpr unsigned MAX_REMARK_COUNT = 8;
static constexpr unsigned MAX_PRECLEAN_COUNT = 8; /* between two pauses */

/* The budget for marking from the roots, as a multiple of the time that copying them took. */
static constexpr unsigned ROOT_MARKING_FACTOR = 2;

/* Under the world lock. */
static struct incremental_state {
    bool tracks_writes;
    unsigned remark_count;
    unsigned preclean_count; /* since the last pause */
    uint64_t last_preclean_ns;

    bool has_drained;
    struct mark_totals totals_at_first_drain;
    struct mark_totals totals_at_last_pass; /* as the last precleaning pass or remark began */
} state;

static void widen_heap_bounds(void) {
    gc_span_get_bounds(&phase.first_page, &phase.end_page);
    phase.first_page = max_size(saturating_sub(phase.first_page, BOUNDS_MARGIN_PAGES), 1);
    phase.end_page += BOUNDS_MARGIN_PAGES;
}

static bool is_heap_within_bounds(void) {
    size_t first_page = 0;
    size_t end_page = 0;
    gc_span_get_bounds(&first_page, &end_page);
    return first_page >= phase.first_page && end_page <= phase.end_page;
}

void incremental_begin(bool tracks_writes) {
    state = (struct incremental_state){.tracks_writes = tracks_writes};
    widen_heap_bounds();
}

void incremental_queue_initial_pass(void) {
    if (state.tracks_writes)
        dirty_pages_queue_first_pass();
}

static uint64_t get_marking_ns(const struct mark_totals *totals) {
    return totals->assist_time_ns + totals->background_time_ns;
}

/* Outside a pause, calling the trace functions again finds most new objects, and measures how long
 * it will take in the pause. */
static void queue_rescan(bool queries_kernel) {
    dirty_pages_queue_pass(queries_kernel);
    rescan_queue_traced_objects();
}

/* last_preclean_ns excludes the kernel's time, which does not shrink with fewer dirty pages. */
bool incremental_try_preclean(void) {
    struct mark_totals totals = mark_queue_get_totals();
    if (!state.has_drained)
        state.totals_at_first_drain = totals;
    state.has_drained = true;
    if (state.preclean_count && totals.work == state.totals_at_last_pass.work)
        return false; /* an earlier call returned false, and its pause is still due */
    uint64_t previous_ns = state.preclean_count > 1 ? state.last_preclean_ns : UINT64_MAX;
    if (state.preclean_count)
        state.last_preclean_ns =
            saturating_sub(get_marking_ns(&totals) - get_marking_ns(&state.totals_at_last_pass),
                           dirty_pages_get_kernel_time_ns());
    state.totals_at_last_pass = totals;
    bool has_converged = state.preclean_count && (state.last_preclean_ns < BASE_BUDGET_NS / 2 ||
                                                  state.last_preclean_ns > previous_ns / 4 * 3);
    if (!(state.tracks_writes || layout_any_is_traced()) || has_converged ||
        state.preclean_count == MAX_PRECLEAN_COUNT)
        return false;
    state.preclean_count++;
    queue_rescan(state.tracks_writes);
    return true;
}

/* Once precleaning has converged, a pause that is shorter than one pass cannot succeed. Nor can one
 * with no time to mark from its roots, and the next pause would have to copy them all again. */
uint64_t incremental_begin_remark(void) {
    uint64_t budget_ns =
        BASE_BUDGET_NS + (dirty_pages_get_kernel_time_ns() + state.last_preclean_ns) / 2 * 3;
    /* Precleaning may have skipped pointers to spans outside the bounds. The barrier has not. */
    bool is_precleaning_valid = is_heap_within_bounds();
    if (!is_precleaning_valid) {
        mark_drain_until(OS_NO_TIMEOUT);
        widen_heap_bounds();
    }
    state.preclean_count = 0;
    uint64_t start_ns = os_now_ns();
    root_snapshot_take();
    budget_ns += ROOT_MARKING_FACTOR * (os_now_ns() - start_ns);
    queue_rescan(state.tracks_writes && is_precleaning_valid);
    budget_ns = ++state.remark_count < MAX_REMARK_COUNT ? budget_ns << (state.remark_count - 1) / 2
                                                        : OS_NO_TIMEOUT;
    if (budget_ns > 2 * BASE_BUDGET_NS)
        workers_wake(WAKE_ALL);
    return budget_ns == OS_NO_TIMEOUT ? OS_NO_TIMEOUT : os_now_ns() + budget_ns;
}

size_t incremental_end(const struct mark_totals *totals) {
    if (state.tracks_writes && !phase.is_minor)
        policy_observe_tracked_cycle(state.totals_at_first_drain.work,
                                     totals->work - state.totals_at_last_pass.work);
    return totals->bytes - state.totals_at_first_drain.bytes;
}
