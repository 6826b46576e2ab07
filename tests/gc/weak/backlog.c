/* Back-pressure on finalizers, and allocation at a limit while finalizable garbage waits. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernels/syscall_filter.h"
#include "probe.h"

static constexpr size_t THREAD_COUNT = 4;

/* Each producer registers object_count finalizers. A case sets these before it starts any. */
static size_t object_count, object_size;
static void (*finalizer)(void *object, void *argument);

static atomic_int registered_count, finalized_count, max_outstanding_count;
static int collection_interval = 64; /* in registrations, or 0 */
static void *volatile live_root;

static void count_finalization(void *, void *) {
    finalized_count++;
}

static void finalize_slowly(void *, void *) {
    usleep(100);
    finalized_count++;
}

static void register_finalizer(void *object) {
    REQUIRE_THAT(object, "allocation %d failed", registered_count + 1);
    dusk_set_finalizer(object, finalizer, nullptr);
    int outstanding_count = ++registered_count - finalized_count;
    if (outstanding_count > max_outstanding_count)
        max_outstanding_count = outstanding_count;
    /* On a loaded machine paced cycles may be late, and that is not a backlog. */
    if (collection_interval && registered_count % collection_interval == 0)
        dusk_collect();
}

static void *produce(void *) {
    for (size_t i = 0; i < object_count; i++)
        register_finalizer(dusk_try_new_bytes(object_size));
    return nullptr;
}

static void configure(size_t count, size_t size, void (*function)(void *, void *)) {
    object_count = count;
    object_size = size;
    finalizer = function;
    collection_interval = live_root ? 0 : (int)(10 * MIB / size);
}

static void produce_on_threads(void *(*producer)(void *)) {
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(producer, nullptr);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        join_thread(threads[i]);
}

/* Without back-pressure, nearly every object is outstanding when the producers finish. */
static void require_bounded_backlog(void) {
    REQUIRE_THAT(max_outstanding_count < registered_count / 3, "%d of %d were outstanding",
                 max_outstanding_count, registered_count);
}

CASE(slow_finalizers_throttle_their_producer) {
    configure(2048, 128 * KIB, finalize_slowly);
    produce(nullptr);
    require_bounded_backlog();
}

CASE(slow_finalizers_throttle_several_producers) {
    configure(512, 128 * KIB, finalize_slowly);
    produce_on_threads(produce);
    require_bounded_backlog();
}

static void finalize_past_the_timeout(void *, void *) {
    usleep(25000);
    finalized_count++;
}

CASE(the_timeout_adapts_to_finalizers_that_exceed_it) {
    configure(60, 5 * MIB, finalize_past_the_timeout);
    produce(nullptr);
    require_bounded_backlog();
}

CASE(the_backlog_counts_what_a_small_object_references) {
    finalizer = finalize_slowly;
    for (size_t i = 0; i < 2048; i++) {
        struct node *owner = DUSK_NEW(node_type);
        DUSK_SET(owner, other, dusk_new_bytes(128 * KIB));
        register_finalizer(owner);
    }
    require_bounded_backlog();
}

static void release_external_slowly(void *object, void *argument) {
    dusk_remove_external(128 * KIB);
    finalize_slowly(object, argument);
}

CASE(the_backlog_counts_external_memory) {
    finalizer = release_external_slowly;
    for (size_t i = 0; i < 2048; i++) {
        dusk_add_external(128 * KIB);
        register_finalizer(DUSK_NEW(node_type));
    }
    require_bounded_backlog();
}

static thread_local int immediate_release_count;

static void count_immediate_release(void *) {
    immediate_release_count++;
}

/* dusk_free_later defers a release only during marking. */
static void allocate_until_marking(void) {
    for (int old_count = -1; old_count != immediate_release_count;) {
        old_count = immediate_release_count;
        dusk_new_bytes(4 * KIB);
        dusk_free_later(nullptr, count_immediate_release);
    }
}

static void release_slowly(void *block) {
    finalize_slowly(block, nullptr);
}

/* A deferred release counts as 256 bytes, so this heap_limit allows a backlog of 1,024. With no
 * marker, a cycle does not end until the producer allocates or collects. */
CASE(slow_releases_throttle_dusk_free_later, .options = "heap_limit=32MiB,markers=0") {
    constexpr int BATCH_SIZE = 1024;
    live_root = list_create(50000);
    while (registered_count < 12 * BATCH_SIZE) {
        allocate_until_marking();
        for (int i = 0; i < BATCH_SIZE; i++, registered_count++)
            dusk_free_later(nullptr, release_slowly);
        int outstanding_count = registered_count - finalized_count;
        REQUIRE_THAT(outstanding_count >= BATCH_SIZE && outstanding_count < 4 * BATCH_SIZE,
                     "%d of %d were outstanding", outstanding_count, registered_count);
        dusk_collect();
    }
}

