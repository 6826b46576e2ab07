#include "gc/out_of_memory.h"

#include <dusk/new.h>

#include "alloc/malloc/thread_cache.h"
#include "base/fatal.h"
#include "gc/cycle.h"
#include "gc/pacer/trigger.h"
#include "gc/policy.h"
#include "gc/weak/finalizer.h"
#include "gc/weak/finalizer_backlog.h"
#include "gc/weak/finalizer_thread.h"

/* Other threads may keep allocating in free slots that cannot serve this request. */
static constexpr unsigned MAX_ROUND_COUNT = 64;

/* Rounds in which finalizers ran, but their number did not fall: they may register new ones. */
static constexpr unsigned MAX_UNPRODUCTIVE_ROUND_COUNT = 2;

AO_t oom_starving_thread_count;

static bool (*out_of_memory_hook)(size_t size);

void dusk_set_out_of_memory_hook(bool (*hook)(size_t size)) {
    AO_ptr_store_release(&out_of_memory_hook, hook);
}

/* The caller joins the starving thread's cycle. If it slept instead, it might hold a lock that the
 * cycle needs, such as the loader's. The starving thread may be waiting for the finalizer thread.
 */
void oom_yield_slow(void) {
    if (!finalizer_thread_is_self())
        cycle_collect_full();
}

static size_t get_total_bytes(void) {
    return AO_load(&trigger_counters.total_bytes) + trigger_get_unreported_bytes();
}

void *oom_collect_and_retry(size_t size, void *(*try_allocate)(const void *request),
                            const void *request) {
    void *object = nullptr;
    bool is_starving = false;
    size_t min_record_count = SIZE_MAX;
    unsigned unproductive_count = 0;
    for (unsigned round = 0; round < MAX_ROUND_COUNT; round++) {
        size_t old_completed_count = finalizers_get_completed_count();
        size_t old_total_bytes = get_total_bytes();
        cycle_collect_full();
        thread_cache_flush();
        object = try_allocate(request);
        if (object || !policy_allows_cycles())
            break;

        bool is_contended = saturating_sub(get_total_bytes(), old_total_bytes) >= max_size(size, 1);
        if (is_contended && !is_starving) {
            is_starving = true;
            AO_fetch_and_add1(&oom_starving_thread_count);
        }
        finalizer_backlog_drain();
        if (is_contended)
            continue;
        if (finalizers_get_completed_count() == old_completed_count)
            break;
        size_t record_count = finalizers_get_record_count();
        if (record_count >= min_record_count && ++unproductive_count > MAX_UNPRODUCTIVE_ROUND_COUNT)
            break;
        min_record_count = min_size(min_record_count, record_count);
    }
    if (is_starving)
        AO_fetch_and_sub1(&oom_starving_thread_count);
    return object;
}

void oom_call_hook_or_abort(size_t size) {
    auto hook = AO_ptr_load_acquire(&out_of_memory_hook);
    if (hook && hook(size))
        return;
    if (size >> ADDRESS_BITS)
        fatal("out of memory: a collected object of %zu bytes or more exceeds the address space",
              size);
    size_t ready_count = finalizers_get_ready_count();
    if (ready_count)
        fatal("out of memory: cannot allocate a collected object of %zu bytes while %zu finalizers "
              "have not run; call dusk_run_finalizers, or release the lock that they wait for",
              size, ready_count);
    fatal(
        "out of memory: cannot allocate a collected object of %zu bytes after a full cycle; raise "
        "heap_limit or the process's memory limit",
        size);
}

void oom_reset_after_fork(void) {
    oom_starving_thread_count = 0;
}
