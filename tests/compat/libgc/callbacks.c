/* Stop functions, and the callbacks for threads and for the heap's size. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "client.h"

static int should_stop;

static int get_should_stop(void) {
    return should_stop;
}

CASE(a_stop_function_cancels_a_collection) {
    GC_INIT();
    GC_word old_count = GC_get_gc_no();
    should_stop = true;
    REQUIRE(!GC_try_to_collect(get_should_stop) && GC_get_gc_no() == old_count);
    should_stop = false;
    REQUIRE(GC_try_to_collect(get_should_stop) && GC_get_gc_no() > old_count);
}

static GC_word reported_heap_bytes;

static void record_heap_size(GC_word heap_bytes) {
    reported_heap_bytes = heap_bytes;
}

CASE(growth_of_the_heap_is_reported) {
    GC_INIT();
    GC_set_on_heap_resize(record_heap_size);
    REQUIRE(GC_MALLOC_ATOMIC(20 * MIB));
    GC_gcollect();
    REQUIRE(reported_heap_bytes >= 20 * MIB);
}

static pthread_t sleeping_thread;
static size_t suspended_count, unsuspended_count;

static void count_thread_event(GC_EventType event, void *thread_id) {
    if ((pthread_t)thread_id != sleeping_thread)
        return;
    suspended_count += event == GC_EVENT_THREAD_SUSPENDED;
    unsuspended_count += event == GC_EVENT_THREAD_UNSUSPENDED;
}

static void *post_and_sleep(void *semaphore) {
    sem_post(semaphore);
    for (;;)
        pause();
    return nullptr;
}

CASE(each_stop_of_a_thread_is_reported_with_its_resumption) {
    GC_INIT();
    static sem_t started;
    REQUIRE(sem_init(&started, 0, 0) == 0);
    REQUIRE(pthread_create(&sleeping_thread, nullptr, post_and_sleep, &started) == 0);
    REQUIRE(sem_wait(&started) == 0);
    GC_set_on_thread_event(count_thread_event);
    GC_gcollect();
    REQUIRE(suspended_count && suspended_count == unsuspended_count);
}
