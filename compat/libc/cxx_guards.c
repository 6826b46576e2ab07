/* The guards of C++'s function-local statics. A goroutine is pinned while it initializes one:
 * libc++abi reports a second goroutine on the same thread as recursion, and at the thread limit the
 * goroutines that block on the guard can take every other thread.
 *
 * The C++ runtime may be in a scope that libdusk does not see, or be loaded later, so these are
 * definitions rather than wrappers. The Itanium C++ ABI specifies only the first byte. The next
 * two, and the shared futex, are as in libstdc++, so a module that is bound to that can share a
 * guard. */
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/interpose.h"
#include "runtime/sched/pin.h"

constexpr unsigned GUARD_DONE = 1;
constexpr unsigned GUARD_IN_PROGRESS = 1 << 8;
constexpr unsigned GUARD_HAS_WAITERS = 1 << 16;

#define EXPORTED_AS(name) __asm__(WRAPPER_NAME(name)) __attribute__((visibility("default")))

int guard_acquire(volatile unsigned *guard) EXPORTED_AS(__cxa_guard_acquire);
void guard_release(volatile unsigned *guard) EXPORTED_AS(__cxa_guard_release);
void guard_abort(volatile unsigned *guard) EXPORTED_AS(__cxa_guard_abort);

/* Returns whether the caller must initialize the variable. */
int guard_acquire(volatile unsigned *guard) {
    for (;;) {
        unsigned state = AO_int_load_acquire(guard);
        if (state & GUARD_DONE) {
            sanitizer_acquire(guard);
            return false;
        }
        if (!state && AO_int_compare_and_swap_full(guard, 0, GUARD_IN_PROGRESS)) {
            pin_begin();
            return true;
        }
        if (state && libc_is_single_threaded())
            fatal("__cxa_guard_acquire: the initializer of the static variable with guard %p "
                  "depends on that variable",
                  (const void *)guard);
        if (state && AO_int_compare_and_swap_full(guard, state, state | GUARD_HAS_WAITERS))
            (void)OS_SYSCALL(SYS_futex, guard, FUTEX_WAIT, state | GUARD_HAS_WAITERS, nullptr);
    }
}

static void end_initialization(volatile unsigned *guard, unsigned state) {
    sanitizer_release(guard);
    if (AO_swap_full(guard, state) & GUARD_HAS_WAITERS)
        (void)OS_SYSCALL(SYS_futex, guard, FUTEX_WAKE, INT_MAX);
    pin_end();
}

void guard_release(volatile unsigned *guard) {
    end_initialization(guard, GUARD_DONE);
}

void guard_abort(volatile unsigned *guard) {
    end_initialization(guard, 0);
}
