/* The scheduler's SIGSEGV handler leaves the program's set-up as it was. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "runtime/tasks.h"

static char signal_stack[64 * KIB];
static char *page;
static atomic_int fault_count, nested_count;
static atomic_bool ran_on_signal_stack;

static void do_nothing(void *) {
}

static void start_scheduler(void) {
    task_start(do_nothing, nullptr);
    task_wait_all();
}

static void fill_signal_stack(int) {
    char frame[16 * KIB];
    memset(frame, 0xff, sizeof frame);
    dusk_keep_alive(frame);
    nested_count++;
}

static void unprotect_page(int, siginfo_t *information, void *) {
    ran_on_signal_stack =
        (uintptr_t)__builtin_frame_address(0) - (uintptr_t)signal_stack < sizeof signal_stack;
    REQUIRE(raise(SIGUSR1) == 0);
    dusk_collect();
    REQUIRE(information->si_addr == page && mprotect(page, 1, PROT_READ | PROT_WRITE) == 0);
    fault_count++;
}

static void install_handlers(int fault_flags) {
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack},
                        nullptr) == 0);
    REQUIRE(sigaction(SIGUSR1,
                      &(struct sigaction){.sa_handler = fill_signal_stack, .sa_flags = SA_ONSTACK},
                      nullptr) == 0);
    REQUIRE(sigaction(SIGSEGV,
                      &(struct sigaction){.sa_sigaction = unprotect_page,
                                          .sa_flags = SA_SIGINFO | fault_flags},
                      nullptr) == 0);
}

static void fault_and_resume(void *) {
    page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct node *list = list_create(100);
    *(volatile char *)page = 1;
    list_check(list, 100);
    REQUIRE(fault_count == 1 && nested_count == 1);
}

static struct sigaction get_fault_action(void) {
    struct sigaction action;
    REQUIRE(sigaction(SIGSEGV, nullptr, &action) == 0);
    return action;
}

CASE(the_default_action_reads_back) {
    start_scheduler();
    REQUIRE(get_fault_action().sa_handler == SIG_DFL &&
            !(get_fault_action().sa_flags & SA_ONSTACK));
    REQUIRE(signal(SIGSEGV, SIG_IGN) == SIG_DFL && raise(SIGSEGV) == 0);
    REQUIRE(signal(SIGSEGV, SIG_DFL) == SIG_IGN);
}

CASE(a_handler_without_sa_onstack_runs_on_the_interrupted_stack) {
    install_handlers(0);
    start_scheduler();
    REQUIRE(get_fault_action().sa_sigaction == unprotect_page &&
            !(get_fault_action().sa_flags & SA_ONSTACK));
    fault_and_resume(nullptr);
    REQUIRE(!ran_on_signal_stack);
}

CASE(a_handler_with_sa_onstack_runs_on_the_signal_stack) {
    start_scheduler();
    install_handlers(SA_ONSTACK);
    fault_and_resume(nullptr);
    REQUIRE(ran_on_signal_stack);
}

GO_CASE(a_one_shot_handler_resumes_a_goroutine) {
    install_handlers((int)SA_RESETHAND);
    fault_and_resume(nullptr);
    REQUIRE(get_fault_action().sa_handler == SIG_DFL);
}

CASE(an_unhandled_fault_kills_by_sigsegv) {
    start_scheduler();
    pid_t child = fork();
    if (!child) {
        page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        _exit(*(volatile char *)page);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
            WTERMSIG(status) == SIGSEGV);
}

static void overflow_stack(void *) {
    volatile char frame[450 * KIB];
    frame[0] = 1;
    dusk_keep_alive((void *)frame);
}

CASE(a_later_handler_does_not_replace_the_report_of_overflow,
     .abort_pattern = "has overflowed its stack") {
    start_scheduler();
    install_handlers(0);
    task_start(overflow_stack, nullptr);
    task_wait_all();
}
