/* Policy: whether cycles may run, which threads may take pauses, and how a cycle marks. */
#pragma once

#include "base/atomic.h"

enum marking_mode : uint8_t {
    MARKING_HYBRID,    /* from a snapshot, with the deletion and insertion barriers */
    MARKING_DELETION,  /* from a snapshot, with the deletion barrier alone */
    MARKING_INSERTION, /* by incremental update, with the insertion barrier alone */
    MARKING_TRACKED,   /* the same, and the kernel reports the pages that are written */
    MARKING_STOPPED,   /* with the world stopped */
};

struct gc_policy {
    /* No cycle begins while it is nonzero. Atomic: see dusk_disable_collection. */
    AO_t disable_count;

    /* dusk_disable_collection has timed out on the cycle that is marking, which therefore must not
     * end while disable_count is nonzero. Written under the world lock. */
    AO_t is_cycle_suspended;

    /* Pauses begin only inside the program's calls to the collector, so workers take none. Set
     * once, under the world lock. */
    AO_t has_synchronous_pauses;

    /* A libgc client's disable count, or nullptr. While it is nonzero no cycle begins or ends. The
     * pointer is set once, under the world lock. */
    const volatile int *client_disable_count;

    /* No worker starts unless the `markers` setting asks for one. Atomic. */
    AO_t defers_workers;

    /* The backoff from MARKING_TRACKED to MARKING_STOPPED. Under the world lock. */
    unsigned tracking_backoff_exponent; /* consecutive full cycles that tracking did not help */
    unsigned remaining_stopped_cycles;
    unsigned stress_cycle_count;
};

extern struct gc_policy gc_policy;

static inline bool policy_is_disabled_by_client(void) {
    const volatile int *count = AO_ptr_load(&gc_policy.client_disable_count);
    return count && *count;
}

static inline bool policy_allows_cycles(void) {
    return !AO_load(&gc_policy.disable_count) && !policy_is_disabled_by_client();
}

static inline bool policy_allows_termination(void) {
    return AO_load(&gc_policy.is_cycle_suspended) ? policy_allows_cycles()
                                                  : !policy_is_disabled_by_client();
}

bool policy_allows_worker_pauses(void);

/* In the first pause. */
enum marking_mode policy_choose_marking_mode(void);

/* In the last pause of a full MARKING_TRACKED cycle: the work until marking first drained, and that
 * which was left for the last pause. */
void policy_observe_tracked_cycle(size_t concurrent_work, size_t remark_work);

static inline bool marking_mode_is_incremental(enum marking_mode mode) {
    return mode == MARKING_INSERTION || mode == MARKING_TRACKED;
}
