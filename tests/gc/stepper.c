#include "stepper.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver.h"
#include "trap.h"

static constexpr int FALLBACK_SIGNAL = 33; /* see gc/threads/signals/signal_numbers.h */

constexpr int MIN_STEP_COUNT = 8;
constexpr size_t MAX_STEP_COUNT = 1200;

static struct race current_race;
static size_t first_step, last_step;
static bool stops_outside_handler;
static sem_t start_semaphore;
static atomic_int request_count, action_count, is_finished;

/* Owned by the stepping thread. */
static volatile bool is_stepping;
static size_t step_count;
static uintptr_t last_instruction;
static bool is_stop_deferred;

static void wait_for_action(void) {
    is_stop_deferred &= driver_is_stop_requested();
    /* The action may need a lock that this thread holds, before it ever asks for a stop. */
    while (action_count != request_count && !is_stop_deferred && !driver_holds_lock()) {
        sched_yield();
        is_stop_deferred = driver_has_deferred_stop();
    }
    is_stop_deferred |= driver_has_deferred_stop();
}

/* Returning from the trap's handler restores the signal mask. */
static void request_and_wait_for_signal(void) {
    uint64_t signals = (uint64_t)1 << (SIGURG - 1) | (uint64_t)1 << (FALLBACK_SIGNAL - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, nullptr, sizeof signals);
    request_count++;
    for (uint64_t pending = 0; !(pending & signals); sched_yield())
        syscall(SYS_rt_sigpending, &pending, sizeof pending);
}

static void handle_instruction(void) {
    bool is_due =
        step_count >= first_step && step_count <= last_step && action_count == request_count;
    step_count++;
    if (is_due && stops_outside_handler && !driver_holds_lock()) {
        request_and_wait_for_signal();
    } else {
        request_count += is_due;
        wait_for_action();
    }
}

static void handle_trap(int, siginfo_t *, void *context) {
    uintptr_t next = trap_arrive(context);
    /* A string instruction traps once for each byte. */
    if (is_stepping && next != last_instruction) {
        last_instruction = next;
        handle_instruction();
    }
    /* A stop may be deferred for a whole sweep, which would take seconds to step through. */
    bool is_action_pending =
        action_count != request_count && step_count <= last_step + MAX_STEP_COUNT;
    trap_again(context, is_stepping && (step_count <= last_step || is_action_pending));
}

static void *run_sequences(void *unused) {
    dusk_keep_alive(DUSK_NEW(node_type));
    while (sem_wait(&start_semaphore) == 0) {
        if (current_race.warm_up)
            current_race.warm_up();
        scrub();
        step_count = last_instruction = 0;
        is_stepping = true;
        trap_now();
        current_race.sequence();
        is_stepping = false;
        is_finished = true;
    }
    return unused;
}

/* Returns whether the sequence reached the first of those steps. */
static bool run_once(size_t first, size_t last) {
    first_step = first;
    last_step = last;
    request_count = action_count = is_finished = 0;
    call_and_scrub(current_race.prepare);
    sem_post(&start_semaphore);
    while (!is_finished || action_count != request_count) {
        if (action_count != request_count) {
            call_and_scrub(current_race.action);
            action_count++;
        }
        sched_yield();
    }
    if (!action_count)
        call_and_scrub(current_race.action);
    call_and_scrub(current_race.check);
    dusk_check_heap();
    return action_count;
}

static void begin_race(struct race race) {
    static bool is_started;
    current_race = race;
    if (!is_started) {
        is_started = true;
        sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = handle_trap, .sa_flags = SA_SIGINFO},
                  nullptr);
        sem_init(&start_semaphore, 0, 0);
        start_thread(run_sequences, nullptr);
    }
}

void race_at_each_instruction(struct race race) {
    begin_race(race);
    size_t step = 0;
    while (run_once(step, step))
        step++;
    REQUIRE(step >= (size_t)MIN_STEP_COUNT);
}

void race_at_every_instruction(struct race race) {
    begin_race(race);
    run_once(0, MAX_STEP_COUNT);
    REQUIRE(action_count >= MIN_STEP_COUNT);
}

void race_stop_outside_handler(void) {
    stops_outside_handler = true;
}
