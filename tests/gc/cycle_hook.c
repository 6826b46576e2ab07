/* The cycle hook, on mutators, workers and goroutines. */
#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"

/* Only a worker starts these cycles. */
#define IDLE_CYCLES "markers=1,idle_cycle=1ms"

static void *volatile global;
static atomic_int began_count, ended_count;

static void count_event(enum dusk_cycle_event event, uint64_t cycle) {
    if (event == DUSK_CYCLE_BEGAN) {
        began_count++;
        REQUIRE(read_gc_stats().pauses >= cycle);
    } else {
        ended_count++;
        REQUIRE(read_gc_stats().cycles == cycle && began_count == ended_count);
    }
    REQUIRE(cycle == (uint64_t)began_count);
    errno = EDOM;
}

CASE(the_hook_is_called_as_each_cycle_begins_and_ends, .options = "markers=0") {
    dusk_set_cycle_hook(count_event);
    errno = 0;
    make_garbage(32 * MIB);
    REQUIRE(errno == 0);
    global = dusk_gc_malloc(1);
    dusk_collect();
    REQUIRE(ended_count > 4 && (uint64_t)ended_count == read_gc_stats().cycles &&
            read_gc_stats().stopped_cycles);
}

static pthread_t main_thread;
static atomic_int stage;

/* A pause would interrupt the raw sleep of a registered thread. */
static void call_dusk_and_sleep(enum dusk_cycle_event, uint64_t) {
    if (pthread_equal(pthread_self(), main_thread) || stage)
        return;
    struct dusk_heap_stats heap_stats;
    dusk_read_heap_stats(&heap_stats);
    REQUIRE(read_gc_stats().pauses > 0 && dusk_set_option("min_heap", "8MiB"));
    dusk_set_gc_percent(50);
    dusk_free(dusk_malloc(100));
    usleep(1);
    stage = 1;
    while (stage == 1)
        REQUIRE(syscall(SYS_nanosleep, &(struct timespec){0, 10000000}, nullptr) == 0);
}

CASE(a_worker_stays_a_worker_when_the_hook_calls_dusk, .options = IDLE_CYCLES) {
    main_thread = pthread_self();
    dusk_set_cycle_hook(call_dusk_and_sleep);
    dusk_attach_thread();
    spin_until_at_least(&stage, 1);
    for (int i = 0; i < 20; i++)
        dusk_collect();
    stage = 2;
}

static dusk_chan *cycle_numbers;

static void send_cycle_number(enum dusk_cycle_event event, uint64_t cycle) {
    if (event == DUSK_CYCLE_BEGAN)
        (void)dusk_chan_try_send(cycle_numbers, &cycle);
}

/* A worker that stayed attached would keep the process alive after pthread_exit. */
CASE(a_worker_that_the_hook_attaches_is_replaced, .options = IDLE_CYCLES ",verify=1") {
    cycle_numbers = dusk_chan_new(sizeof(uint64_t), 100);
    global = list_create(1000);
    dusk_set_cycle_hook(send_cycle_number);
    uint64_t previous_cycle = 0;
    for (int i = 0; i < 10; i++) {
        uint64_t cycle = 0;
        while (dusk_chan_try_recv(cycle_numbers, &cycle) != DUSK_CHAN_OK)
            usleep(1000);
        REQUIRE(cycle > previous_cycle);
        previous_cycle = cycle;
    }
    list_check(global, 1000);
    pthread_exit(nullptr);
}

static dusk_waitgroup group;

static void sleep_in_hook(enum dusk_cycle_event, uint64_t) {
    long thread_id = syscall(SYS_gettid);
    for (int i = 0; i < 5; i++)
        dusk_sleep(100000);
    REQUIRE(syscall(SYS_gettid) == thread_id);
    ended_count++;
}

static void allocate_lists(void *) {
    while (ended_count < 40) {
        list_check(list_create(1000), 1000);
        dusk_yield();
    }
    dusk_waitgroup_done(&group);
}

/* The allocation that calls the hook has a pointer to its thread's allocation buffers. */
CASE(a_goroutine_that_waits_in_the_hook_stays_on_its_thread, .options = "markers=0,GOMAXPROCS=3") {
    dusk_set_cycle_hook(sleep_in_hook);
    dusk_waitgroup_add(&group, 6);
    for (int i = 0; i < 6; i++)
        dusk_go(allocate_lists, nullptr);
    dusk_waitgroup_wait(&group);
}
