/* Many goroutines share a mutex, or a pool of buffers. */
#include "bench/goroutines/main_goroutine.h"

constexpr int GOROUTINE_COUNT = 64;
constexpr int COUNTER_COUNT = 16;
constexpr int BUFFER_SIZE = 1024;

struct shared {
    size_t steps;
    dusk_waitgroup group;
    dusk_pool *pool;
    dusk_mutex mutex;
    uint64_t counters[COUNTER_COUNT];
};

static uint64_t run_goroutines(struct shared *shared, void (*function)(void *)) {
    dusk_waitgroup_add(&shared->group, GOROUTINE_COUNT);
    for (int i = 0; i < GOROUTINE_COUNT; i++)
        dusk_go(function, shared);
    dusk_waitgroup_wait(&shared->group);
    uint64_t checksum = 0;
    for (int i = 0; i < COUNTER_COUNT; i++)
        checksum = mix_checksum(checksum, shared->counters[i]);
    return checksum;
}

static void increment_counters(void *argument) {
    struct shared *shared = argument;
    for (size_t step = shared->steps; step-- > 0;) {
        dusk_mutex_lock(&shared->mutex);
        shared->counters[step % COUNTER_COUNT] += step;
        dusk_mutex_unlock(&shared->mutex);
    }
    dusk_waitgroup_done(&shared->group);
}

static uint64_t mutex(struct job *job) {
    return run_goroutines(&(struct shared){.steps = job_count_steps(job, 500000)},
                          increment_counters);
}
GOROUTINE_WORKLOAD("mutex", mutex);

static void *new_buffer(void *) {
    return dusk_new_bytes(BUFFER_SIZE);
}

/* Takes two buffers at a time, as for a request and its reply. */
static void use_buffers(void *argument) {
    struct shared *shared = argument;
    dusk_pool *pool = shared->pool;
    uint64_t sum = 0;
    for (size_t step = shared->steps; step-- > 0;) {
        uint8_t *request = dusk_pool_get(pool);
        uint8_t *reply = dusk_pool_get(pool);
        request[step % BUFFER_SIZE] = (uint8_t)step;
        reply[0] = request[step % BUFFER_SIZE];
        sum += reply[0];
        dusk_pool_put(pool, reply);
        dusk_pool_put(pool, request);
    }
    dusk_mutex_lock(&shared->mutex);
    shared->counters[0] += sum;
    dusk_mutex_unlock(&shared->mutex);
    dusk_waitgroup_done(&shared->group);
}

static uint64_t pool(struct job *job) {
    struct shared shared = {.steps = job_count_steps(job, 500000),
                            .pool = check_allocation(dusk_pool_create(
                                &(struct dusk_pool_options){.construct = new_buffer}))};
    uint64_t checksum = run_goroutines(&shared, use_buffers);
    dusk_pool_destroy(shared.pool);
    return checksum;
}
GOROUTINE_WORKLOAD("pool", pool);
