/* Children that no fork handler announces, and execve, beside pauses. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "holder.h"

static void *collect_repeatedly(void *) {
    for (;;)
        dusk_collect();
    return nullptr;
}

static void require_clean_exit(pid_t child) {
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, __WALL) == child);
    REQUIRE_THAT(status == 0, "status %#x", status);
}

static void set_signal_mask(uint64_t mask) {
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask) == 0);
}

/* Returns with every signal masked, and a pause's signal 33 pending. */
static void wait_for_stop_request(void) {
    dusk_collect();
    start_thread(collect_repeatedly, nullptr);
    set_signal_mask(UINT64_MAX);
    for (uint64_t pending = 0; !(pending >> (33 - 1) & 1);)
        syscall(SYS_rt_sigpending, &pending, sizeof pending);
}

CASE(no_stop_signal_is_pending_after_execve) {
    wait_for_stop_request();
    execlp("grep", "grep", "-qx", "SigPnd:.0*", "/proc/self/status", nullptr);
    REQUIRE(false);
}

CASE(the_child_of_a_raw_fork_ignores_its_parents_stop_request) {
    wait_for_stop_request();
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    set_signal_mask(0);
    if (child == 0)
        _exit(usleep(1));
    require_clean_exit(child);
}

static int sleep_until_released(void *) {
    while (holder_stage < HOLDER_RELEASED)
        usleep(20000);
    return 0;
}

static NOT_INLINED void hold_beneath_array(void) {
    holder_hold();
}

static void *hold_beside_clone(void *) {
    alignas(16) char stack[64 * KIB] = {};
    pid_t child = clone(sleep_until_released, stack + sizeof stack, CLONE_VM | SIGCHLD, nullptr);
    hold_beneath_array();
    require_clean_exit(child);
    return nullptr;
}

CASE(a_sleeping_clone_child_does_not_make_its_creator_count_as_blocked) {
    watch object = holder_make_object(0);
    pthread_t thread = start_thread(hold_beside_clone, nullptr);
    spin_until_at_least(&holder_stage, HOLDER_HOLDING);
    usleep(30000);
    holder_check(object);
    join_thread(thread);
}

static int sleep_briefly(void *) {
    return usleep(1);
}

CASE(a_clone_child_registers_no_thread_before_the_collector_starts) {
    static char stack[64 * KIB];
    require_clean_exit(clone(sleep_briefly, stack + sizeof stack, CLONE_VM | SIGCHLD, nullptr));
    watch object = holder_make_object(0);
    start_thread(collect_repeatedly, nullptr);
    void *volatile pointer = holder_take_object(0);
    for (uint64_t end = read_gc_stats().cycles + 3; read_gc_stats().cycles < end;) {
    }
    REQUIRE(watch_is_alive(object) && pointer);
}
