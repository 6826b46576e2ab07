/* Threads that attach to the collector when no more memory can be mapped. */
#include <sys/resource.h>

#include "base/metadata.h"
#include "probe.h"

constexpr size_t THREAD_COUNT = 4;

static pthread_barrier_t start_barrier, end_barrier;
static struct node *holders[THREAD_COUNT];

/* No thread exits before all have stored, so none reuses the records of another. */
static void *store_as_first_call(void *argument) {
    struct node *holder = argument;
    pthread_barrier_wait(&start_barrier);
    DUSK_SET(holder, next, holder);
    pthread_barrier_wait(&end_barrier);
    return nullptr;
}

CASE(a_first_barrier_store_attaches_its_thread_without_memory) {
    REQUIRE(pthread_barrier_init(&start_barrier, nullptr, THREAD_COUNT + 1) == 0);
    REQUIRE(pthread_barrier_init(&end_barrier, nullptr, THREAD_COUNT + 1) == 0);
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        holders[i] = DUSK_NEW(node_type);
        threads[i] = start_thread(store_as_first_call, holders[i]);
    }
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}) == 0);
    /* The bound is for an emulator that ignores the limit. */
    for (size_t i = 0; i < MIB / CACHE_LINE_SIZE && metadata_alloc(CACHE_LINE_SIZE); i++) {
    }
    pthread_barrier_wait(&start_barrier);
    pthread_barrier_wait(&end_barrier);
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        join_thread(threads[i]);
        REQUIRE(holders[i]->next == holders[i]);
    }
}
