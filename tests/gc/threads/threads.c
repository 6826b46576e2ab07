/* Threads and processes that start and end around pauses. */
#include <aio.h>
#include <fcntl.h>
#include <link.h>
#include <mqueue.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"
#include "support/process.h"

static void *volatile global;
static atomic_int stage, completed_count;

static void *check_and_count(void *list) {
    list_check(list, 10);
    completed_count++;
    return nullptr;
}

enum { CREATOR_COUNT = 3, THREADS_PER_CREATOR = 1500 };

/* With an affinity, a new thread waits for its creator before it opens its signals. */
static void *start_detached_threads(void *unused) {
    cpu_set_t cpus;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    REQUIRE(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    REQUIRE(pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus) == 0);
    for (int i = 0; i < THREADS_PER_CREATOR; i++) {
        pthread_t thread;
        spin_until_at_least(&completed_count, stage++ - 16);
        REQUIRE(pthread_create(&thread, &attributes, check_and_count, list_create(10)) == 0);
    }
    return unused;
}

CASE(detached_threads_start_and_end_during_pauses, .options = "stress=1") {
    for (int i = 0; i < CREATOR_COUNT; i++)
        start_thread(start_detached_threads, nullptr);
    spin_until_at_least(&completed_count, CREATOR_COUNT * THREADS_PER_CREATOR);
}

static pthread_mutex_t libc_lock = PTHREAD_MUTEX_INITIALIZER;

/* As libc does at a thread's start and end. */
static void *wait_for_lock_with_all_masked(void *unused) {
    uint64_t all = UINT64_MAX;
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &old, sizeof all);
    stage = 2;
    pthread_mutex_lock(&libc_lock);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, nullptr, sizeof old);
    return unused;
}

static void *hold_lock_until_a_pause(void *unused) {
    pthread_mutex_lock(&libc_lock);
    stage = 1;
    /* A sleep through syscall() ends only when the stop signal's handler returns. */
    syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0);
    pthread_mutex_unlock(&libc_lock);
    return unused;
}

CASE(a_masked_thread_waits_for_a_lock_of_a_stopped_one) {
    start_thread(hold_lock_until_a_pause, nullptr);
    spin_until_at_least(&stage, 1);
    start_thread(wait_for_lock_with_all_masked, nullptr);
    spin_until_at_least(&stage, 2);
    usleep(20000);
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
}

static int visit_module(struct dl_phdr_info *, size_t, void *collects) {
    list_check(list_create(100), 100);
    if (collects)
        dusk_collect();
    return 0;
}

static void *take_libc_locks(void *stream) {
    for (int iteration = 0; !stage; iteration++) {
        flockfile(stream);
        fprintf(stream, "%p\n", (void *)list_create(100));
        funlockfile(stream);
        fflush(nullptr);
        void *volatile block = malloc(5000);
        free(block);
        dusk_free(dusk_malloc(100 * KIB));
        dl_iterate_phdr(visit_module, iteration % 64 ? nullptr : stream);
        sched_yield();
    }
    return nullptr;
}

CASE(threads_stop_holding_allocator_loader_and_stdio_locks, .options = "stress=1") {
    FILE *stream = fopen("/dev/null", "we");
    REQUIRE(stream);
    pthread_t first = start_thread(take_libc_locks, stream);
    pthread_t second = start_thread(take_libc_locks, stream);
    while (read_gc_stats().cycles < 300)
        usleep(1000);
    stage = 1;
    join_thread(first);
    join_thread(second);
}

static void *allocate_until_released(void *unused) {
    while (!stage) {
        struct node *list = list_create(300);
        DUSK_SET((struct node *)global, other, list);
        dusk_keep_alive(dusk_weak_new(dusk_new_bytes(40 * KIB)));
        list_check(list, 300);
    }
    return unused;
}

static void note_finalized(void *, void *) {
    completed_count++;
}

static void drop_finalizable(void) {
    dusk_set_finalizer(DUSK_NEW(node_type), note_finalized, nullptr);
}

static void *fork_repeatedly(void *unused) {
    for (int fork_count = 0; fork_count < 20; fork_count++) {
        struct node *list = list_create(1000);
        pid_t pid = fork();
        REQUIRE(pid >= 0);
        completed_count = 0;
        call_and_scrub(drop_finalizable);
        make_garbage(100 * KIB);
        collect_until(&completed_count, 1);
        list_check(list, 1000);
        list_check(global, 5000);
        list_check(((struct node *)global)->other, 300);
        if (pid == 0)
            _exit(0);
        int status = 0;
        REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
    }
    return unused;
}

