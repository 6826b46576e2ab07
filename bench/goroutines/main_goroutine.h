/* In Go a workload starts on a goroutine. These do too. */
#pragma once

#include "bench/workload.h"

struct main_goroutine {
    uint64_t (*run)(struct job *job);
    struct job *job;
    uint64_t checksum;
    dusk_waitgroup ended;
};

static inline void run_main_goroutine(void *argument) {
    struct main_goroutine *self = argument;
    self->checksum = self->run(self->job);
    dusk_waitgroup_done(&self->ended);
}

#define GOROUTINE_WORKLOAD(name, function)                           \
    static uint64_t function##_from_thread(struct job *job) {        \
        struct main_goroutine first = {.run = function, .job = job}; \
        dusk_waitgroup_add(&first.ended, 1);                         \
        dusk_go(run_main_goroutine, &first);                         \
        dusk_waitgroup_wait(&first.ended);                           \
        return first.checksum;                                       \
    }                                                                \
    WORKLOAD(name, function##_from_thread)
