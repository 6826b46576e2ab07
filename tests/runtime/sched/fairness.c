/* Fairness and wake-ups. A case that fails here hangs. Most disable sysmon, which would hide that.
 */
#include <sched.h>

#include "runtime/tasks.h"
#include "support/rng.h"

static atomic_int running_count, max_running_count, arrival_count;

static void record_concurrency(void *) {
    for (int i = 0; i < 50; i++) {
        int count = ++running_count;
        if (count > max_running_count)
            max_running_count = count;
        if (i % 10 == 0)
            usleep(20);
        running_count--;
        dusk_yield();
    }
}

CASE(no_more_than_gomaxprocs_run_at_once, .options = "GOMAXPROCS=3,sysmon=0") {
    task_start_many(record_concurrency, 100);
    task_wait_all();
    REQUIRE_THAT(max_running_count > 1 && max_running_count <= 3, "%d", max_running_count);
}

CASE(an_affinity_mask_sets_the_number_of_processors, .options = "sysmon=0") {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    task_start_many(record_concurrency, 20);
    task_wait_all();
    REQUIRE(max_running_count == 1);
}

CASE(settings_are_fixed_by_the_first_goroutine, .options = "GOMAXPROCS=2",
     .stderr_pattern = "ignoring a change of GOMAXPROCS") {
    REQUIRE(dusk_set_max_procs(3) == 2);
    task_start(record_concurrency, nullptr);
    task_wait_all();
    REQUIRE(dusk_set_max_procs(4) == 3 && dusk_set_max_procs(0) == 3);
    REQUIRE(!dusk_set_option("stack_size", "1MiB"));
}

static void spin_at_barrier(void *count) {
    arrival_count++;
    spin_until_at_least(&arrival_count, (int)NUMBER(count));
}

/* The first goes in the slot for the next goroutine, and the others in the ring. */
GO_CASE(idle_processors_steal, .options = "GOMAXPROCS=4,sysmon=0") {
    for (int round = 1; round <= 300; round++) {
        for (int i = 0; i < 3; i++)
            task_start(spin_at_barrier, ARGUMENT(4 * round));
        spin_at_barrier(ARGUMENT(4 * round));
        task_wait_all();
        dusk_sleep(round % 30 * 10 * DUSK_MICROSECOND);
    }
}

static void drain_channel(void *chan) {
    while (dusk_chan_recv(chan, nullptr))
        continue;
}

static void count_arrival(void *) {
    arrival_count++;
}

static void count_arrival_after_sleep(void *unused) {
    dusk_sleep(DUSK_MILLISECOND);
    count_arrival(unused);
}

static void *submit_task(void *unused) {
    task_start(count_arrival, unused);
    return nullptr;
}

GO_CASE(a_ping_pong_pair_starves_no_queue_or_timer, .options = "GOMAXPROCS=1,sysmon=0") {
    dusk_chan *chan = dusk_chan_create(0, 0);
    task_start(drain_channel, chan);
    task_start(count_arrival, nullptr);
    task_start(count_arrival_after_sleep, nullptr);
    join_thread(start_thread(submit_task, nullptr));
    while (arrival_count < 3)
        dusk_chan_send(chan, nullptr);
    dusk_chan_close(chan);
    task_wait_all();
}

static void spawn_recursively(void *unused) {
    if (arrival_count < 1000) {
        dusk_go(spawn_recursively, unused);
        dusk_go(count_arrival_after_sleep, unused);
    }
}

GO_CASE(endless_spawning_starves_no_goroutine, .options = "GOMAXPROCS=1,sysmon=0") {
    dusk_go(spawn_recursively, nullptr);
    task_start_many(count_arrival, 1000);
    task_wait_all();
}

static void count_in_order(void *index) {
    for (int turn = (int)NUMBER(index); turn < 3000; turn += 3) {
        while (arrival_count != turn)
            dusk_yield();
        arrival_count++;
    }
}

CASE(yielding_lets_others_run, .options = "GOMAXPROCS=1,sysmon=0") {
    task_start_many(count_in_order, 3);
    task_wait_all();
    REQUIRE(arrival_count == 3000);
}

static void wait_for_a_timer_and_a_pipe(void *pipe_ends) {
    char byte = 0;
    dusk_sleep(DUSK_MILLISECOND);
    arrival_count++;
    REQUIRE(dusk_read(((int *)pipe_ends)[0], &byte, 1, DUSK_NEVER) == 1);
    arrival_count++;
}

GO_CASE(an_idle_processor_serves_a_busy_one, .options = "GOMAXPROCS=2,sysmon=0") {
    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    for (int round = 0; round < 50; round++) {
        task_start(wait_for_a_timer_and_a_pipe, pipe_ends);
        dusk_yield();
        spin_until_at_least(&arrival_count, 2 * round + 1);
        REQUIRE(write(pipe_ends[1], "x", 1) == 1);
        spin_until_at_least(&arrival_count, 2 * round + 2);
    }
    task_wait_all();
}

/* Some tasks arrive just as the workers stop spinning, or after they have. */
static void submit_one_at_a_time(int count) {
    struct rng rng = rng_create_stream(0);
    for (int i = 1; i <= count; i++) {
        if (rng_next_below(&rng, 100) == 0)
            spin_for((int64_t)rng_next_between(&rng, 30000, 60000));
        task_start(count_arrival, nullptr);
        task_wait_all();
        REQUIRE(arrival_count == i);
    }
}

CASE(a_million_tasks_from_a_thread_lose_no_wake_up, .options = "GOMAXPROCS=1,sysmon=0") {
    submit_one_at_a_time(1000000);
}

CASE(tasks_from_a_thread_lose_no_wake_up_on_several_processors,
     .options = "GOMAXPROCS=3,sysmon=0") {
    submit_one_at_a_time(100000);
}
