#include "alloc/malloc/decay.h"

#include <pthread.h>

#include "alloc/malloc/background_thread.h"
#include "alloc/malloc/span_cache.h"
#include "alloc/malloc/stats/report.h"
#include "alloc/malloc/thread_cache.h"
#include "alloc/pages/mheap.h"
#include "alloc/pages/scavenger.h"
#include "base/os.h"
#include "base/os_thread.h"

constexpr uint64_t DECAY_PERIOD_NS = SECOND;
constexpr size_t THREAD_THRESHOLD_BYTES = 16 * MIB;

static struct lock decay_lock;

/* All are atomic. */
static AO_t next_pass_ns;
static AO_t retry_epoch; /* the next attempt after pthread_create failed */
static AO_t was_polled;  /* since the thread last read it */

static void run_pass_if_due(void) {
    uint64_t now_ns = os_now_coarse_ns();
    uint64_t due_ns = AO_load(&next_pass_ns);
    if (now_ns < due_ns || !AO_compare_and_swap(&next_pass_ns, due_ns, now_ns + DECAY_PERIOD_NS) ||
        !due_ns)
        return;
    AO_fetch_and_add1(&mcache_flush_epoch);
    lock_acquire(&decay_lock, RANK_DECAY);
    thread_cache_destroy_idle();
    span_cache_drain_all();
    scavenger_release_excess(SIZE_MAX);
    lock_release(&decay_lock, RANK_DECAY);
}

/* decay_lock is needed because a pass holds spans that are in no cache and not yet in the page
 * heap. */
void decay_trim(size_t pad_bytes) {
    lock_acquire(&decay_lock, RANK_DECAY);
    thread_cache_flush();
    scavenger_release_all_but(pad_bytes);
    lock_release(&decay_lock, RANK_DECAY);
}

static void *run_scavenger_thread(void *unused) {
    pthread_setname_np(pthread_self(), "dusk-scavenger");
    /* decay_poll sets was_polled and then reads scavenger_has_thread, and this does the reverse, so
     * one of them sees the store of the other. */
    do {
        do {
            os_sleep(DECAY_PERIOD_NS + 10 * MILLISECOND);
            run_pass_if_due();
        } while (AO_swap_full(&was_polled, false) || scavenger_has_budget());
        AO_swap_full(&scavenger_has_thread, false);
    } while (AO_load(&was_polled) && AO_compare_and_swap_full(&scavenger_has_thread, false, true));
    return unused;
}

void decay_poll(uintptr_t caller) {
    if (thread_locks.is_forking || thread_locks.held_ranks || os_is_starting_thread)
        return;
    run_pass_if_due();
    stats_report_poll(caller);
    if (!thread_cache_is_multithreaded() ||
        mheap_get_manual_bytes() + AO_load(&mheap_counts.retained_bytes) < THREAD_THRESHOLD_BYTES)
        return;
    if (!AO_load(&was_polled))
        AO_store_full(&was_polled, true);
    if (!AO_load(&scavenger_has_thread) && AO_load(&mcache_flush_epoch) >= AO_load(&retry_epoch) &&
        background_thread_can_start(caller) &&
        AO_compare_and_swap(&scavenger_has_thread, false, true) &&
        !background_thread_start(run_scavenger_thread)) {
        AO_store(&retry_epoch, AO_load(&mcache_flush_epoch) + 1);
        AO_store_release(&scavenger_has_thread, false);
    }
}

void decay_handle_fork(enum fork_step step) {
    if (step == FORK_CHILD)
        scavenger_has_thread = false;
    background_thread_handle_fork(step);
    fork_hold_lock(&decay_lock, step);
}
