/* dusk's allocator, with counts of the operations on which threads can contend. Elapsed time on two
 * cores does not show contention, but a count that is constant as threads are added would also be
 * constant on more cores. */
#pragma once

#include <dusk/malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns the calling thread's counts. Only a build with -Dcontention_counters=true exports it. */
void dusk_read_thread_contention(uint64_t *heap_locks, uint64_t *cpu_locks, uint64_t *atomics);

/* Weak, so that all workload files share one definition. */
[[gnu::weak]] struct contention_totals {
    pthread_key_t thread_exit_key;
    pthread_mutex_t lock; /* protects the counts */
    uint64_t calls, heap_locks, cpu_locks, atomics;
} totals = {.lock = PTHREAD_MUTEX_INITIALIZER};
[[gnu::weak]] thread_local size_t thread_call_count;

static inline void add_to_totals(void *) {
    uint64_t heap_locks, cpu_locks, atomics;
    dusk_read_thread_contention(&heap_locks, &cpu_locks, &atomics);
    pthread_mutex_lock(&totals.lock);
    totals.calls += thread_call_count;
    totals.heap_locks += heap_locks;
    totals.cpu_locks += cpu_locks;
    totals.atomics += atomics;
    pthread_mutex_unlock(&totals.lock);
}

static inline void count_call(void) {
    if (!thread_call_count++)
        pthread_setspecific(totals.thread_exit_key, &totals);
}

#define malloc(size) (count_call(), dusk_malloc(size))
#define calloc(count, size) (count_call(), dusk_calloc(count, size))
#define realloc(block, size) (count_call(), dusk_realloc(block, size))
#define aligned_alloc(alignment, size) (count_call(), dusk_aligned_alloc(alignment, size))
#define free(block) (count_call(), dusk_free(block))

static inline void print_totals(void) {
    add_to_totals(nullptr);
    double millions = (double)totals.calls / 1e6;
    printf("heap-locks %f\ncpu-locks %f\natomics %f\n", (double)totals.heap_locks / millions,
           (double)totals.cpu_locks / millions, (double)totals.atomics / millions);
}

#define IMPLEMENTATION_COLLECTS 0

static inline void implementation_start(size_t) {
    /* Creates dusk's thread-exit key first, so that the totals include releasing a thread's cache.
     */
    dusk_free(dusk_malloc(1));
    pthread_key_create(&totals.thread_exit_key, add_to_totals);
    atexit(print_totals);
}
