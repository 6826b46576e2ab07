/* The program's signals beside dusk's. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "probe.h"

enum { STACK_SIZE = 128 << 10 };

static void *volatile globals[2];
static atomic_int stage, call_count;

static void *take_global(size_t index) {
    void *object = globals[index];
    globals[index] = nullptr;
    return object;
}

static void hold_second(int) {
    void *volatile held = take_global(1);
    stage = 1;
    while (stage == 1)
        if (call_count)
            usleep(100);
    dusk_keep_alive(held);
}

static void check_holder(void *(*holder)(void *), void *argument) {
    stage = 0;
    watch first = watch_new_in(&globals[0]);
    watch second = watch_new_in(&globals[1]);
    pthread_t thread = start_thread(holder, argument);
    spin_until_at_least(&stage, 1);
    REQUIRE_KEPT(first);
    REQUIRE_KEPT(second);
    stage = 2;
    join_thread(thread);
    REQUIRE_FREED(first);
    REQUIRE_FREED(second);
}

static void *hold_with_all_masked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    REQUIRE(pthread_sigmask(SIG_SETMASK, &all, nullptr) == 0);
    REQUIRE(sigprocmask(SIG_BLOCK, &all, nullptr) == 0);
    void *volatile held = take_global(0);
    hold_second(0);
    dusk_keep_alive(held);
    return unused;
}

CASE(a_thread_masks_every_signal) {
    check_holder(hold_with_all_masked, nullptr);
}

static NOT_INLINED void hold_first_and_raise(void) {
    void *volatile held = take_global(0);
    raise(SIGUSR1);
    dusk_keep_alive(held);
}

static void *hold_on_both_stacks(void *memory) {
    char own[STACK_SIZE] = {0};
    REQUIRE(sigaltstack(&(stack_t){memory ? memory : own, 0, STACK_SIZE}, nullptr) == 0);
    hold_first_and_raise();
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0);
    return nullptr;
}

CASE(a_handler_runs_on_an_alternate_stack_with_every_signal_masked) {
    struct sigaction action = {.sa_handler = hold_second, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
    static void *memory;
    for (call_count = 0; call_count < 2; call_count++) {
        memory = calloc(1, STACK_SIZE);
        check_holder(hold_on_both_stacks, memory);
        check_holder(hold_on_both_stacks, nullptr);
    }
}

static void count_call(int) {
    call_count++;
}

static void *spin(void *unused) {
    stage = 1;
    spin_until_at_least(&stage, 2);
    return unused;
}

static void check_own_sigurg(void) {
    pthread_t thread = start_thread(spin, nullptr);
    spin_until_at_least(&stage, 1);
    for (int cycles = 0; cycles < 20; cycles++)
        dusk_collect();
    REQUIRE(call_count == 0);
    REQUIRE(pthread_kill(thread, SIGURG) == 0);
    spin_until_at_least(&call_count, 1);
    REQUIRE(kill(getpid(), SIGURG) == 0);
    spin_until_at_least(&call_count, 2);
    struct sigaction old;
    REQUIRE(sigaction(SIGURG, nullptr, &old) == 0 && old.sa_handler == count_call);
    REQUIRE(signal(SIGURG, SIG_IGN) == count_call && raise(SIGURG) == 0);
    dusk_collect();
    REQUIRE(call_count == 2);
}

CASE(the_program_handles_sigurg_before_the_collector_starts) {
    REQUIRE(signal(SIGURG, count_call) == SIG_DFL);
    check_own_sigurg();
}

CASE(the_program_handles_sigurg_after_the_collector_starts) {
    dusk_collect();
    REQUIRE(signal(SIGURG, count_call) == SIG_DFL);
    check_own_sigurg();
}

static void *collect_until_released(void *) {
    collect_until(&stage, 1);
    return nullptr;
}

CASE(no_sigurg_of_the_programs_is_lost_during_pauses) {
    constexpr int signal_count = 20000;
    REQUIRE(signal(SIGURG, count_call) == SIG_DFL);
    dusk_collect();
    pthread_t thread = start_thread(collect_until_released, nullptr);
    for (int i = 0; i < signal_count; i++)
        REQUIRE(raise(SIGURG) == 0);
    stage = 1;
    join_thread(thread);
    REQUIRE(call_count == signal_count);
}

static void *read_until_interrupted(void *) {
    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    REQUIRE(read(pipe_ends[0], &(char){0}, 1) < 0 && errno == EINTR);
    stage = 1;
    return nullptr;
}

CASE(a_sigurg_handler_without_sa_restart_interrupts_a_read) {
    dusk_collect();
    REQUIRE(sigaction(SIGURG, &(struct sigaction){.sa_handler = count_call}, nullptr) == 0);
    pthread_t thread = start_thread(read_until_interrupted, nullptr);
    while (!stage) {
        pthread_kill(thread, SIGURG);
        usleep(1000);
    }
}

CASE(the_program_reads_back_its_own_handlers) {
    struct sigaction old;
    REQUIRE(signal(SIGUSR1, count_call) == SIG_DFL);
    REQUIRE(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_second}, &old) == 0);
    REQUIRE(old.sa_handler == count_call && signal(SIGUSR1, old.sa_handler) == hold_second);
    REQUIRE(raise(SIGUSR1) == 0 && call_count == 1);
    REQUIRE(signal(SIGKILL, count_call) == SIG_ERR && signal(-1, count_call) == SIG_ERR);
}

static int sink;

static void write_a_byte(int signal) {
    int saved_errno = errno;
    REQUIRE(write(sink, &signal, 1) == 1);
    call_count++;
    errno = saved_errno;
}

static void *allocate_until_enough_calls(void *unused) {
    while (call_count < 4000) {
        errno = EDOM;
        list_check(list_create(200), 200);
        REQUIRE(errno == EDOM);
    }
    return unused;
}

CASE(a_timer_handler_writes_while_threads_allocate, .options = "stress=1") {
    sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    REQUIRE(sink >= 0 && signal(SIGALRM, write_a_byte) != SIG_ERR);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, nullptr) == 0);
    pthread_t thread = start_thread(allocate_until_enough_calls, nullptr);
    allocate_until_enough_calls(nullptr);
    join_thread(thread);
}

static void check_on_own_stack(int) {
    stack_t stack;
    REQUIRE(sigaltstack(nullptr, &stack) == 0 && !(stack.ss_flags & SS_ONSTACK));
    call_count++;
}

static void do_nothing(void *) {
}

CASE(a_handler_keeps_its_flags_mask_and_stack_after_the_scheduler_starts) {
    static char signal_stack[STACK_SIZE];
    REQUIRE(sigaltstack(&(stack_t){signal_stack, 0, STACK_SIZE}, nullptr) == 0);
    struct sigaction action = {.sa_handler = check_on_own_stack, .sa_flags = SA_NODEFER};
    sigaddset(&action.sa_mask, SIGURG);
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
    dusk_go(do_nothing, nullptr);
    dusk_collect();
    REQUIRE(sigaction(SIGUSR2, &action, nullptr) == 0 && sigaction(SIGURG, &action, nullptr) == 0);
    const int signals[] = {SIGUSR1, SIGUSR2, SIGURG};
    for (int i = 0; i < 3; i++) {
        struct sigaction actual;
        REQUIRE(sigaction(signals[i], nullptr, &actual) == 0);
        REQUIRE((actual.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART)) == SA_NODEFER);
        REQUIRE(sigismember(&actual.sa_mask, SIGURG));
        REQUIRE(raise(signals[i]) == 0 && call_count == i + 1);
    }
}

static char shared_signal_stack[STACK_SIZE];

static void *spin_with_signal_stack(void *) {
    REQUIRE(sigaltstack(&(stack_t){shared_signal_stack, 0, STACK_SIZE}, nullptr) == 0);
    spin(nullptr);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0);
    return nullptr;
}

CASE(a_pause_writes_nothing_to_a_signal_stack) {
    pthread_t thread = start_thread(spin_with_signal_stack, nullptr);
    spin_until_at_least(&stage, 1);
    dusk_collect();
    stage = 2;
    join_thread(thread);
    for (size_t i = 0; i < STACK_SIZE; i++)
        REQUIRE(shared_signal_stack[i] == 0);
}

static void *spin_then_accept_sigurg(void *set) {
    spin(nullptr);
    siginfo_t information;
    REQUIRE(sigwaitinfo(set, &information) == SIGURG && information.si_code == SI_USER);
    REQUIRE(sigtimedwait(set, nullptr, &(struct timespec){}) < 0 && errno == EAGAIN);
    return nullptr;
}

CASE(the_program_masks_sigurg_and_accepts_only_its_own) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, nullptr) == 0);
    pthread_t thread = start_thread(spin_then_accept_sigurg, &set);
    spin_until_at_least(&stage, 1);
    dusk_collect();
    REQUIRE(kill(getpid(), SIGURG) == 0);
    dusk_collect();
    stage = 2;
    join_thread(thread);
    REQUIRE(pthread_sigmask(SIG_BLOCK, nullptr, &set) == 0 && sigismember(&set, SIGURG));
}

CASE(a_vfork_child_changes_none_of_its_parents_handlers) {
    dusk_collect();
    REQUIRE(signal(SIGURG, count_call) == SIG_DFL && signal(SIGUSR1, count_call) == SIG_DFL);
    /* NOLINTBEGIN(*-vfork,*.vfork,*.Vfork,bugprone-unsafe-functions,cert-msc*): the call under
     * test. */
    if (vfork() == 0)
        _exit(signal(SIGURG, SIG_DFL) != count_call || signal(SIGUSR1, _exit) != count_call);
    /* NOLINTEND(*-vfork,*.vfork,*.Vfork,bugprone-unsafe-functions,cert-msc*) */
    int status = -1;
    REQUIRE(wait(&status) > 0 && status == 0);
    REQUIRE(raise(SIGURG) == 0 && raise(SIGUSR1) == 0 && call_count == 2);
}

