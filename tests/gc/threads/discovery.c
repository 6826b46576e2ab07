/* Threads that no wrapper started, that mask the stop signal, or that /proc cannot show. */
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "holder.h"
#include "support/process.h"

static void hold_when_notified(union sigval) {
    holder_hold();
}

static const struct sigevent notification = {.sigev_notify = SIGEV_THREAD,
                                             .sigev_notify_function = hold_when_notified};

static void check_timer_thread(void) {
    watch object = holder_make_object(0);
    struct sigevent event = notification;
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, nullptr) == 0);
    holder_check(object);
}

CASE(a_timer_thread_holds_a_root) {
    check_timer_thread();
}

CASE(an_aio_thread_holds_a_root) {
    watch object = holder_make_object(0);
    static char byte;
    static struct aiocb request;
    request = (struct aiocb){.aio_fildes = open("/dev/zero", O_RDONLY | O_CLOEXEC),
                             .aio_buf = &byte,
                             .aio_nbytes = 1,
                             .aio_sigevent = notification};
    REQUIRE(aio_read(&request) == 0);
    holder_check(object);
}

CASE(a_timer_thread_is_found_with_no_descriptor_free) {
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) == 0);
    check_timer_thread();
}

/* Without the privilege for chroot, the limit alone keeps /proc from being opened. */
CASE(a_timer_thread_is_found_without_procfs) {
    REQUIRE(chdir("/dev") == 0);
    REQUIRE(syscall(SYS_chroot, ".") == 0 ? access("/proc/self", F_OK) != 0 : errno == EPERM);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) == 0);
    check_timer_thread();
}

static void *hold_with_stop_signal_masked(void *) {
    uint64_t set = (uint64_t)1 << (SIGURG - 1);
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &set, nullptr, sizeof set) == 0);
    holder_hold();
    sigset_t pending;
    REQUIRE(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
    return nullptr;
}

CASE(a_thread_masks_the_stop_signal_by_a_raw_call) {
    watch object = holder_make_object(0);
    pthread_t thread = start_thread(hold_with_stop_signal_masked, nullptr);
    holder_check(object);
    join_thread(thread);
}

static atomic_int credential_change_count;

static void *change_credentials(void *) {
    sigset_t all;
    sigfillset(&all);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &all, nullptr) == 0);
    for (int i = 0; i < 300; i++) {
        REQUIRE(setuid(getuid()) == 0);
        credential_change_count++;
    }
    return nullptr;
}

/* glibc makes every thread take part in setuid through the signal that dusk falls back on. */
CASE(setuid_works_while_masked_threads_are_stopped) {
    check_timer_thread();
    start_thread(change_credentials, nullptr);
    collect_until(&credential_change_count, 300);
}

static int hold_in_raw_thread(void *) {
    holder_hold();
    return 0;
}

CASE(a_thread_from_a_raw_clone_holds_a_root) {
    constexpr size_t stack_bytes = 256 * KIB;
    dusk_collect();
    watch object = holder_make_object(0);
    static char *stack;
    stack = malloc(stack_bytes);
    REQUIRE(stack);
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    REQUIRE(clone(hold_in_raw_thread, stack + stack_bytes, flags, nullptr) > 0);
    holder_check(object);
}

/* Such a thread masks every signal. A kernel that refuses io_uring starts none. */
CASE(a_kernel_worker_prevents_no_cycle) {
    dusk_collect();
    size_t thread_count = process_count_threads();
    struct io_uring_params parameters = {.flags = IORING_SETUP_SQPOLL};
    bool has_worker = syscall(SYS_io_uring_setup, 1, &parameters) >= 0;
    REQUIRE(process_count_threads() == thread_count + has_worker);
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
}