static dusk_chan *requests;
static dusk_waitgroup producer_group;

static void send_request(void *, void *) {
    usleep(1000);
    dusk_chan_send(requests, &(int){1});
}

static void serve_requests(void *) {
    for (int request; dusk_chan_recv(requests, &request);)
        finalized_count += request;
}

static void produce_on_goroutine(void *) {
    produce(nullptr);
    dusk_waitgroup_done(&producer_group);
}

CASE(a_throttled_goroutine_yields_to_one_that_finalizers_need, .options = "GOMAXPROCS=1") {
    requests = dusk_chan_new(sizeof(int), 0);
    configure(512, MIB, send_request);
    dusk_waitgroup_add(&producer_group, 1);
    dusk_go(serve_requests, nullptr);
    dusk_go(produce_on_goroutine, nullptr);
    dusk_waitgroup_wait(&producer_group);
    require_bounded_backlog();
}

static void *run_queue_forever(void *) {
    for (;;)
        if (!dusk_run_finalizers())
            usleep(100);
    return nullptr;
}

CASE(a_queue_that_another_thread_runs_throttles_its_producer, .options = "finalizers=queue") {
    configure(2048, 128 * KIB, finalize_slowly);
    start_thread(run_queue_forever, nullptr);
    while (!finalized_count) {
        register_finalizer(dusk_new_bytes(object_size));
        dusk_collect();
    }
    produce(nullptr);
    require_bounded_backlog();
}

