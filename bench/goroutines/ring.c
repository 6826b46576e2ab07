/* A token circulates through a ring of unbuffered channels. pingpong is a ring of two. */
#include "bench/goroutines/main_goroutine.h"

struct link {
    dusk_chan *in, *out;
};

static void relay(void *argument) {
    const struct link *link = argument;
    for (uint64_t token; dusk_chan_recv(link->in, &token);) {
        token++;
        dusk_chan_send(link->out, &token);
    }
    dusk_chan_close(link->out);
}

static uint64_t circulate_token(size_t size, size_t iteration_count) {
    dusk_chan *first = dusk_chan_new(sizeof(uint64_t), 0);
    struct link link = {nullptr, first};
    for (size_t i = 1; i < size; i++) {
        link = (struct link){link.out, dusk_chan_new(sizeof(uint64_t), 0)};
        dusk_go_copy(relay, &link);
    }
    uint64_t token = 0;
    for (size_t iteration = 0; iteration < iteration_count; iteration++) {
        dusk_chan_send(first, &token);
        dusk_chan_recv(link.out, &token);
    }
    dusk_chan_close(first);
    dusk_chan_recv(link.out, nullptr);
    return token;
}

static uint64_t ping_pong(struct job *job) {
    return circulate_token(2, job_count_steps(job, 4000000));
}
GOROUTINE_WORKLOAD("pingpong", ping_pong);

static uint64_t ring(struct job *job) {
    return circulate_token(1000, job_count_steps(job, 8000));
}
GOROUTINE_WORKLOAD("ring", ring);