static void use_large_frame(int) {
    volatile char frame[40 * KIB];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = 1;
    call_count += frame[0];
}

static void raise_on_goroutine(void *) {
    REQUIRE(raise(SIGUSR1) == 0);
    stage = 1;
}

CASE(a_large_handler_interrupts_a_small_goroutine, .options = "stack_size=16KiB") {
    REQUIRE(signal(SIGUSR1, use_large_frame) == SIG_DFL);
    dusk_go(raise_on_goroutine, nullptr);
    collect_until(&stage, 1);
    REQUIRE(call_count == 1);
}

/* musl has no setcontext. */
#ifdef __GLIBC__

static ucontext_t saved_context;

static void resume_saved_context(int) {
    setcontext(&saved_context);
}

static NOT_INLINED void overwrite_stack_and_exit(void) {
    volatile char frame[8 * KIB];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = -1;
    if (frame[0])
        pthread_exit(nullptr); /* runs each record on libc's cleanup list */
}

static void *leave_sleep_by_setcontext(void *) {
    REQUIRE(getcontext(&saved_context) == 0);
    if (stage == 0) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, SIGUSR1);
        stage = 1;
        REQUIRE(pthread_sigmask(SIG_BLOCK, &set, nullptr) == 0 && raise(SIGUSR1) == 0);
        sigemptyset(&set);
        sigsuspend(&set);
    }
    stage = 2;
    overwrite_stack_and_exit();
    return &stage;
}

CASE(a_handler_leaves_a_sleep_by_setcontext) {
    REQUIRE(signal(SIGUSR1, resume_saved_context) == SIG_DFL);
    REQUIRE(join_thread(start_thread(leave_sleep_by_setcontext, nullptr)) == nullptr && stage == 2);
    dusk_collect();
}

#endif
