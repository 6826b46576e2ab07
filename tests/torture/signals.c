#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "actions.h"

constexpr size_t ROOT_COUNT = 4;
constexpr size_t SIGNAL_STACK_BYTES = 128 << 10;
constexpr suseconds_t TIMER_INTERVAL_US = 1000;

/* roots_lock guards both arrays. A signal handler cannot block, so workers too only try the lock.
 */
static atomic_flag roots_lock;
static struct ref global_roots[ROOT_COUNT];
static struct ref *block_roots;

static void swap_references(volatile struct ref *first, volatile struct ref *second) {
    struct ref saved = *first;
    *first = *second;
    *second = saved;
}

static void rotate_roots(int) {
    if (atomic_flag_test_and_set(&roots_lock))
        return;
    for (size_t i = 0; i < ROOT_COUNT; i++) {
        swap_references(&global_roots[i], &block_roots[(i + 1) % ROOT_COUNT]);
        if (global_roots[i].model)
            model_check(global_roots[i]);
    }
    atomic_flag_clear(&roots_lock);
    action_counts[ACTION_SIGNAL]++;
}

void signals_install_handlers(void) {
    block_roots = MODEL_RETRY_ALLOCATION(dusk_root_malloc(sizeof global_roots));
    struct sigaction action = {.sa_handler = rotate_roots, .sa_flags = SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    REQUIRE(sigaction(SIGALRM, &action, nullptr) == 0 && signal(SIGURG, rotate_roots) != SIG_ERR);
    struct timeval interval = {.tv_usec = TIMER_INTERVAL_US};
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, nullptr) == 0);
}

void signals_exchange_reference(struct worker *self) {
    if (!atomic_flag_test_and_set(&roots_lock)) {
        swap_references(graph_pick_local(self),
                        &global_roots[rng_next_below(&self->rng, ROOT_COUNT)]);
        atomic_flag_clear(&roots_lock);
    }
    pthread_sigqueue(pthread_self(), one_in(self, 2) ? SIGURG : SIGALRM, (union sigval){0});
}

static void run_with_signals_masked(struct worker *self, void (*work)(struct worker *self)) {
    sigset_t all_signals;
    sigset_t old_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &old_mask);
    work(self);
    REQUIRE_THAT(usleep(1000) == 0, "a pause interrupted usleep");
    pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
}

static void run_with_signal_stack(struct worker *self, void (*work)(struct worker *self)) {
    char stack[SIGNAL_STACK_BYTES];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr) == 0);
    work(self);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0);
}

void signals_run_with_random_setup(struct worker *self, void (*work)(struct worker *self)) {
    if (one_in(self, 3))
        run_with_signals_masked(self, work);
    else if (one_in(self, 2))
        run_with_signal_stack(self, work);
    else
        work(self);
}

void signals_drain_roots(struct worker *self) {
    while (atomic_flag_test_and_set(&roots_lock))
        usleep(100);
    for (size_t i = 0; i < ROOT_COUNT; i++) {
        graph_insert(self, global_roots[i]);
        graph_insert(self, block_roots[i]);
        global_roots[i] = block_roots[i] = (struct ref){0};
    }
    atomic_flag_clear(&roots_lock);
}
