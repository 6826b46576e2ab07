/* The interface that workloads use. go/workload is its Go port.
 *
 * A workload is a function that each thread runs on its share of the work and of the live heap.
 * It returns a checksum of the data that it read, which must not depend on addresses or on
 * timing. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A header of implementations/, selected by the build. It defines the allocation functions,
 * IMPLEMENTATION_COLLECTS and implementation_start. A collector also defines
 * IMPLEMENTATION_MODES, the names of its marking modes, and implementation_count_cycles, which
 * returns the total cycle count and stores the count of each mode. An implementation for the
 * scheduled workloads defines implementation_park. */
#include IMPLEMENTATION_HEADER

struct job {
    unsigned thread;
    unsigned threads;
    double scale;
    size_t live_bytes; /* over all threads */
    uint64_t random;
};

struct workload {
    const char *name;
    uint64_t (*run)(struct job *job);
    struct workload *next;
};

#define WORKLOAD(name, function)                                     \
    __attribute__((constructor)) static void function##_add(void) {  \
        static struct workload workload = {name, function, nullptr}; \
        workload_add(&workload);                                     \
    }                                                                \
    static_assert(sizeof(name) > 1, "a workload needs a name")

void workload_add(struct workload *workload);
[[noreturn]] void workload_fail(const char *message);
pthread_t workload_spawn(void *(*function)(void *), void *arg);

/* Blocks until every thread has called it. Returns true on exactly one thread. */
bool workload_wait_for_barrier(void);

/* Returns the integer value of the environment variable `name`, or 0 if it is unset. */
size_t workload_get_setting(const char *name);

/* Excludes the cycles completed so far from the reported count. */
void workload_reset_cycle_count(void);

/* Returns `block`, or exits if it is null. */
static inline void *check_allocation(void *block) {
    if (!block)
        workload_fail("out of memory");
    return block;
}

static inline void *checked_malloc(size_t size) {
    return check_allocation(malloc(size));
}

/* Returns this thread's share of `total` steps, multiplied by job->scale. */
static inline size_t job_count_steps(const struct job *job, size_t total) {
    return (size_t)((double)total * job->scale) / job->threads + 1;
}

/* Returns the number of item_size-byte items in this thread's share of the live heap. */
static inline size_t job_count_items(const struct job *job, size_t item_size) {
    size_t items = job->live_bytes / job->threads / item_size;
    return items ? items : 1;
}

/* Returns a uniform value in [0, limit), for limit <= 2^32. */
static inline size_t job_random(struct job *job, size_t limit) {
    job->random = job->random * 6364136223846793005 + 1442695040888963407;
    return ((job->random >> 32) * limit) >> 32;
}

/* Returns a size in [min_size, min_size << octaves), with a uniformly distributed octave.
 * min_size must be a power of two. */
static inline size_t job_random_size(struct job *job, size_t min_size, size_t octaves) {
    size_t low = min_size << job_random(job, octaves);
    return low + ((job->random >> 28) & (low - 1));
}

static inline uint64_t mix_checksum(uint64_t checksum, uint64_t value) {
    return checksum * 1000003 + value;
}
