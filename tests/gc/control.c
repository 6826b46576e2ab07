/* Threads that attach and detach, the stop signal, and <dusk/control.h>. */
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"

static void *volatile global;
static watch watched;
static atomic_int stage, finalized_count;
static atomic_size_t external_bytes, max_external_bytes;

/* Returns non-NULL if a signal interrupted it. */
static void *sleep_raw(void *) {
    stage = 1;
    long result = syscall(SYS_nanosleep, &(struct timespec){0, 100000000}, nullptr);
    stage = 2;
    return result ? &stage : nullptr;
}

static void *collect_during_the_sleep(void *(*sleeper)(void *)) {
    pthread_t thread = start_thread(sleeper, nullptr);
    spin_until_at_least(&stage, 1);
    collect_until(&stage, 2);
    return join_thread(thread);
}

CASE(a_pause_interrupts_a_raw_sleep) {
    REQUIRE(collect_during_the_sleep(sleep_raw));
}

static void *sleep_in_a_region(void *unused) {
    struct node *list = list_create(100);
    void *interrupted = dusk_call_blocking(sleep_raw, unused);
    list_check(list, 100);
    return interrupted;
}

CASE(a_pause_does_not_interrupt_a_sleep_in_a_blocking_region, .options = "verify=1") {
    REQUIRE(!collect_during_the_sleep(sleep_in_a_region));
}

static void *sleep_detached(void *unused) {
    void *volatile on_the_stack = nullptr;
    watched = watch_new_in(&on_the_stack);
    dusk_detach_thread();
    void *interrupted = sleep_raw(unused);
    dusk_attach_thread();
    REQUIRE(!watch_is_alive(watched));
    watched = watch_new_in(&on_the_stack);
    REQUIRE_KEPT(watched);
    dusk_detach_thread();
    return interrupted;
}

CASE(a_detached_thread_is_neither_signalled_nor_scanned) {
    REQUIRE(!collect_during_the_sleep(sleep_detached));
    dusk_collect();
}

static void *spin_with_a_list(void *unused) {
    struct node *list = list_create(100);
    stage = 1;
    spin_until_at_least(&stage, 2);
    list_check(list, 100);
    return unused;
}

/* The raw call, since the interposed one reports only the program's own handlers. */
static bool has_kernel_handler(int signal) {
    uintptr_t action[4] = {};
    REQUIRE(syscall(SYS_rt_sigaction, signal, nullptr, action, sizeof(uint64_t)) == 0);
    return action[0] != (uintptr_t)SIG_DFL;
}

static void require_stop_signal(int signal) {
    pthread_t thread = start_thread(spin_with_a_list, nullptr);
    spin_until_at_least(&stage, 1);
    dusk_collect();
    stage = 2;
    join_thread(thread);
    REQUIRE(has_kernel_handler(signal) && !has_kernel_handler(SIGURG));
    REQUIRE(!dusk_set_option("signal", "usr1"));
}

CASE(the_signal_is_chosen_by_name, .options = "signal=SigPwr,verify=1",
     .stderr_pattern = "ignoring a change of signal") {
    require_stop_signal(SIGPWR);
}

CASE(the_signal_is_chosen_by_number, .options = "signal=40,verify=1",
     .stderr_pattern = "ignoring a change of signal") {
    require_stop_signal(40);
}

static void allocate_without_collection(void) {
    DUSK_WITHOUT_COLLECTION;
    uint64_t cycles = read_gc_stats().cycles;
    watched = watch_new();
    dusk_disable_collection();
    dusk_enable_collection();
    make_garbage(32 * MIB);
    REQUIRE_KEPT(watched);
    REQUIRE(read_gc_stats().cycles == cycles);
}

CASE(no_cycle_runs_in_a_scope_without_collection, .options = "stress=1") {
    global = list_create(200000);
    call_and_scrub(allocate_without_collection);
    REQUIRE_FREED(watched);
}

CASE(collection_is_enabled_too_often, .abort_pattern = "collection is not disabled") {
    dusk_enable_collection();
}

static void release_external(void *, void *) {
    external_bytes -= MIB;
    dusk_remove_external(MIB);
    finalized_count++;
}

static NOT_INLINED void *create_owner(void) {
    struct node *owner = DUSK_NEW(node_type);
    dusk_set_finalizer(owner, release_external, nullptr);
    dusk_add_external(MIB);
    external_bytes += MIB;
    max_external_bytes = external_bytes > max_external_bytes ? external_bytes : max_external_bytes;
    return owner;
}

CASE(external_memory_paces_the_collector, .options = "finalizers=queue") {
    enum { LIVE_COUNT = 100, TOTAL_COUNT = 5000 };
    void *const *live_owners = DUSK_NEW_REFS(void, LIVE_COUNT);
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        void *owner = create_owner();
        if (i < LIVE_COUNT)
            DUSK_SET_AT(live_owners, i, owner);
        dusk_run_finalizers();
    }
    REQUIRE_THAT(max_external_bytes < 3 * MIB * LIVE_COUNT, "%zu MiB", max_external_bytes / MIB);
    REQUIRE_THAT(read_gc_stats().cycles < TOTAL_COUNT / 20, "%zu cycles",
                 (size_t)read_gc_stats().cycles);
    dusk_keep_alive(live_owners);
}

CASE(more_external_memory_is_removed_than_added,
     .abort_pattern = "size \\(11\\) exceeds the 10 bytes") {
    dusk_add_external(10);
    dusk_remove_external(11);
}
