/* fork inside a critical section, as from a signal handler. Each case runs in its own process. */
#include <criterion/criterion.h>
#include <dusk.h>
#include <setjmp.h>
#include <sys/wait.h>

#include "base/fork.h"
#include "base/os.h"
#include "forking_handler.h"
#include "support/child.h"
#include "support/require.h"
#include "support/thread.h"

static struct lock outer_lock, inner_lock;
static volatile int child_step_count;

static void hold_test_locks(enum fork_step step) {
    child_step_count += step == FORK_CHILD;
    fork_hold_lock(&outer_lock, step);
    fork_hold_lock(&inner_lock, step);
}

static void run_in_child(void (*function)(void)) {
    struct child child = child_run(.call = function);
    assert_child_succeeded(&child);
    child_free(&child);
}

static void *acquire_both_locks(void *) {
    lock_acquire(&outer_lock, RANK_MCACHES);
    lock_acquire(&inner_lock, RANK_MHEAP);
    lock_release(&inner_lock, RANK_MHEAP);
    lock_release(&outer_lock, RANK_MCACHES);
    return nullptr;
}

static void *acquire_once_inner_is_held(void *) {
    while (inner_lock.state == LOCK_FREE)
        os_sleep(MILLISECOND);
    return acquire_both_locks(nullptr);
}

/* The new thread holds outer_lock, and sleeps on inner_lock, which the caller holds. */
static pthread_t block_thread_on_caller(void) {
    pthread_t thread = start_thread(acquire_once_inner_is_held, nullptr);
    lock_acquire(&inner_lock, RANK_MHEAP);
    while (!(inner_lock.state & LOCK_CONTENDED))
        os_sleep(MILLISECOND);
    return thread;
}

static void fork_with_blocked_thread(void) {
    fork_set_handler(FORK_ALLOC, hold_test_locks);
    pthread_t thread = block_thread_on_caller();
    pid_t child = fork();
    REQUIRE(inner_lock.state != LOCK_FREE && child_step_count == 0);
    REQUIRE((outer_lock.state == LOCK_FREE) == (child == 0));
    lock_release(&inner_lock, RANK_MHEAP);
    REQUIRE(child_step_count == (child == 0));
    acquire_both_locks(nullptr);
    if (child == 0)
        _exit(0);
    join_thread(thread);
    require_success(child);
}

Test(fork, breaks_the_lock_of_a_blocked_thread_in_the_child_only) {
    run_in_child(fork_with_blocked_thread);
}

static void fork_with_unranked_lock(void) {
    fork_set_handler(FORK_ALLOC, hold_test_locks);
    lock_acquire_unranked(&outer_lock);
    pid_t child = fork();
    REQUIRE(outer_lock.state != LOCK_FREE && inner_lock.state == LOCK_FREE && !child_step_count);
    lock_release_unranked(&outer_lock);
    REQUIRE(child_step_count == (child == 0) && outer_lock.state == LOCK_FREE);
    if (child == 0)
        _exit(0);
    require_success(child);
}

Test(fork, defers_the_child_step_until_an_unranked_lock_is_released) {
    run_in_child(fork_with_unranked_lock);
}

static pid_t nested_child = -1;

/* As a signal handler does that interrupts fork itself. */
static void fork_inside_prepare_step(enum fork_step step) {
    hold_test_locks(step);
    if (step == FORK_PREPARE && nested_child == -1) {
        nested_child = 0;
        nested_child = fork();
    }
}

static void fork_recursively(void) {
    fork_set_handler(FORK_ALLOC, fork_inside_prepare_step);
    pid_t child = fork();
    acquire_both_locks(nullptr);
    REQUIRE((child_step_count > 0) == (child == 0 || nested_child == 0));
    if (child)
        require_success(child);
    if (child == 0 || nested_child == 0)
        _exit(0);
    require_success(nested_child);
}

Test(fork, may_interrupt_fork) {
    run_in_child(fork_recursively);
}

static void break_collector_lock(void) {
    fork_set_handler(FORK_GC, hold_test_locks);
    block_thread_on_caller();
    pid_t child = fork();
    if (child == 0)
        lock_release(&inner_lock, RANK_MHEAP);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGABRT);
    _exit(0);
}

Test(fork, aborts_a_child_that_resumes_with_a_broken_collector_lock) {
    struct child child = child_run(.call = break_collector_lock);
    assert_child_succeeded(&child);
    assert_child_stderr_contains(&child, "call exec or _exit");
    child_free(&child);
}

static volatile int delivery_count, value_sum;