static void fork_beside_churn(void) {
    global = list_create(5000);
    DUSK_SET((struct node *)global, other, list_create(300));
    pthread_t thread = start_thread(allocate_until_released, nullptr);
    fork_repeatedly(nullptr);
    join_thread(start_thread(fork_repeatedly, nullptr));
    stage = 1;
    join_thread(thread);
}

CASE(fork_in_mid_cycle, .options = "stress=1") {
    fork_beside_churn();
}

CASE(fork_in_mid_cycle_under_verify, .options = "stress=1,verify=1") {
    fork_beside_churn();
}

static void *outlive_main(void *main_thread) {
    struct node *list = list_create(1000);
    join_thread(*(pthread_t *)main_thread);
    call_and_scrub(drop_finalizable);
    collect_until(&completed_count, 1);
    make_garbage(16 * MIB);
    list_check(list, 1000);
    fputs("outlived main\n", stderr);
    return nullptr;
}

/* dusk's threads then have to end by themselves, or the process never would. */
CASE(main_calls_pthread_exit, .stderr_pattern = "^outlived main$") {
    static pthread_t main_thread;
    main_thread = pthread_self();
    dusk_collect();
    start_thread(outlive_main, &main_thread);
    pthread_exit(nullptr);
}

static void *hold_global(void *unused) {
    void *volatile held = global;
    global = nullptr;
    stage = 1;
    spin_until_at_least(&stage, 2);
    dusk_keep_alive(held);
    return unused;
}

CASE(no_descriptor_is_free_during_a_pause) {
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    REQUIRE(open("/dev/null", O_RDONLY | O_CLOEXEC) < 0);
    watch held = watch_new_in(&global);
    pthread_t thread = start_thread(hold_global, nullptr);
    spin_until_at_least(&stage, 1);
    require_kept_until_joined(held, thread, &stage);
    completed_count = 0;
    call_and_scrub(drop_finalizable);
    collect_until(&completed_count, 1);
}

static void use_list_when_notified(union sigval) {
    struct node *list = list_create(1000);
    dusk_collect();
    list_check(list, 1000);
    completed_count++;
}

/* libc starts these threads itself, with every signal masked, from a helper thread of its own. */
CASE(a_timer_thread_uses_the_collector, .options = "stress=1,verify=1") {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = use_list_when_notified};
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int iteration = 1; iteration <= 20; iteration++) {
        REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, nullptr) == 0);
        collect_until(&completed_count, iteration);
    }
}

CASE(libcs_helpers_for_message_queues_and_aio_hang_nothing) {
    char name[32];
    snprintf(name, sizeof name, "/dusk-test-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    REQUIRE(queue >= 0 && mq_unlink(name) == 0);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = use_list_when_notified};
    REQUIRE(mq_notify(queue, &event) == 0);
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    static struct aiocb request;
    request = (struct aiocb){.aio_fildes = ends[0], .aio_buf = name, .aio_nbytes = 1};
    REQUIRE(aio_read(&request) == 0);
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
    REQUIRE(mq_send(queue, "", 1, 0) == 0);
    collect_until(&completed_count, 1);
}

static void *allocate_short_list(void *unused) {
    list_check(list_create(10), 10);
    return unused;
}

static size_t measure_metadata_after_threads(int count) {
    for (int i = 0; i < count; i++)
        join_thread(start_thread(allocate_short_list, nullptr));
    struct dusk_heap_stats stats;
    dusk_read_heap_stats(&stats);
    return stats.metadata;
}

CASE(records_of_dead_threads_are_reused) {
    size_t before = measure_metadata_after_threads(100);
    REQUIRE(measure_metadata_after_threads(3000) <= before + MIB);
}

CASE(malloc_alone_brings_no_handler_and_no_thread) {
    for (size_t size = 1; size < 64 * MIB; size *= 2)
        dusk_free(dusk_calloc(1, size));
    REQUIRE(usleep(1000) == 0);
    uintptr_t kernel_action[4];
    REQUIRE(syscall(SYS_rt_sigaction, SIGURG, nullptr, kernel_action, sizeof(uint64_t)) == 0);
    REQUIRE(kernel_action[0] == (uintptr_t)SIG_DFL && process_count_threads() == 1);
    dusk_collect();
    REQUIRE(syscall(SYS_rt_sigaction, SIGURG, nullptr, kernel_action, sizeof(uint64_t)) == 0);
    REQUIRE(kernel_action[0] != (uintptr_t)SIG_DFL && process_count_threads() > 1);
}
