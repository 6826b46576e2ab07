/* Batches of goroutines are started, each fills in one result, and they are waited for. */
#include "bench/goroutines/main_goroutine.h"

constexpr int BATCH = 1000;

struct task {
    dusk_waitgroup *group;
    uint64_t *result;
    uint64_t input;
};

static void square(void *argument) {
    const struct task *task = argument;
    *task->result = task->input * task->input;
    dusk_waitgroup_done(task->group);
}

static uint64_t spawn(struct job *job) {
    uint64_t checksum = 0;
    uint64_t results[BATCH];
    dusk_waitgroup group = {0};
    for (size_t round = job_count_steps(job, 4000); round-- > 0;) {
        dusk_waitgroup_add(&group, BATCH);
        for (size_t i = 0; i < BATCH; i++)
            dusk_go_copy(square, &(struct task){&group, &results[i], round + i});
        dusk_waitgroup_wait(&group);
        for (size_t i = 0; i < BATCH; i++)
            checksum += results[i];
    }
    return checksum;
}
GOROUTINE_WORKLOAD("spawn", spawn);
