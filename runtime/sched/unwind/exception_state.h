/* The C++ runtimes' per-thread exception state, which must follow a goroutine. See
 * exception_state.c. */
#pragma once

#include "base/common.h"

/* __cxa_eh_globals of the Itanium C++ ABI, which libstdc++ and libc++abi both follow. */
struct exception_state {
    void *caught_exceptions;
    unsigned uncaught_count;
};

/* With more, every goroutine is pinned while it waits. */
constexpr size_t MAX_CXX_RUNTIME_COUNT = 8;

/* Where one thread's state is, for each runtime. Only that thread uses it. */
struct thread_exceptions {
    const volatile uintptr_t *loader_word; /* see struct loader_watch */

    /* What *loader_word held at the last refresh. The first two are copies for the fast path, and
     * are UINTPTR_MAX unless it is allowed and there are that many runtimes. */
    uintptr_t value_without_runtime;
    uintptr_t value_with_one_runtime;
    uintptr_t refreshed_value;

    bool is_refreshed;
    bool allows_fast_path; /* set before the first refresh */
    size_t runtime_count;
    struct exception_state *states[MAX_CXX_RUNTIME_COUNT];
};

struct exception_snapshot {
    size_t runtime_count;
    struct exception_state states[MAX_CXX_RUNTIME_COUNT];
};

/* The caller of the next four is outside the runtime. */

/* Registers the runtimes that are loaded. Returns false if one is left. With `may_block` it waits
 * for any dlopen in progress, and otherwise a new thread does. */
bool cxx_runtimes_discover(bool may_block);

/* Makes `exceptions` stale and empty. */
void thread_exceptions_init(struct thread_exceptions *exceptions);

/* Finds the calling thread's state in each registered runtime. It takes no long-held lock. */
void thread_exceptions_locate(struct thread_exceptions *exceptions);

/* Locates, after cxx_runtimes_discover if `may_discover`. Returns false if it is still stale. */
bool thread_exceptions_refresh(struct thread_exceptions *exceptions, bool may_discover);

static inline bool exception_state_is_empty(const struct exception_state *state) {
    return !((uintptr_t)state->caught_exceptions | state->uncaught_count);
}

/* The test on every switch. If it is true, the state is neither stale nor in use. */
static inline bool thread_exceptions_allow_fast_switch(const struct thread_exceptions *exceptions) {
    uintptr_t value = *exceptions->loader_word;
    return LIKELY(value == exceptions->value_without_runtime) ||
           (value == exceptions->value_with_one_runtime &&
            exception_state_is_empty(exceptions->states[0]));
}

/* Whether the thread may have state that has not been located. */
static inline bool thread_exceptions_are_stale(const struct thread_exceptions *exceptions) {
    return !exceptions->is_refreshed || *exceptions->loader_word != exceptions->refreshed_value;
}

static inline bool thread_exceptions_are_empty(const struct thread_exceptions *exceptions) {
    for (size_t i = 0; i < exceptions->runtime_count; i++)
        if (!exception_state_is_empty(exceptions->states[i]))
            return false;
    return true;
}

/* These move the state out of the thread, and into a thread that has located as many runtimes. */
void thread_exceptions_suspend(struct thread_exceptions *exceptions,
                               struct exception_snapshot *snapshot);
void thread_exceptions_resume(struct thread_exceptions *exceptions,
                              const struct exception_snapshot *snapshot);
