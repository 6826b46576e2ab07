/* A C++ runtime keeps the stack of caught exceptions and the count of uncaught ones in a
 * thread-local, whose address __cxa_get_globals returns. Invariant: a worker's state is empty
 * unless its current or pinned goroutine owns it. So a goroutine with no exception switches without
 * a store.
 *
 * A runtime may arrive with any dlopen, in a local scope, and beside another runtime. Each module
 * that defines that function is registered, and is then never unloaded. The list only grows, so an
 * index names the same runtime on every thread. */
#include "runtime/sched/unwind/exception_state.h"

#include "base/atomic.h"
#include "base/os.h"
#include "base/os_thread.h"
#include "gc/threads/loader.h"
#include "gc/threads/thread.h"
#include "runtime/sched/unwind/late_symbol.h"

typedef struct exception_state *state_getter(void);

/* The runtime that libdusk itself is bound to, if any. A static program has no other. */
state_getter get_linked_state __asm__("__cxa_get_globals") __attribute__((weak));

/* Each slot is set once, by compare-and-swap, and in order. */
static AO_t getters[MAX_CXX_RUNTIME_COUNT];

/* A load_count, plus 1, at which every runtime was registered. */
static AO_t complete_load_count;

/* The process in which a discovery thread runs, or 0. A fork leaves the parent's id here. */
static AO_t discovering_process;

static bool is_registered(const void *getter) {
    for (size_t i = 0; i < MAX_CXX_RUNTIME_COUNT; i++)
        if (AO_load(&getters[i]) == (AO_t)getter)
            return true;
    return false;
}

static bool is_list_full(void) {
    return AO_load(&getters[MAX_CXX_RUNTIME_COUNT - 1]);
}

static void register_runtime(void *getter) {
    for (size_t i = 0; i < MAX_CXX_RUNTIME_COUNT && !is_registered(getter); i++)
        (void)AO_fetch_compare_and_swap_full(&getters[i], 0, (AO_t)getter);
}

/* A dusk_recover may need this runtime's state before any discovery. */
EARLY_CONSTRUCTOR static void register_linked_runtime(void) {
    if (get_linked_state)
        register_runtime((void *)get_linked_state);
}

static void *run_discovery(void *) {
    thread_attach();
    cxx_runtimes_discover(true);
    AO_store_release(&discovering_process, 0);
    return nullptr;
}

static void start_discovery_thread(void) {
    AO_t process = (AO_t)getpid();
    if (AO_swap_full(&discovering_process, process) != process &&
        !os_start_thread(run_discovery, nullptr))
        AO_store(&discovering_process, 0);
}

static bool is_complete_at(size_t load_count) {
    return AO_load_acquire(&complete_load_count) == load_count + 1;
}

bool cxx_runtimes_discover(bool may_block) {
    size_t load_count = loader_watch_loads().load_count;
    if (is_complete_at(load_count))
        return true;
    register_linked_runtime();
    struct late_symbol symbol = {.name = "__cxa_get_globals"};
    while (late_symbol_find(&symbol, is_registered)) {
        if (is_list_full())
            return false;
        if (!may_block) {
            start_discovery_thread();
            return false;
        }
        if (!late_symbol_retain_module(&symbol))
            return false;
        register_runtime(symbol.address);
    }
    AO_store_release(&complete_load_count, load_count + 1);
    return true;
}

void thread_exceptions_init(struct thread_exceptions *exceptions) {
    *exceptions = (struct thread_exceptions){.loader_word = &exceptions->refreshed_value,
                                             .value_without_runtime = UINTPTR_MAX,
                                             .value_with_one_runtime = UINTPTR_MAX};
}

void thread_exceptions_locate(struct thread_exceptions *exceptions) {
    for (size_t i = exceptions->runtime_count; i < MAX_CXX_RUNTIME_COUNT; i++) {
        state_getter *get_state = (state_getter *)AO_load_acquire(&getters[i]);
        if (!get_state)
            break;
        exceptions->states[i] = PRESERVE_ERRNO(get_state());
        exceptions->runtime_count = i + 1;
        exceptions->value_without_runtime = exceptions->value_with_one_runtime = UINTPTR_MAX;
    }
}

/* A goroutine that waits in a constructor holds dlopen's lock, which belongs to its thread. So that
 * thread stays stale, which pins the goroutine, until dlopen returns. */
bool thread_exceptions_refresh(struct thread_exceptions *exceptions, bool may_discover) {
    struct loader_watch watch = loader_watch_loads();
    bool is_complete = may_discover ? !loader_is_locked_by_caller() && cxx_runtimes_discover(false)
                                    : is_complete_at(watch.load_count);
    thread_exceptions_locate(exceptions);
    if (is_complete) {
        exceptions->loader_word = watch.word;
        exceptions->refreshed_value = watch.value;
        if (exceptions->allows_fast_path && exceptions->runtime_count == 0)
            exceptions->value_without_runtime = watch.value;
        if (exceptions->allows_fast_path && exceptions->runtime_count == 1)
            exceptions->value_with_one_runtime = watch.value;
        exceptions->is_refreshed = true;
    }
    return is_complete;
}

void thread_exceptions_suspend(struct thread_exceptions *exceptions,
                               struct exception_snapshot *snapshot) {
    snapshot->runtime_count = exceptions->runtime_count;
    for (size_t i = 0; i < snapshot->runtime_count; i++) {
        snapshot->states[i] = *exceptions->states[i];
        *exceptions->states[i] = (struct exception_state){};
    }
}

void thread_exceptions_resume(struct thread_exceptions *exceptions,
                              const struct exception_snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->runtime_count; i++)
        *exceptions->states[i] = snapshot->states[i];
}
