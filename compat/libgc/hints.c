/* Calls that have no effect on dusk. docs/libgc.md gives the reason for each. */
#include "compat/libgc/abi.h"

#define HINT(name, ...)                \
    GC_CALL(void, name, __VA_ARGS__) { \
    }

static constexpr unsigned long TIME_UNLIMITED = 999999;

GC_PUBLIC_SETTING(int, java_finalization, 1);
GC_PUBLIC_SETTING(int, dont_expand, 0);
GC_PUBLIC_SETTING(int, dont_precollect, 0);
GC_PUBLIC_SETTING(int, full_freq, 19);
GC_PUBLIC_SETTING(size_t, max_retries, 0);
GC_PUBLIC_SETTING(unsigned long, time_limit, TIME_UNLIMITED);
GC_PRIVATE_SETTING(int, manual_vdb_allowed, 0);
GC_PRIVATE_SETTING(int, max_prior_attempts, 1);
GC_PRIVATE_SETTING(int, rate, 10);
GC_PRIVATE_SETTING(size_t, min_bytes_allocd, 1);
GC_VARIABLE(int, GC_use_entire_heap);

struct time_limit {
    unsigned long milliseconds, nanoseconds;
};

static unsigned long time_limit_ns;

GC_CALL(void, GC_set_time_limit_tv, struct time_limit limit) {
    GC_time_limit = limit.milliseconds;
    time_limit_ns = limit.nanoseconds;
}

GC_CALL(struct time_limit, GC_get_time_limit_tv, void) {
    return (struct time_limit){GC_time_limit, time_limit_ns};
}

HINT(GC_atfork_child, void)
HINT(GC_atfork_parent, void)
HINT(GC_atfork_prepare, void)
HINT(GC_change_stubborn, const void *)
HINT(GC_debug_change_stubborn, const void *)
HINT(GC_debug_end_stubborn_change, const void *)
HINT(GC_enable_incremental, void)
HINT(GC_end_stubborn_change, const void *)
HINT(GC_noop1, uintptr_t)
HINT(GC_noop1_ptr, volatile void *)
HINT(GC_print_free_list, int, size_t)
HINT(GC_push_finalizer_structures, void)
HINT(GC_register_altstack, void *, size_t, void *, size_t)
HINT(GC_set_handle_fork, int)

GC_CALL(int, GC_is_incremental_mode, void) {
    return false;
}

GC_CALL(int, GC_incremental_protection_needs, void) {
    return 0; /* GC_PROTECTS_NONE */
}
