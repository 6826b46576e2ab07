/* Exercises every feature concurrently, against the model of gc/stress. Each round has new threads,
 * new goroutines and random settings, and ends with a check of the whole heap.
 *
 *     torture SECONDS typed|plain [FIRST_FAILING_MMAP]
 *
 * SECONDS may be `soak`. With `plain`, some objects are conservative. FIRST_FAILING_MMAP is for the
 * checked build (see inject.h), and limits the run to one round. DUSK_SEED repeats a run's random
 * choices. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "actions.h"
#include "inject.h"
#include "rss_monitor.h"
#include "support/duration.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CHOOSE_RANDOM(self, ...)                                \
    __extension__({                                             \
        static const char *const values[] = {__VA_ARGS__};      \
        values[rng_next_below(&(self)->rng, COUNT_OF(values))]; \
    })

/* Workers below THREAD_COUNT are threads, and the rest goroutines. Those from GRAPH_MAX_WORKERS on
 * have private stacks, so other workers must not store references there. */
constexpr size_t THREAD_COUNT = 4;
constexpr size_t WORKER_COUNT = GRAPH_MAX_WORKERS + 4;
constexpr size_t STEPS_PER_ROUND = 2500;
constexpr time_t ROUND_TIMEOUT_SECONDS = 600;

static const char *const collectors[] = {"hybrid", "insertion", "deletion", "stw"};

atomic_size_t action_counts[ACTION_COUNT];

static void set_option(const char *name, const char *value) {
    REQUIRE(dusk_set_option(name, value));
}

static void randomize_settings(struct worker *self) {
    set_option("stress", CHOOSE_RANDOM(self, "0", "1"));
    set_option("generational", CHOOSE_RANDOM(self, "0", "1", "1"));
    set_option("markers", CHOOSE_RANDOM(self, "0", "1", "1", "3"));
    set_option("GOGC", CHOOSE_RANDOM(self, "5", "25", "100"));
    set_option("GOMEMLIMIT", CHOOSE_RANDOM(self, "off", "off", "off", "48MiB"));
    set_option("track_writes", CHOOSE_RANDOM(self, "auto", "0", "1", "1", "1"));
    set_option("huge_pages", CHOOSE_RANDOM(self, "0", "1"));
}

static void run_random_action(struct worker *self) {
    size_t choice = rng_next_below(&self->rng, 100000);
    if (choice < 20000)
        blocks_exchange_block(self);
    else if (choice < 21000)
        goroutines_exchange_reference(self);
    else if (choice < 21400)
        goroutines_spawn_echo(self);
    else if (choice < 21700)
        goroutines_wait_randomly(self);
    else if (choice < 22000)
        signals_exchange_reference(self);
    else if (choice < 22030)
        process_use_plugin(self);
    else if (choice < 22038)
        blocks_allocate_huge(self);
    else if (choice < 22042)
        process_fork_and_check(self);
    else if (choice < 22045)
        randomize_settings(self);
}

static void run_steps(struct worker *self) {
    for (size_t i = 0; i < STEPS_PER_ROUND; i++) {
        graph_step(self);
        run_random_action(self);
    }
}

static void run_steps_on_thread(struct worker *self) {
    signals_run_with_random_setup(self, run_steps);
}

static dusk_waitgroup goroutines;

static void *run_worker(void *stream) {
    struct worker self = {.rng = rng_create_stream((uintptr_t)stream)};
    size_t worker_index = (uintptr_t)stream % WORKER_COUNT;
    if (worker_index < GRAPH_MAX_WORKERS)
        graph_run_with_shared_roots(&self, worker_index,
                                    worker_index < THREAD_COUNT ? run_steps_on_thread : run_steps);
    else
        run_steps(&self);
    return nullptr;
}

static void run_worker_goroutine(void *stream) {
    run_worker(stream);
    dusk_waitgroup_done(&goroutines);
}

static struct audit run_round(struct worker *self, uintptr_t round) {
    set_option("collector", collectors[round % COUNT_OF(collectors)]);
    randomize_settings(self);
    if (inject_reset_delays)
        inject_reset_delays();