/* If it counted as live, the goal would grow by the live size in every cycle. */
CASE(finalizable_garbage_does_not_raise_the_goal, .options = "finalizers=queue,generational=0") {
    live_root = dusk_new_bytes(8 * MIB);
    configure(0, 64 * KIB, count_finalization);
    while (read_gc_stats().cycles < 20) {
        register_finalizer(dusk_new_bytes(object_size));
        dusk_run_finalizers();
    }
    REQUIRE_THAT(read_gc_stats().goal < 48 * MIB, "%zu MiB", read_gc_stats().goal / MIB);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void finalize_under_mutex(void *object, void *) {
    pthread_mutex_lock(&mutex);
    dusk_keep_alive(object);
    finalized_count++;
    pthread_mutex_unlock(&mutex);
}

CASE(a_producer_may_hold_the_lock_that_finalizers_need) {
    configure(512, 128 * KIB, finalize_under_mutex);
    pthread_mutex_lock(&mutex);
    produce(nullptr);
    REQUIRE(finalized_count == 0);
    pthread_mutex_unlock(&mutex);
    collect_until(&finalized_count, 500);
}

static dusk_mutex registry_mutex;

static void finalize_slowly_then_lock(void *, void *) {
    usleep(100);
    dusk_mutex_lock(&registry_mutex);
    finalized_count++;
    dusk_mutex_unlock(&registry_mutex);
}

CASE(a_producer_that_registers_under_a_lock_waits_as_it_allocates) {
    finalizer = finalize_slowly_then_lock;
    for (size_t i = 0; i < 1024; i++) {
        void *object = dusk_new_bytes(128 * KIB);
        dusk_mutex_lock(&registry_mutex);
        register_finalizer(object);
        dusk_mutex_unlock(&registry_mutex);
    }
    require_bounded_backlog();
}

static void finalize_slowly_under_mutex(void *object, void *argument) {
    usleep(100);
    finalize_under_mutex(object, argument);
}

static void *produce_batches_under_mutex(void *) {
    for (int batch = 0; batch < 32; batch++) {
        pthread_mutex_lock(&mutex);
        produce(nullptr);
        pthread_mutex_unlock(&mutex);
    }
    return nullptr;
}

CASE(producers_that_share_the_finalizers_mutex_wait_as_they_unlock) {
    configure(16, 128 * KIB, finalize_slowly_under_mutex);
    produce_on_threads(produce_batches_under_mutex);
    require_bounded_backlog();
}

CASE(a_producer_that_allocates_under_a_mutex_waits_as_it_unlocks) {
    configure(32, 128 * KIB, finalize_slowly_under_mutex);
    produce_batches_under_mutex(nullptr);
    require_bounded_backlog();
}

static void register_another(void *, void *) {
    dusk_set_finalizer(dusk_new_bytes(object_size), count_finalization, nullptr);
}

CASE(a_finalizer_may_register_another_behind_a_backlog) {
    configure(256, 128 * KIB, register_another);
    produce(nullptr);
    collect_until(&finalized_count, 240);
}

CASE(a_worker_runs_finalizers_when_no_thread_can_be_created, .options = "markers=1") {
    dusk_collect();
    deny_syscall(SYS_clone, EAGAIN);
    deny_syscall(SYS_clone3, EAGAIN);
    configure(2048, 128 * KIB, finalize_slowly);
    produce(nullptr);
    require_bounded_backlog();
}

CASE(with_no_thread_at_all_finalizers_wait_for_the_program, .options = "markers=0") {
    deny_syscall(SYS_clone, EAGAIN);
    deny_syscall(SYS_clone3, EAGAIN);
    configure(128, 128 * KIB, count_finalization);
    produce(nullptr);
    dusk_collect();
    REQUIRE(finalized_count == 0 && dusk_run_finalizers() >= 120);
}

#define AT_LIMIT "heap_limit=32MiB"

CASE(allocation_at_the_limit_waits_for_finalizers, .options = AT_LIMIT) {
    live_root = dusk_new_bytes(20 * MIB);
    configure(500, MIB, finalize_slowly);
    produce(nullptr);
}

CASE(no_thread_starves_at_the_limit, .options = AT_LIMIT) {
    live_root = dusk_new_bytes(16 * MIB);
    configure(200, MIB, count_finalization);
    produce_on_threads(produce);
}

static void allocate_and_count(void *, void *) {
    list_check(list_create(100), 100);
    finalized_count++;
}

CASE(finalizers_can_allocate_at_the_limit, .options = AT_LIMIT) {
    live_root = dusk_new_bytes(20 * MIB);
    configure(20000, 4000, allocate_and_count);
    produce(nullptr);
}

/* Each object is the argument of the next one's finalizer, so each takes a cycle of its own. */
static void drop_chain(void) {
    void *argument = dusk_new_bytes(20 * MIB);
    for (int i = 0; i < 10; i++) {
        void *object = DUSK_NEW(node_type);
        dusk_set_finalizer(object, count_finalization, argument);
        argument = object;
    }
}

CASE(allocation_waits_for_a_chain_of_finalizers, .options = AT_LIMIT) {
    call_and_scrub(drop_chain);
    REQUIRE(dusk_try_new_bytes(20 * MIB) && finalized_count == 10);
}

static void register_again(void *object, void *) {
    dusk_set_finalizer(object, register_again, nullptr);
}

static void drop_immortal_object(void) {
    register_again(dusk_new_bytes(20 * MIB), nullptr);
}

CASE(allocation_fails_soon_if_finalizers_free_nothing, .options = AT_LIMIT) {
    call_and_scrub(drop_immortal_object);
    REQUIRE(!dusk_try_new_bytes(20 * MIB) && errno == ENOMEM);
    REQUIRE_THAT(read_gc_stats().forced_cycles < 8, "%zu", (size_t)read_gc_stats().forced_cycles);
}

static void drop_large_object(void) {
    register_finalizer(dusk_new_bytes(20 * MIB));
}

CASE(allocation_fails_if_it_blocks_the_finalizer_that_would_free_memory, .options = AT_LIMIT) {
    finalizer = finalize_under_mutex;
    pthread_mutex_lock(&mutex);
    call_and_scrub(drop_large_object);
    REQUIRE(!dusk_try_new_bytes(20 * MIB) && errno == ENOMEM);
    pthread_mutex_unlock(&mutex);
    spin_until_at_least(&finalized_count, 1);
    REQUIRE(dusk_try_new_bytes(20 * MIB));
}

static bool run_finalizers(size_t) {
    return dusk_run_finalizers();
}

CASE(the_hook_can_run_a_queue_of_finalizers, .options = AT_LIMIT ",finalizers=queue") {
    finalizer = count_finalization;
    call_and_scrub(drop_large_object);
    dusk_set_out_of_memory_hook(run_finalizers);
    REQUIRE(dusk_new_bytes(20 * MIB) && finalized_count == 1);
}

CASE(the_error_names_finalizers_that_have_not_run, .options = AT_LIMIT ",finalizers=queue",
     .abort_pattern = "while 1 finalizers have not run; call dusk_run_finalizers") {
    finalizer = count_finalization;
    call_and_scrub(drop_large_object);
    dusk_new_bytes(20 * MIB);
}
