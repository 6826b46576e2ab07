/* Programs that call dusk, to be traced and profiled. */
#include <dusk.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/scenario.h"

#define PROFILED_FUNCTION __attribute__((noinline, used)) static

enum { MIB = 1 << 20, THREAD_COUNT = 4 };

struct node {
    DUSK_PTR(struct node) next;
    DUSK_PTR(void) other;
};
DUSK_TYPE(node_type, struct node, next, other);

static struct node *volatile list;
static void *volatile sink;

PROFILED_FUNCTION void allocate_list(size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(struct node); i++) {
        struct node *node = DUSK_NEW(node_type);
        DUSK_SET(node, next, list);
        list = node;
    }
}

PROFILED_FUNCTION void allocate_garbage(size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(struct node); i++)
        sink = DUSK_NEW(node_type);
}

static void run_cycles(int count) {
    for (int i = 0; i < count; i++)
        dusk_collect();
}

static void *allocate_in_thread(void *unused) {
    allocate_garbage((size_t)16 * MIB);
    return unused;
}

/* Prints what the trace must agree with. */
static void collects(void) {
    pthread_t threads[THREAD_COUNT];
    allocate_list((size_t)8 * MIB);
    for (int i = 0; i < THREAD_COUNT; i++)
        REQUIRE(pthread_create(&threads[i], nullptr, allocate_in_thread, nullptr) == 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    dusk_collect();
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    printf("%lu %lu %lu %zu", stats.cycles, stats.pauses, stats.pause_total_ns, stats.live);
}

static void is_killed(void) {
    run_cycles(300);
    raise(SIGKILL);
}

static void yield_often(void *count) {
    for (;; ++*(atomic_int *)count)
        dusk_yield();
}

static void is_killed_while_writing(void) {
    static atomic_int count;
    for (int i = 0; i < THREAD_COUNT; i++)
        dusk_go(yield_often, &count);
    while (count < 20000)
        sched_yield();
    raise(SIGKILL);
}

/* Three processes, of 3, 7 and 13 cycles. The last execs another with 300 more. */
static void forks_and_execs(void) {
    run_cycles(1);
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0) {
            REQUIRE(chdir("/") == 0);
            run_cycles(i ? 13 : 7);
            if (i)
                execl("/proc/self/exe", "successor", "is_killed", nullptr);
            _exit(0);
        }
        run_cycles(1);
    }
    while (wait(nullptr) > 0) {
    }
}

static void closes_descriptors(void) {
    run_cycles(1);
    for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++)
        close(descriptor);
    int file = open("own", O_WRONLY | O_CREAT, 0666);
    run_cycles(299);
    struct stat status;
    REQUIRE(file == STDERR_FILENO + 1 && fstat(file, &status) == 0 && status.st_size == 0);
    REQUIRE(dup(file) == file + 1);
}

static void starts_by_call(void) {
    run_cycles(5);
    REQUIRE(dusk_set_option("trace", "out"));
    run_cycles(3);
    REQUIRE(dusk_set_option("trace", "off"));
    run_cycles(5);
}

static dusk_waitgroup group;

static void receive_all(void *channel) {
    for (int value; dusk_chan_recv((dusk_chan *)channel, &value);) {
    }
    dusk_waitgroup_done(&group);
}

static void send_many(void *channel) {
    for (int i = 0; i < strtol(scenario_argument, nullptr, 10); i++)
        dusk_chan_send((dusk_chan *)channel, &i);
    dusk_chan_close(channel);
    dusk_waitgroup_done(&group);
}

static void passes_messages(void) {
    dusk_chan *channel = dusk_chan_new(sizeof(int), 0);
    dusk_waitgroup_add(&group, 2);
    dusk_go(receive_all, channel);
    dusk_go(send_many, channel);
    dusk_waitgroup_wait(&group);
}

static atomic_int spinning_count;

static void spin_until_both_run(void *) {
    for (spinning_count++; spinning_count < 2;) {
    }
    dusk_waitgroup_done(&group);
}