    pthread_t threads[THREAD_COUNT];
    dusk_waitgroup_add(&goroutines, WORKER_COUNT - THREAD_COUNT);
    for (uintptr_t worker_index = 1; worker_index < WORKER_COUNT; worker_index++) {
        void *stream = (void *)(round * WORKER_COUNT + worker_index);
        if (worker_index < THREAD_COUNT)
            threads[worker_index] = graph_start_thread(run_worker, stream);
        else
            dusk_go_with(
                run_worker_goroutine, stream,
                &(struct dusk_go_options){.private_stack = worker_index >= GRAPH_MAX_WORKERS});
    }
    run_worker((void *)(round * WORKER_COUNT));
    dusk_waitgroup_wait(&goroutines);
    for (size_t worker_index = 1; worker_index < THREAD_COUNT; worker_index++)
        REQUIRE(pthread_join(threads[worker_index], nullptr) == 0);

    goroutines_drain_channels(self);
    signals_drain_roots(self);
    blocks_check_all();
    struct audit audit = graph_audit();
    dusk_check_heap();
    return audit;
}

/* The kernel sends SIGKILL, because a hung pause would also stop a watchdog thread or handler. */
static timer_t create_watchdog_timer(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    return timer;
}

static bool should_retry_allocation(size_t) {
    return model_expects_failures;
}

static bool has_full_coverage(struct audit audit, uintptr_t round_count) {
    for (size_t action = 0; action < ACTION_COUNT; action++)
        if (!action_counts[action])
            return false;
    struct injection_counts injected =
        inject_get_counts ? inject_get_counts() : (struct injection_counts){1, 1, 1, 1};
    return round_count >= COUNT_OF(collectors) && audit.finalized && audit.cleared &&
           injected.delay_count && injected.mmap_failures && injected.remap_or_advise_failures &&
           injected.thread_failures;
}

static void print_summary(struct audit audit, uintptr_t round_count) {
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    printf("%" PRIuPTR " rounds, %" PRIu64 " cycles (%" PRIu64 " minor, %" PRIu64
           " tracked, %" PRIu64 " stopped), %zu "
           "finalized, %zu weak references cleared\n",
           round_count, stats.cycles, stats.minor_cycles, stats.tracked_cycles,
           stats.stopped_cycles, audit.finalized, audit.cleared);
    printf("%zu blocks, %zu huge, %zu sends and receives, %zu goroutines, %zu forks, %zu plugins, "
           "%zu signals\n",
           action_counts[ACTION_BLOCK], action_counts[ACTION_HUGE], action_counts[ACTION_CHANNEL],
           action_counts[ACTION_SPAWN], action_counts[ACTION_FORK], action_counts[ACTION_PLUGIN],
           action_counts[ACTION_SIGNAL]);
    if (inject_get_counts) {
        struct injection_counts injected = inject_get_counts();
        printf("injected %zu delays, and failures of %zu mmap calls, %zu mremap or madvise calls, "
               "%zu pthread_create calls\n",
               injected.delay_count, injected.mmap_failures, injected.remap_or_advise_failures,
               injected.thread_failures);
    }
}

int main(int argc, char **argv) {
    size_t first_failing_mmap = argc == 4 && inject_start ? strtoul(argv[3], nullptr, 10) : 0;
    model_has_conservative = argc > 2 && strcmp(argv[2], "plain") == 0;
    REQUIRE_THAT((argc == 3 || first_failing_mmap) &&
                     (model_has_conservative || strcmp(argv[2], "typed") == 0),
                 "usage: %s SECONDS typed|plain%s", argv[0],
                 inject_start ? " [FIRST_FAILING_MMAP]" : "");
    int64_t duration_ns = duration_parse_seconds(argv[1]) * DUSK_SECOND;
    int64_t start_ns = dusk_now();
    timer_t watchdog_timer = create_watchdog_timer();
    struct worker self = {.rng = rng_create_stream(UINT64_MAX)};
    model_expects_failures = inject_start;
    dusk_set_out_of_memory_hook(should_retry_allocation);
    if (inject_start)
        inject_start(rng_next(&self.rng), first_failing_mmap);
    graph_start();
    goroutines_create_channels();
    signals_install_handlers();

    struct audit audit;
    uintptr_t round_count = 0;
    do {
        timer_settime(watchdog_timer, 0,
                      &(struct itimerspec){.it_value.tv_sec = ROUND_TIMEOUT_SECONDS}, nullptr);
        audit = run_round(&self, round_count++);
        rss_monitor_add_sample((double)(dusk_now() - start_ns) / (double)duration_ns);
    } while (!first_failing_mmap &&
             (dusk_now() - start_ns < duration_ns || !has_full_coverage(audit, round_count)));
    print_summary(audit, round_count);
    rss_monitor_check_growth();
    return 0;
}
