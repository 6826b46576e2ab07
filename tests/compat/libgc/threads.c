/* Threads, the allocation lock and the client's own stacks. */
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

enum { THREAD_COUNT = 3 };

static pthread_t create_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, function, argument) == 0);
    return thread;
}

static void *join_created_thread(pthread_t thread) {
    void *result = nullptr;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

static void *check_token_while_masked(void *token) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    struct GC_stack_base base;
    REQUIRE(GC_get_stack_base(&base) == GC_SUCCESS && (char *)base.mem_base > (char *)&base);
    REQUIRE(GC_thread_is_registered() && GC_register_my_thread(&base) == GC_DUPLICATE);
    collect_and_overwrite();
    token_check(token, 1);
    return token_create(2);
}

CASE(arguments_and_results_of_threads_that_mask_signals_survive) {
    GC_INIT();
    GC_allow_register_threads();
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        threads[i] = create_thread(check_token_while_masked, token_create(1));
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        collect_and_overwrite();
        token_check(join_created_thread(threads[i]), 2);
    }
}

static struct link_set *cache;
static atomic_int reader_count = THREAD_COUNT;

/* Each thread has its own partition of the cache. It keeps the token that it reads only in a heap
 * block. */
static void *use_cache(void *partition) {
    void **held = GC_MALLOC(sizeof *held);
    for (size_t iteration = 0; iteration < 20000; iteration++) {
        size_t index =
            iteration * 7 % (OBJECT_COUNT / THREAD_COUNT) * THREAD_COUNT + (size_t)partition;
        *held = GC_call_with_alloc_lock(read_link, &cache->links[index]);
        if (!*held)
            *held = link_set_register(cache, index, token_create(index));
        make_garbage(128);
        token_check(*held, index);
    }
    reader_count--;
    return nullptr;
}

CASE(a_link_that_is_read_under_the_lock_never_leads_to_a_freed_object) {
    cache = link_set_create();
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        threads[i] = create_thread(use_cache, (void *)i);
    for (int i = 0; i < 50 && reader_count; i++)
        GC_gcollect();
    for (size_t i = 0; i < THREAD_COUNT; i++)
        join_created_thread(threads[i]);
}

static atomic_bool is_ready, is_locked;

struct contention {
    void (*waiter)(void); /* needs the lock */
    void (*holder)(void); /* is called repeatedly under it */
};

static void *run_waiter_once_locked(void *contention) {
    is_ready = true;
    while (!is_locked)
        sched_yield();
    ((struct contention *)contention)->waiter();
    return nullptr;
}

static void *run_holder(void *contention) {
    is_locked = true;
    for (int i = 0; i < 50; i++) {
        usleep(1000);
        ((struct contention *)contention)->holder();
    }
    return nullptr;
}

static void run_contention(struct contention contention) {
    GC_INIT();
    pthread_t thread = create_thread(run_waiter_once_locked, &contention);
    while (!is_ready)
        sched_yield();
    GC_call_with_alloc_lock(run_holder, &contention);
    join_created_thread(thread);
}

static int stop_at_first(struct dl_phdr_info *module, size_t size, void *) {
    return module && size;
}

static void list_modules(void) {
    REQUIRE(dl_iterate_phdr(stop_at_first, nullptr));
}

CASE(the_holder_of_the_lock_can_use_the_loader_while_a_collection_waits) {
    run_contention((struct contention){.waiter = GC_gcollect, .holder = list_modules});
}

static void exit_or_wait(pid_t child) {
    if (!child)
        _exit(0);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_and_wait(void) {
    exit_or_wait(fork());
}

static void flush_streams(void) {
    REQUIRE(fflush(nullptr) == 0);
}

CASE(the_holder_of_the_lock_can_use_streams_while_a_fork_waits) {
    GC_set_handle_fork(1);
    run_contention((struct contention){.waiter = fork_and_wait, .holder = flush_streams});
}

static void *fork_and_enable(void *unused) {
    pid_t child = fork();
    REQUIRE(GC_is_disabled());
    GC_enable();
    REQUIRE(!GC_is_disabled());
    exit_or_wait(child);
    return unused;
}

CASE(collection_stays_disabled_in_the_child_of_another_thread) {
    GC_set_handle_fork(1);
    GC_INIT();
    GC_disable();
    join_created_thread(create_thread(fork_and_enable, nullptr));
}

static void *collect_and_notify(void *pipe_descriptors) {
    for (int i = 0; i < 3; i++)
        collect_and_overwrite();
    REQUIRE(write(((int *)pipe_descriptors)[1], "x", 1) == 1);
    return nullptr;
}

static void *allocate_while_active(void *unused) {
    void *token = token_create(2);
    collect_and_overwrite();
    token_check(token, 2);
    return unused;
}

static void *wait_for_collections(void *pipe_descriptors) {
    char byte;
    GC_call_with_gc_active(allocate_while_active, nullptr);
    REQUIRE(read(((int *)pipe_descriptors)[0], &byte, 1) == 1);
    return pipe_descriptors;
}

CASE(a_thread_that_blocks_keeps_its_roots_and_can_become_active) {
    int pipe_descriptors[2];
    REQUIRE(pipe(pipe_descriptors) == 0);
    void *token = token_create(1);
    pthread_t thread = create_thread(collect_and_notify, pipe_descriptors);
    REQUIRE(GC_do_blocking(wait_for_collections, pipe_descriptors) == pipe_descriptors);
    token_check(token, 1);
    join_created_thread(thread);
}

static void *run_fiber(void *unused) {
    hold_tokens_on_fiber(collect_and_overwrite);
    return unused;
}

CASE(a_fiber_whose_stack_bottom_is_set_is_scanned) {
    GC_INIT();
    run_fiber(nullptr);
    join_created_thread(create_thread(run_fiber, nullptr));
}
