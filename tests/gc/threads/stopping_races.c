/* Threads that do not acknowledge a pause, or that /proc cannot show. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver.h"

static void *volatile root;
static atomic_int stage;

/* By a raw call, as libc itself does. */
static void mask_every_signal(int how) {
    uint64_t set = UINT64_MAX;
    REQUIRE(syscall(SYS_rt_sigprocmask, how, &set, nullptr, sizeof set) == 0);
}

static watch held;

static void *hold_with_signals_masked(void *unused) {
    void *volatile object = nullptr;
    held = watch_new_in(&object);
    spin_until_at_least(&stage, 1);
    mask_every_signal(SIG_BLOCK);
    stage = 2;
    spin_until_at_least(&stage, 3);
    mask_every_signal(SIG_UNBLOCK);
    spin_until_at_least(&stage, 4);
    return object ? unused : &stage;
}

/* The thread waits for the allocation, which is far past the hard goal. */
static void allocate_while_masked(void (*before)(void)) {
    pthread_t thread = start_thread(hold_with_signals_masked, nullptr);
    before();
    stage = 1;
    spin_until_at_least(&stage, 2);
    uint64_t cycles = read_gc_stats().cycles;
    root = dusk_new_bytes(64 * MIB);
    REQUIRE(read_gc_stats().cycles == cycles);
    stage = 3;
    REQUIRE_KEPT(held);
    stage = 4;
    join_thread(thread);
}

CASE(a_first_pause_is_abandoned_while_a_thread_masks_every_signal, .options = "markers=0") {
    allocate_while_masked(dusk_collect);
}

CASE(allocation_does_not_wait_for_a_last_pause_that_is_abandoned, .options = "markers=0") {
    allocate_while_masked(driver_start);
}

/* A wrapper then gives it a record, but not the bounds of its stack. */
static void *sleep_once_and_spin(void *unused) {
    usleep(1);
    stage = 1;
    spin_until_at_least(&stage, 2);
    return unused;
}

CASE(a_cycle_ends_with_an_unknown_stack_and_no_descriptor_free,
     .options = "markers=0,collector=insertion") {
    driver_start();
    driver_start_unknown_thread(sleep_once_and_spin);
    spin_until_at_least(&stage, 1);
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max}) == 0);
    driver_finish();
    REQUIRE(!driver_is_marking());
    stage = 2;
}

static bool *main_thread_barrier;

static void allocate_again(void *) {
    root = DUSK_NEW(node_type);
    main_thread_barrier = &dusk_thread_barrier;
    stage = 1;
}

/* Any other thread's would be unmapped by now, or be part of a new thread's stack. */
static void *collect_and_watch_its_thread_local(void *main_thread) {
    join_thread((pthread_t)main_thread);
    REQUIRE(stage == 1);
    *main_thread_barrier = true;
    dusk_collect();
    REQUIRE(*main_thread_barrier);
    _exit(0);
}

/* The main thread stays a zombie, which the others are only for a moment. */
CASE(a_pause_leaves_alone_a_zombie_that_allocated_in_a_late_destructor,
     .options = DRIVEN ",generational=0") {
    root = DUSK_NEW(node_type);
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, allocate_again) == 0 && pthread_setspecific(key, &key) == 0);
    start_thread(collect_and_watch_its_thread_local, (void *)pthread_self());
    pthread_exit(nullptr);
}
