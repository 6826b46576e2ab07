/* A pthread key's destructor reclaims a thread's mcache. A few are kept idle without flushing, so
 * that the next thread starts with filled bins.
 *
 * A thread may call malloc after its destructors have run, even for the first time, and then no
 * destructor reports its exit. So each thread holds a robust mutex in its mcache, which the kernel
 * marks when the thread exits. Creating an mcache probes two existing ones, and a trim or a decay
 * pass probes all. */
#include "alloc/malloc/thread_cache.h"

#include "alloc/malloc/exited_stacks.h"
#include "alloc/malloc/malloc_options.h"
#include "alloc/malloc/span_cache.h"
#include "alloc/pages/class_maps.h"
#include "base/libc.h"
#include "base/module.h"
#include "base/os.h"

enum { ORPHAN_PROBE_COUNT = 2, MAX_IDLE_CACHES = 8, FREES_WITHOUT_CACHE = 16 };

THREAD_LOCAL struct mcache *mcache_current = (struct mcache *)&mcache_closed;
static THREAD_LOCAL bool is_exiting;
static THREAD_LOCAL unsigned uncached_free_count;

/* All under the lock. */
static struct lock lock;
static struct mcache *attached_list; /* the attached mcaches, starting at the next to be probed */
static struct mcache *idle_caches[MAX_IDLE_CACHES];
static size_t attached_count, idle_count;
static bool is_initialized;
static AO_t is_single_threaded_child; /* also read without the lock */
static pthread_key_t exit_key;
static bool has_exit_key;

static void attach_cache(struct mcache *cache) {
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&cache->liveness_mutex, &robust);
    /* trylock stays out of the lock order that ThreadSanitizer checks. */
    (void)pthread_mutex_trylock(&cache->liveness_mutex);
    if (!attached_list)
        attached_list = cache->previous = cache;
    cache->next = attached_list;
    cache->previous = attached_list->previous;
    cache->previous->next = cache;
    attached_list->previous = cache;
    attached_count++;
    mcache_current = cache;
}

/* The caller holds cache->liveness_mutex. */
static void detach_cache(struct mcache *cache) {
    pthread_mutex_unlock(&cache->liveness_mutex);
    cache->previous->next = cache->next;
    cache->next->previous = cache->previous;
    attached_count--;
    if (attached_list == cache)
        attached_list = cache->next == cache ? nullptr : cache->next;
    if (idle_count < MAX_IDLE_CACHES)
        idle_caches[idle_count++] = cache;
    else
        mcache_destroy(cache);
}

/* The key's value is unreliable: glibc passes on a value that the previous thread on this stack set
 * after its destructors had run, and that mcache may belong to another thread by now. */
static void handle_thread_exit(void *) {
    if (option_get(&option_leaks) && !is_exiting)
        exited_stacks_record();
    struct mcache *cache = mcache_current;
    mcache_current = (struct mcache *)&mcache_closed;
    is_exiting = true;
    if (cache == &mcache_closed)
        return;
    lock_acquire(&lock, RANK_MCACHES);
    detach_cache(cache);
    lock_release(&lock, RANK_MCACHES);
}

static void reclaim_orphans(size_t probe_count) {
    for (; probe_count && attached_list; probe_count--) {
        if (pthread_mutex_trylock(&attached_list->liveness_mutex) == EOWNERDEAD)
            detach_cache(attached_list);
        else
            attached_list = attached_list->next;
    }
}

struct mcache *thread_cache_create(void) {
    lock_acquire(&lock, RANK_MCACHES);
    if (!is_initialized) {
        is_initialized = true;
        class_maps_fill();
        has_exit_key = pthread_key_create(&exit_key, handle_thread_exit) == 0;
    }
    AO_store(&is_single_threaded_child, is_single_threaded_child && !attached_list);
    if (!idle_count)
        reclaim_orphans(ORPHAN_PROBE_COUNT);
    struct mcache *cache = idle_count ? idle_caches[--idle_count] : mcache_new(false);
    if (cache)
        attach_cache(cache);
    lock_release(&lock, RANK_MCACHES);
    /* This may call calloc, which by now has its mcache. The libc of another namespace would pass
     * the value to the destructor of its own key with that index, so the robust mutex alone reports
     * a thread's exit there. */
    if (cache && has_exit_key && !module_has_other_namespaces())
        PRESERVE_ERRNO(pthread_setspecific(exit_key, cache));
    return cache;
}

/* A thread's first frees may be its last: glibc trims its stack cache as a detached thread exits,
 * after the destructors. They must not attach an idle mcache, whose blocks would then be
 * orphaned. */
struct mcache *thread_cache_get_for_free(void) {
    if (mcache_current == &mcache_closed &&
        (is_exiting || uncached_free_count++ < FREES_WITHOUT_CACHE))
        return nullptr;
    return thread_cache_get();
}

/* libc's flag stays false in a forked child, although that has one thread. */
bool thread_cache_is_multithreaded(void) {
    return !libc_is_single_threaded() && !AO_load(&is_single_threaded_child);
}

void thread_cache_destroy_idle(void) {
    lock_acquire(&lock, RANK_MCACHES);
    reclaim_orphans(attached_count);
    while (idle_count)
        mcache_destroy(idle_caches[--idle_count]);
    lock_release(&lock, RANK_MCACHES);
}

void thread_cache_flush(void) {
    if (mcache_current != &mcache_closed)
        mcache_flush(mcache_current);
    thread_cache_destroy_idle();
    span_cache_drain_all();
}

static void count_blocks(const struct mcache *cache, size_t *counts) {
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++)
        counts[size_class] += mcache_count_blocks(cache, size_class);
}

void thread_cache_count_blocks(size_t *counts) {
    lock_acquire(&lock, RANK_MCACHES);
    for (const struct mcache *cache = attached_list; cache;
         cache = cache->next == attached_list ? nullptr : cache->next)
        count_blocks(cache, counts);
    for (size_t i = 0; i < idle_count; i++)
        count_blocks(idle_caches[i], counts);
    lock_release(&lock, RANK_MCACHES);
}

void thread_cache_handle_fork(enum fork_step step) {
    struct mcache *own_cache = mcache_current == &mcache_closed ? nullptr : mcache_current;
    if (step == FORK_PREPARE) {
        fork_hold_lock(&lock, step);
        /* musl would still list the mutex as held in the child, which reinitializes it. */
        if (own_cache)
            pthread_mutex_unlock(&own_cache->liveness_mutex);
        return;
    }
    /* The other threads' mcaches may be inconsistent, so they are leaked. */
    if (step == FORK_CHILD) {
        attached_list = nullptr;
        attached_count = 0;
        is_single_threaded_child = true;
        if (own_cache)
            attach_cache(own_cache);
    } else if (own_cache) {
        (void)pthread_mutex_trylock(&own_cache->liveness_mutex);
    }
    fork_hold_lock(&lock, step);
}
