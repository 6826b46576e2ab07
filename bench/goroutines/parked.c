/* The longest pause of each of several cycles, with goroutines parked on a channel. */
#include "bench/workload.h"

constexpr int CYCLE_COUNT = 9;

static uint64_t measure_max_pause(void) {
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    uint64_t max_pause_ns = 0;
    uint64_t pause = stats.pauses;
    dusk_collect();
    for (dusk_read_gc_stats(&stats); pause < stats.pauses; pause++)
        if (stats.recent_pause_ns[pause % DUSK_RECENT_PAUSES] > max_pause_ns)
            max_pause_ns = stats.recent_pause_ns[pause % DUSK_RECENT_PAUSES];
    return max_pause_ns;
}

static int compare_pauses(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static uint64_t measure_cycles(const struct job *job, size_t count, bool is_private) {
    if (job->thread)
        return 0;
    count = implementation_park((size_t)((double)count * job->scale) + 1, is_private);
    uint64_t pauses[CYCLE_COUNT];
    for (size_t i = 0; i < CYCLE_COUNT; i++)
        pauses[i] = measure_max_pause();
    qsort(pauses, CYCLE_COUNT, sizeof *pauses, compare_pauses);
    printf("p50 %lu\nmax %lu\n", pauses[CYCLE_COUNT / 2], pauses[CYCLE_COUNT - 1]);
    return count;
}

static uint64_t one(struct job *job) {
    return measure_cycles(job, 0, false);
}
WORKLOAD("one", one);

static uint64_t million(struct job *job) {
    return measure_cycles(job, 1000000, false);
}
WORKLOAD("million", million);

static uint64_t million_private(struct job *job) {
    return measure_cycles(job, 1000000, true);
}
WORKLOAD("private", million_private);
