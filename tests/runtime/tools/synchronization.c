/* A correct program of its own, which tools_test.c runs under each tool. It shares non-atomic
 * variables through every kind of synchronisation. With an argument it makes the mistake that is
 * named, which the tool must still find. */
#include <dusk.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/require.h"

enum { WORKER_COUNT = 8, ROUND_COUNT = 200 };

static dusk_chan *blocks, *idle_chan;
static dusk_waitgroup group;
static dusk_mutex mutex;
static dusk_rwmutex rwmutex;
static dusk_cond cond;
static dusk_once once;
static int counted, written, initialized, arrival_count, piped;
static int pipe_ends[2];

static void initialize_once(void *unused) {
    initialized = !unused;
}

static void panic_with_frame(void *unused) {
    char frame[100];
    memset(frame, 1, sizeof frame);
    dusk_yield();
    dusk_panic_with(unused, "%d", frame[99]);
}

static void run_worker(void *argument) {
    dusk_once_call(&once, initialize_once, nullptr);
    REQUIRE(initialized && *(int *)argument < WORKER_COUNT);
    for (int round = 0; round < ROUND_COUNT; round++) {
        int *block = malloc(sizeof *block);
        REQUIRE(block);
        *block = 1;
        dusk_chan_send(blocks, &block);
        dusk_mutex_lock(&mutex);
        counted++;
        dusk_mutex_unlock(&mutex);
        dusk_rwmutex_lock(&rwmutex);
        written++;
        dusk_rwmutex_unlock(&rwmutex);
        dusk_sleep(round % 16 ? 0 : 1000);
        dusk_rwmutex_read_lock(&rwmutex);
        REQUIRE(written > round);
        dusk_rwmutex_read_unlock(&rwmutex);
    }
    REQUIRE(dusk_recover(panic_with_frame, nullptr, nullptr));
    dusk_mutex_lock(&mutex);
    for (arrival_count++; arrival_count < WORKER_COUNT;)
        dusk_cond_wait(&cond, &mutex);
    dusk_cond_broadcast(&cond);
    dusk_mutex_unlock(&mutex);
    dusk_waitgroup_done(&group);
}

/* Its block is no leak: a parked stack points at it. */
static void hold_for_ever(void *unused) {
    void *volatile block = malloc(100);
    piped = 1;
    REQUIRE(dusk_write(pipe_ends[1], "x", 1, DUSK_NEVER) == 1);
    dusk_chan_recv(idle_chan, unused);
    free(block);
}

static __attribute__((noinline)) void overflow_buffer(void *index) {
    volatile unsigned char frame[16] = {0};
    dusk_yield();
    frame[*(int *)index] = 1;
    counted = frame[0];
    dusk_waitgroup_done(&group);
}

static void race_on_counter(void *) {
    __atomic_fetch_add(&arrival_count, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&arrival_count, __ATOMIC_RELAXED) < 2)
        continue;
    for (int i = 0; i < 100; i++) {
        counted++;
        usleep(100);
    }
    dusk_waitgroup_done(&group);
}

static void share_correctly(void) {
    blocks = dusk_chan_create(sizeof(int *), 2);
    idle_chan = dusk_chan_create(0, 0);
    dusk_waitgroup_add(&group, WORKER_COUNT);
    for (int i = 0; i < WORKER_COUNT; i++)
        dusk_go_copy(run_worker, &i);
    for (int i = 0; i < WORKER_COUNT * ROUND_COUNT; i++) {
        int *block = nullptr;
        dusk_case cases[] = {DUSK_RECV(blocks, &block), DUSK_RECV(idle_chan, nullptr)};
        REQUIRE(dusk_select(cases, 2) == 0 && *block == 1);
        free(block);
    }
    dusk_waitgroup_wait(&group);
    REQUIRE(counted == WORKER_COUNT * ROUND_COUNT && written == counted && pipe(pipe_ends) == 0);
    char byte = 0;
    dusk_go(hold_for_ever, nullptr);
    REQUIRE(dusk_read(pipe_ends[0], &byte, 1, DUSK_NEVER) == 1 && piped);
    dusk_sleep(20 * DUSK_MILLISECOND);
}

static void hold_in_fake_frame(void *) {
    void *held[2] = {dusk_new_bytes(64)};
    dusk_weak *weak = dusk_weak_new(held[0]);
    dusk_keep_alive(held);
    dusk_chan_send(blocks, &weak);
    dusk_chan_recv(blocks, nullptr);
    dusk_keep_alive(held);
}

static void collect_beside_a_parked_goroutine(void) {
    dusk_weak *weak = nullptr;
    blocks = dusk_chan_create(sizeof weak, 0);
    dusk_go(hold_in_fake_frame, nullptr);
    dusk_chan_recv(blocks, &weak);
    for (int i = 0; i < 5; i++) {
        dusk_sleep(DUSK_MILLISECOND);
        dusk_collect();
    }
    REQUIRE(dusk_weak_get(weak));
}

int main(int argc, char **argv) {
    dusk_set_max_procs(3);
    if (argc == 1) {
        share_correctly();
    } else if (strcmp(argv[1], "collect") == 0) {
        collect_beside_a_parked_goroutine();
    } else {
        dusk_waitgroup_add(&group, 2);
        for (int i = 0; i < 2; i++)
            dusk_go_copy(strcmp(argv[1], "race") == 0 ? race_on_counter : overflow_buffer,
                         &(int){16});
        dusk_waitgroup_wait(&group);
    }
    return 0;
}
