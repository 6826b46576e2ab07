#include "gc/threads/pause.h"

#include <sched.h>

#include "base/sanitizers.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/loader.h"
#include "gc/threads/stop_the_world.h"

/* pause_back_off yields this many times, and then sleeps. */
static constexpr unsigned MAX_YIELD_COUNT = 50;
static constexpr uint64_t BACK_OFF_SLEEP_NS = 50 * MICROSECOND;

/* While a thread is overdue, the wait is likely to be long. */
static constexpr uint64_t FAILING_SLEEP_NS = 500 * MICROSECOND;

struct locked_call {
    bool (*function)(uintptr_t argument);
    uintptr_t argument;
    bool is_done, result;
};

static void enter_region(void) {
    if (thread_self->role != ROLE_WORKER)
        blocking_region_enter(thread_self->entry_stack_pointer);
}

static int call_under_world_lock(struct dl_phdr_info *module, size_t, void *data) {
    struct locked_call *call = data;
    if (!module || thread_locks.is_forking)
        lock_acquire_unranked(&world_lock);
    else if (!lock_try_unranked(&world_lock))
        return 1;
    call->is_done = true;
    blocking_region_leave();
    sanitizer_ignore_begin();
    call->result = call->function(call->argument);
    sanitizer_ignore_end();
    lock_release_unranked(&world_lock);
    return 1;
}

static void call_under_both_locks(struct locked_call *call) {
    for (loader_call_locked(call_under_world_lock, call); !call->is_done;
         loader_call_locked(call_under_world_lock, call)) {
        lock_acquire_unranked(&world_lock);
        lock_release_unranked(&world_lock);
    }
}

bool pause_with_locks(bool needs_modules, bool (*function)(uintptr_t argument),
                      uintptr_t argument) {
    struct locked_call call = {function, argument, false, false};
    /* None of the program's handlers may run in a pause, nor wait for one while it holds a lock. */
    uint64_t mask = os_mask_signals(SIG_BLOCK, PROGRAM_SIGNALS);
    enter_region();
    if (needs_modules)
        call_under_both_locks(&call);
    else
        call_under_world_lock(nullptr, 0, &call);
    os_mask_signals(SIG_SETMASK, mask);
    return call.result;
}

void pause_back_off(unsigned *attempt_count) {
    enter_region();
    if ((*attempt_count)++ < MAX_YIELD_COUNT)
        sched_yield();
    else
        os_sleep(world_is_failing() ? FAILING_SLEEP_NS : BACK_OFF_SLEEP_NS);
    blocking_region_leave();
}

bool pause_has_timed_out(unsigned attempt_count) {
    return attempt_count > MAX_YIELD_COUNT && world_has_timed_out();
}
