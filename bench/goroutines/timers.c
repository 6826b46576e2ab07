/* The life cycle of a timeout. In each round 100,000 timers are set to a distant deadline and
 * reset once. Then half are stopped, and half are reset to expire within a millisecond. */
#include "bench/goroutines/main_goroutine.h"

constexpr int ROUND_COUNT = 10;

static void expire(void *group) {
    dusk_waitgroup_done(group);
}

static int64_t pick_long_delay(struct job *job) {
    return 600 * DUSK_SECOND + (int64_t)job_random(job, DUSK_SECOND);
}

static uint64_t timers(struct job *job) {
    size_t count = job_count_steps(job, 100000);
    dusk_timer **handles = checked_malloc(count * sizeof(dusk_timer *));
    dusk_waitgroup group = {0};
    uint64_t pending = 0;
    for (int round = 0; round < ROUND_COUNT; round++) {
        for (size_t i = 0; i < count; i++)
            handles[i] =
                check_allocation(dusk_timer_create_call(pick_long_delay(job), expire, &group));
        for (size_t i = 0; i < count; i++)
            pending += dusk_timer_reset(handles[i], pick_long_delay(job));
        dusk_waitgroup_add(&group, (int)(count / 2));
        for (size_t i = 0; i < count; i++)
            pending +=
                i % 2 ? dusk_timer_reset(handles[i], (int64_t)job_random(job, DUSK_MILLISECOND))
                      : dusk_timer_stop(handles[i]);
        dusk_waitgroup_wait(&group);
        for (size_t i = 0; i < count; i++)
            dusk_timer_destroy(handles[i]);
    }
    free(handles);
    return pending;
}
GOROUTINE_WORKLOAD("timers", timers);