static void count_delivery(int signal, siginfo_t *information, void *) {
    delivery_count++;
    value_sum = value_sum * 10 + (signal == SIGUSR1 ? 0 : information->si_value.sival_int);
}

static void send_signals_under_lock(void) {
    const int signals[] = {SIGUSR1, SIGHUP, SIGUSR2, SIGALRM};
    struct sigaction action = {.sa_sigaction = count_delivery, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        REQUIRE(sigaction(signals[i], &action, nullptr) == 0);
    lock_acquire(&inner_lock, RANK_MHEAP);
    REQUIRE(raise(SIGUSR1) == 0 && raise(SIGUSR1) == 0 && delivery_count == 0);
    lock_release(&inner_lock, RANK_MHEAP);
    REQUIRE(delivery_count == 1);
    lock_acquire(&inner_lock, RANK_MHEAP);
    for (int value = 1; value <= 3; value++)
        REQUIRE(sigqueue(getpid(), signals[value], (union sigval){.sival_int = value}) == 0);
    pid_t child = fork();
    REQUIRE(delivery_count == 1);
    lock_release(&inner_lock, RANK_MHEAP);
    if (child == 0)
        _exit(delivery_count != 1);
    REQUIRE_THAT(delivery_count == 4 && value_sum == 123, "%d, %d", delivery_count, value_sum);
    require_success(child);
}

Test(fork, deferred_signals_reach_the_parent_in_order_with_their_values) {
    run_in_child(send_signals_under_lock);
}

static void queue_values_under_lock(void) {
    struct sigaction action = {.sa_sigaction = count_delivery, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGRTMIN, &action, nullptr) == 0);
    lock_acquire(&inner_lock, RANK_MHEAP);
    for (int value = 1; value <= 9; value++)
        REQUIRE(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = value}) == 0);
    lock_release(&inner_lock, RANK_MHEAP);
    REQUIRE_THAT(value_sum == 123'456'789, "%d", value_sum);
}

Test(signal_deferral, keeps_the_order_of_queued_real_time_signals) {
    run_in_child(queue_values_under_lock);
}

static sigjmp_buf jump_buffer;

static void jump_out_of_handler(int) {
    siglongjmp(jump_buffer, 1);
}

static void raise_jumping_signal(void) {
    REQUIRE(raise(SIGUSR2) == 0);
}

/* SIGUSR2 arrives after the last rank is released, and before SIGUSR1 is resent. */
static void jump_before_resend(void) {
    struct sigaction action = {.sa_sigaction = count_delivery, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
    REQUIRE(signal(SIGUSR2, jump_out_of_handler) != SIG_ERR);
    lock_set_deferred_signal_handler(raise_jumping_signal);
    if (!sigsetjmp(jump_buffer, true)) {
        lock_acquire(&inner_lock, RANK_MHEAP);
        REQUIRE(raise(SIGUSR1) == 0 && delivery_count == 0);
        thread_locks.deferred_signal = SIGURG;
        lock_release(&inner_lock, RANK_MHEAP);
    }
    REQUIRE(delivery_count == 1);
    lock_acquire(&inner_lock, RANK_MHEAP);
    REQUIRE(raise(SIGUSR1) == 0);
    lock_release(&inner_lock, RANK_MHEAP);
    REQUIRE(delivery_count == 2);
}

Test(signal_deferral, loses_no_signal_when_another_handler_calls_siglongjmp) {
    run_in_child(jump_before_resend);
}

struct node {
    DUSK_PTR(struct node) next;
    size_t value;
};
DUSK_TYPE(node_type, struct node, next);

constexpr size_t LIST_LENGTH = 20000;

static struct node *create_list(void) {
    struct node *list = nullptr;
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        struct node *node = DUSK_NEW(node_type);
        DUSK_SET(node, next, list);
        node->value = i;
        list = node;
        dusk_keep_alive(dusk_new_bytes(100));
    }
    return list;
}

static void check_list(const struct node *list) {
    for (size_t i = LIST_LENGTH; i--; list = list->next)
        REQUIRE(list->value == i);
}

static void fork_in_handler_while_collecting(void) {
    REQUIRE(signal(SIGALRM, fork_and_return) != SIG_ERR);
    struct node *list = create_list();
    arm_timer();
    while (fork_count < FORK_COUNT) {
        bool was_child = is_child;
        struct node *previous = list;
        list = create_list();
        if (was_child || fork_count % 4 == 0)
            dusk_collect();
        check_list(previous);
        if (was_child) {
            dusk_check_heap();
            _exit(0);
        }
    }
}

Test(fork, both_processes_return_from_a_handler_that_interrupted_the_collector) {
    run_in_child(fork_in_handler_while_collecting);
}
