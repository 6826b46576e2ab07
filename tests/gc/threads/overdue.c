/* Threads that cannot acknowledge a pause in time. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "holder.h"

static atomic_int progress_count;

static void *make_progress(void *) {
    while (holder_stage != HOLDER_DONE)
        progress_count++;
    return nullptr;
}

static void wait_for_release(void) {
    holder_stage = HOLDER_HOLDING;
    while (holder_stage == HOLDER_HOLDING)
        syscall(SYS_sched_yield);
}

static void *hold_with_every_signal_masked(void *) {
    uint64_t all = UINT64_MAX;
    uint64_t previous = 0;
    void *volatile object = holder_take_object(0);
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &previous, sizeof all) == 0);
    wait_for_release();
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous, nullptr, sizeof all) == 0);
    spin_until_at_least(&holder_stage, HOLDER_DONE);
    return object ? nullptr : &holder_stage;
}

/* The child makes an interposed call, which must not count as its parent's blocking region. */
static void *hold_during_vfork(void *) {
    void *volatile object = holder_take_object(0);
    /* NOLINTBEGIN(*-vfork,*.vfork,*.Vfork,bugprone-unsafe-functions,cert-msc*): the call under
     * test. */
    if (vfork() == 0) {
        holder_stage = HOLDER_HOLDING;
        while (holder_stage == HOLDER_HOLDING)
            usleep(1000);
        _exit(0);
    }
    /* NOLINTEND(*-vfork,*.vfork,*.Vfork,bugprone-unsafe-functions,cert-msc*) */
    REQUIRE(wait(nullptr) > 0);
    spin_until_at_least(&holder_stage, HOLDER_DONE);
    return object ? nullptr : &holder_stage;
}

/* The holder waits for this thread's allocation and for a third thread, so a pause that waited for
 * the holder would never end. */
static void check_others_run_meanwhile(void *(*holder)(void *)) {
    dusk_collect();
    watch object = holder_make_object(0);
    pthread_t thread = start_thread(holder, nullptr);
    pthread_t bystander = start_thread(make_progress, nullptr);
    spin_until_at_least(&holder_stage, HOLDER_HOLDING);
    struct dusk_gc_stats before = read_gc_stats();
    make_garbage(32 * MIB);
    spin_until_at_least(&progress_count, progress_count + 1000);
    struct dusk_gc_stats after = read_gc_stats();
    REQUIRE(after.cycles == before.cycles && after.pauses == before.pauses + 1);
    holder_stage = HOLDER_RELEASED;
    REQUIRE_KEPT(object);
    REQUIRE(read_gc_stats().cycles > before.cycles);
    holder_stage = HOLDER_DONE;
    join_thread(thread);
    join_thread(bystander);
}

CASE(a_fully_masked_thread_prevents_freeing_and_stalls_no_other, .options = "markers=0") {
    check_others_run_meanwhile(hold_with_every_signal_masked);
}

CASE(a_thread_in_vfork_prevents_freeing_and_stalls_no_other, .options = "markers=0") {
    check_others_run_meanwhile(hold_during_vfork);
}

/* It can take a signal for only a few microseconds in each 30 ms. */
static void *sleep_masked_repeatedly(void *) {
    uint64_t all = UINT64_MAX;
    uint64_t previous = 0;
    progress_count++;
    while (holder_stage != HOLDER_DONE) {
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &previous, sizeof all);
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 30'000'000}, nullptr);
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous, nullptr, sizeof all);
    }
    return nullptr;
}

CASE(cycles_complete_between_the_long_calls_of_several_threads) {
    constexpr int thread_count = 4;
    for (int i = 0; i < thread_count; i++) {
        start_thread(sleep_masked_repeatedly, nullptr);
        usleep(7000);
    }
    spin_until_at_least(&progress_count, thread_count);
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
}