static void is_preempted(void) {
    dusk_waitgroup_add(&group, 2);
    dusk_go(spin_until_both_run, nullptr);
    dusk_go(spin_until_both_run, nullptr);
    dusk_waitgroup_wait(&group);
}

#define DEFINE_ALLOCATOR(name, count, call) \
    PROFILED_FUNCTION void name(void) {     \
        for (int i = 0; i < count; i++)     \
            sink = call;                    \
    }

/* 8 MiB each. */
DEFINE_ALLOCATOR(allocate_tiny, MIB, dusk_new_bytes(8))
DEFINE_ALLOCATOR(allocate_conservative, MIB / 8, dusk_gc_malloc(63))
DEFINE_ALLOCATOR(allocate_large, 8, dusk_new_bytes(MIB - 1))
DEFINE_ALLOCATOR(allocate_manual, MIB / 128, dusk_malloc(1024))

static void allocate_in_goroutine(void *) {
    allocate_garbage((size_t)8 * MIB);
    dusk_waitgroup_done(&group);
}

static void allocates(void) {
    allocate_list((size_t)8 * MIB);
    dusk_waitgroup_add(&group, 1);
    dusk_go(allocate_in_goroutine, nullptr);
    dusk_waitgroup_wait(&group);
    allocate_tiny();
    allocate_conservative();
    allocate_large();
    allocate_manual();
    dusk_collect();
    size_t length = 0;
    for (const struct node *node = list; node; node = node->next)
        length++;
    REQUIRE(length == (size_t)8 * MIB / sizeof(struct node));
}

#define DEFINE_NODE_ALLOCATOR(name)     \
    PROFILED_FUNCTION void name(void) { \
        sink = DUSK_NEW(node_type);     \
        __asm__ volatile("# " #name);   \
    }

DEFINE_NODE_ALLOCATOR(allocate_even)
DEFINE_NODE_ALLOCATOR(allocate_odd)

static void alternates(void) {
    for (int i = 0; i < MIB / 2; i++) {
        allocate_even();
        allocate_odd();
    }
}

static void profiles_by_call(void) {
    REQUIRE(!dusk_write_heap_profile("out") && errno == EINVAL);
    REQUIRE(!dusk_set_option("leak_status", "1"));
    allocate_large();
    REQUIRE(dusk_set_option("heap_profile", "at-exit"));
    allocate_conservative();
    REQUIRE(!dusk_write_heap_profile("no/such/directory") && errno == ENOENT);
    REQUIRE(dusk_write_heap_profile("out"));
    _exit(0);
}

static void free_argument(void *, void *argument) {
    dusk_free(argument);
}

static void hold_while_parked(void *block) {
    dusk_waitgroup_done(&group);
    dusk_sleep(3600 * (int64_t)1000000000);
    dusk_free(block);
}

static void keeps_blocks_through_dusk(void) {
    allocate_list(sizeof(struct node));
    DUSK_SET(list, other, dusk_malloc(31));
    *(void **)dusk_root_malloc(sizeof(void *)) = dusk_malloc(32);
    dusk_set_finalizer(list, free_argument, dusk_malloc(33));
    dusk_waitgroup_add(&group, 1);
    dusk_go(hold_while_parked, dusk_malloc(34));
    dusk_waitgroup_wait(&group);
    allocate_garbage((size_t)16 * MIB);
    REQUIRE(!dusk_set_option("leaks", "0"));
}

SCENARIO_MAIN(SCENARIO(collects), SCENARIO(is_killed), SCENARIO(is_killed_while_writing),
              SCENARIO(forks_and_execs), SCENARIO(closes_descriptors), SCENARIO(starts_by_call),
              SCENARIO(passes_messages), SCENARIO(is_preempted), SCENARIO(allocates),
              SCENARIO(alternates), SCENARIO(profiles_by_call), SCENARIO(keeps_blocks_through_dusk))
