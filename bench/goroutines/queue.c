/* Producers and consumers. They share one buffered channel, or one consumer selects among a channel
 * for each producer. */
#include "bench/goroutines/main_goroutine.h"

constexpr int PAIR_COUNT = 50;
constexpr int SOURCE_COUNT = 4;
constexpr int CAPACITY = 128;

struct worker {
    dusk_chan *items, *sums;
    uint64_t count;
};

static void produce(void *argument) {
    const struct worker *worker = argument;
    for (uint64_t item = 0; item < worker->count; item++)
        dusk_chan_send(worker->items, &item);
}

static void consume(void *argument) {
    const struct worker *worker = argument;
    uint64_t sum = 0;
    for (uint64_t i = 0, item = 0; i < worker->count; i++, sum += item)
        dusk_chan_recv(worker->items, &item);
    dusk_chan_send(worker->sums, &sum);
}

static uint64_t queue(struct job *job) {
    struct worker worker = {dusk_chan_new(sizeof(uint64_t), CAPACITY),
                            dusk_chan_new(sizeof(uint64_t), 0), job_count_steps(job, 300000)};
    for (int i = 0; i < PAIR_COUNT; i++) {
        dusk_go_copy(produce, &worker);
        dusk_go_copy(consume, &worker);
    }
    uint64_t checksum = 0;
    for (uint64_t i = 0, sum = 0; i < PAIR_COUNT; i++, checksum += sum)
        dusk_chan_recv(worker.sums, &sum);
    return checksum;
}
GOROUTINE_WORKLOAD("queue", queue);

static uint64_t fan_in(struct job *job) {
    uint64_t count = job_count_steps(job, 1500000);
    dusk_chan *sources[SOURCE_COUNT];
    for (int i = 0; i < SOURCE_COUNT; i++) {
        sources[i] = dusk_chan_new(sizeof(uint64_t), CAPACITY);
        dusk_go_copy(produce, &(struct worker){sources[i], nullptr, count});
    }
    uint64_t checksum = 0;
    for (uint64_t i = 0, item = 0; i < count * SOURCE_COUNT; i++) {
        dusk_case cases[] = {DUSK_RECV(sources[0], &item), DUSK_RECV(sources[1], &item),
                             DUSK_RECV(sources[2], &item), DUSK_RECV(sources[3], &item)};
        uint64_t weight = (uint64_t)dusk_select(cases, SOURCE_COUNT) + 1;
        checksum += item * weight;
    }
    return checksum;
}
GOROUTINE_WORKLOAD("select", fan_in);
