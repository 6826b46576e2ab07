/* The service's requests, for measuring the pacer. The work is proportional to the live heap, so
 * that a run has several cycles at any size. The harness reads gctrace from the forced cycle on. */
#include <inttypes.h>

#include "bench/clock.h"
#include "bench/gc/sessions.h"

constexpr int REQUEST_BYTES = (SESSION_ITEMS + REPLY_ITEMS) * ITEM_BYTES;
constexpr int SLOW_INTERVAL_NS = 100000; /* between requests, over all threads */
constexpr int REQUESTS_PER_LOG = 64;

/* In each phase the threads allocate heap_multiple times the live heap, plus extra_bytes. */
struct phases {
    unsigned count;
    size_t heap_multiple;
    size_t extra_bytes;
    uint64_t even_interval_ns; /* odd phases run at the maximum rate */
};

/* A gctrace line holds two pauses, but a dusk cycle may have more. Without should_print, the
 * pauses so far are skipped. */
static void log_pauses(bool should_print) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t logged;
    struct dusk_gc_stats stats;
    pthread_mutex_lock(&lock);
    dusk_read_gc_stats(&stats);
    if (should_print && stats.pauses - logged > DUSK_RECENT_PAUSES)
        workload_fail("more than DUSK_RECENT_PAUSES pauses occurred between two log_pauses calls");
    for (; should_print && logged < stats.pauses; logged++)
        fprintf(stderr, "pause %" PRIu64 "\n", stats.recent_pause_ns[logged % DUSK_RECENT_PAUSES]);
    logged = stats.pauses;
    pthread_mutex_unlock(&lock);
}

static uint64_t run_phases(struct job *job, struct phases phases) {
    size_t count = sessions_count(job);
    struct item *const *sessions = sessions_new(job, count);
    size_t requests = job_count_steps(
        job, (phases.heap_multiple * job->live_bytes + phases.extra_bytes) / REQUEST_BYTES);
    if (workload_wait_for_barrier()) {
        dusk_collect();
        workload_reset_cycle_count();
        log_pauses(false);
    }
    uint64_t checksum = 0;
    for (unsigned phase = 0; phase < phases.count; phase++) {
        workload_wait_for_barrier();
        uint64_t interval_ns = phase % 2 ? 0 : phases.even_interval_ns * job->threads;
        uint64_t due_ns = clock_now_ns();
        for (size_t request = 0; request < requests; request++) {
            for (due_ns += interval_ns; interval_ns && clock_now_ns() < due_ns;)
                continue;
            checksum =
                mix_checksum(checksum, sessions_serve_request(job, sessions, count, request));
            if (request % REQUESTS_PER_LOG == 0)
                log_pauses(true);
        }
    }
    workload_wait_for_barrier(); /* every thread's sessions stay live to the end */
    log_pauses(true);
    return items_read(sessions[0], checksum);
}

static uint64_t steady(struct job *job) {
    return run_phases(
        job, (struct phases){.count = 1, .heap_multiple = 8, .extra_bytes = (size_t)2 << 30});
}
WORKLOAD("steady", steady);

static uint64_t step(struct job *job) {
    return run_phases(job, (struct phases){6, 2, 16 << 20, SLOW_INTERVAL_NS});
}
WORKLOAD("step", step);
