/* dusk's fallback for each system call that an older kernel or a container may deny. */
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "runtime/tasks.h"
#include "syscall_filter.h"

#define TRACKED "track_writes=1"

static void require_conservative_cycles_to_stop_the_world(void) {
    struct node **holder = dusk_gc_malloc(sizeof *holder);
    for (int i = 0; i < 8; i++) {
        *holder = list_create(1000);
        make_garbage(2 * MIB);
        dusk_collect();
        list_check(*holder, 1000);
    }
    struct dusk_gc_stats stats = read_gc_stats();
    REQUIRE(stats.cycles >= 8 && stats.stopped_cycles == stats.cycles && !stats.tracked_cycles);
}

CASE(without_pagemap_scan, .options = TRACKED ",gctrace=1", .stderr_pattern = "\\(stopped\\)") {
    deny_syscalls_newer_than(LINUX(6, 6));
    require_conservative_cycles_to_stop_the_world();
}

CASE(without_write_protection, .options = TRACKED) {
    deny_syscall_with_argument(SYS_ioctl, 1, UFFDIO_API, EINVAL);
    require_conservative_cycles_to_stop_the_world();
}

/* As in most containers. */
CASE(without_userfaultfd, .options = TRACKED) {
    deny_syscall(SYS_userfaultfd, EPERM);
    require_conservative_cycles_to_stop_the_world();
}

CASE(without_membarrier_no_cycle_is_tracked, .options = TRACKED) {
    deny_syscall(SYS_membarrier, ENOSYS);
    require_conservative_cycles_to_stop_the_world();
}

static int pipe_fds[2];

static void write_byte(void *) {
    REQUIRE(write(pipe_fds[1], "x", 1) == 1);
}

static void read_byte_with_raw_syscall(void *) {
    char byte = 0;
    dusk_go(write_byte, nullptr);
    REQUIRE(syscall(SYS_read, pipe_fds[0], &byte, 1) == 1);
}

static void block_the_only_processor(void) {
    REQUIRE(pipe(pipe_fds) == 0);
    for (int i = 0; i < 5; i++) {
        task_start(read_byte_with_raw_syscall, nullptr);
        task_wait_all();
    }
}

CASE(without_membarrier_a_blocked_goroutine_releases_its_processor, .options = "GOMAXPROCS=1") {
    deny_syscall(SYS_membarrier, ENOSYS);
    block_the_only_processor();
}

CASE(without_any_barrier_the_scheduler_aborts, .options = "GOMAXPROCS=1",
     .abort_pattern = "needs membarrier or sched_setaffinity") {
    deny_syscall(SYS_membarrier, EPERM);
    deny_syscall(SYS_sched_setaffinity, EPERM);
    block_the_only_processor();
}

static atomic_bool is_stopped;

static void stop_spinning(void *) {
    is_stopped = true;
}

static void spin_until_stopped(void *) {
    dusk_go(stop_spinning, nullptr);
    while (!is_stopped)
        continue;
}

CASE(without_timers_a_spinning_goroutine_releases_its_processor, .options = "GOMAXPROCS=1") {
    deny_syscall(SYS_timer_create, ENOSYS);
    task_start(spin_until_stopped, nullptr);
    task_wait_all();
}

/* The signal reserve lies between the stack's limit and its guard, and is less than 256 KiB. */
static void write_below_stack(void *) {
    volatile char *limit = (char *)__builtin_frame_address(0) - dusk_stack_left();
    for (size_t offset = 4 * KIB; offset <= 256 * KIB; offset += 4 * KIB)
        *(limit - offset) = 1;
}

CASE(without_guard_regions_stacks_are_still_guarded, .abort_pattern = "has overflowed its stack") {
    deny_syscalls_newer_than(LINUX(6, 12));
    task_start(write_below_stack, nullptr);
    task_wait_all();
}

CASE(without_huge_pages) {
    deny_syscall_with_argument(SYS_madvise, 2, MADV_HUGEPAGE, EINVAL);
    deny_syscall_with_argument(SYS_madvise, 2, MADV_NOHUGEPAGE, EINVAL);
    struct node *list = list_create(MIB);
    make_garbage(32 * MIB);
    dusk_collect();
    list_check(list, MIB);
}

static void deny_thread_creation(void) {
    deny_syscall(SYS_clone3, EAGAIN);
    deny_syscall(SYS_clone, EAGAIN);
}

CASE(without_threads_allocation_collects) {
    deny_thread_creation();
    struct node *list = list_create(1000);
    make_garbage(64 * MIB);
    list_check(list, 1000);
    REQUIRE(read_gc_stats().cycles > 1 && read_gc_stats().allocated < 32 * MIB);
}

CASE(without_threads_the_scheduler_aborts,
     .abort_pattern = "pthread_create fails for the scheduler's first thread") {
    deny_thread_creation();
    dusk_go(stop_spinning, nullptr);
}
