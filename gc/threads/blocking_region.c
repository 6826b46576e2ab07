#include "gc/threads/blocking_region.h"

#include <pthread.h>

#include "base/sanitizers.h"
#include "gc/threads/critical_section.h"
#include "gc/threads/discovery.h"
#include "gc/threads/handshake.h"
#include "gc/threads/signals/signal_numbers.h"
#include "gc/threads/signals/stop_signal.h"
#include "gc/threads/stack_bounds.h"
#include "gc/threads/thread_sanitizer.h"

/* libc's list of cleanup handlers, which cancellation runs with no unwinder's help. */
#ifdef __GLIBC__
typedef struct _pthread_cleanup_buffer cleanup_record;
#define CLEANUP_FUNCTION __routine
#define CLEANUP_OUTER __prev
#else
typedef struct __ptcb cleanup_record;
#define CLEANUP_FUNCTION __f
#define CLEANUP_OUTER __next
#endif

void push_cleanup(cleanup_record *record, void (*function)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void pop_cleanup(cleanup_record *record, int should_run) __asm__("_pthread_cleanup_pop");

typedef long blocking_function(long, long, long, long, long, long);

/* The kernel maps nothing this close under the main stack, so an address there is on it. */
static constexpr size_t MAX_GROWTH_BYTES = 8 * MIB;

/* Whether the caller may be a child that shares this thread's thread-locals. A child of vfork is
 * gone once its parent runs again, and one of clone may run for ever. */
enum sharing : uint8_t { NOT_SHARED, SHARED_WITH_VFORK_CHILD, SHARED_WITH_CLONE };
static THREAD_LOCAL volatile enum sharing sharing;

/* The clock's number encodes the id in the control block. */
static bool owns_thread_locals(void) {
    clockid_t clock = 0;
    return pthread_getcpuclockid(pthread_self(), &clock) == 0 &&
           ~(clock >> 3) == os_get_thread_id();
}

static void register_if_unknown(void) {
    if (UNLIKELY(!thread_self) && !thread_locks.held_ranks && !thread_locks.is_forking &&
        thread_is_in_owner_process() && owns_thread_locals())
        thread_register(ROLE_REGISTERED);
}

void blocking_region_expect_child(bool is_vfork) {
    register_if_unknown();
    if (sharing != SHARED_WITH_CLONE)
        sharing = is_vfork ? SHARED_WITH_VFORK_CHILD : SHARED_WITH_CLONE;
}

static bool is_on_known_stack(const struct thread *self, uintptr_t stack_pointer) {
    return range_contains(self->stack, stack_pointer) ||
           range_contains(self->goroutine_stack, stack_pointer);
}

/* Returns false if the caller only shares the thread-locals of the thread that `self` describes. */
static NOINLINE bool prepare_unusual_entry(struct thread *self, uintptr_t stack_pointer) {
    if (self->id != os_get_thread_id())
        return false;
    if (sharing == SHARED_WITH_VFORK_CHILD)
        sharing = NOT_SHARED;
    if (self->is_main && self->stack.low - stack_pointer < MAX_GROWTH_BYTES)
        stack_follow_main_growth(&self->stack);
    return true;
}

/* Takes the signal of a request now, so that it does not interrupt the call in the region. Returns
 * false if no signal can reach the thread. */
static NOINLINE bool take_stop_signal(struct thread *self) {
    /* A child of _Fork inherits the request, but no stopper. */
    if (self->id != os_get_thread_id())
        return false;
    uint64_t mask = os_mask_signals(SIG_BLOCK, 0);
    if (mask & OS_SIGNAL_BIT(STOP_SIGNAL) && !AO_swap_full(&self->uses_fallback_signal, true))
        AO_int_store(&self->has_stale_stop_signal, true);
    if (stop_signal_uses_fallback(self) && mask & OS_SIGNAL_BIT(FALLBACK_SIGNAL))
        return false;
    stop_signal_raise();
    return true;
}

bool blocking_region_enter(uintptr_t stack_pointer) {
    struct thread *self = thread_self;
    if (!self || critical_section_is_active())
        return false;
    for (;;) {
        unsigned state = AO_int_load(&self->state);
        if (state != THREAD_RUNNING && state != THREAD_REQUESTED && state != THREAD_OVERDUE)
            return false;
        if (UNLIKELY(sharing || !is_on_known_stack(self, stack_pointer)) &&
            !prepare_unusual_entry(self, stack_pointer))
            return false;
        if (UNLIKELY(state != THREAD_RUNNING)) {
            if (!take_stop_signal(self))
                return false;
            continue;
        }
        self->fake_stack = stack_get_fake();
        self->blocked_stack_pointer = stack_pointer;
        thread_sanitizer_note_stop();
        if (handshake_change_state(self, THREAD_RUNNING, THREAD_BLOCKED))
            return true;
    }
}

bool blocking_region_leave(void) {
    struct thread *self = thread_self;
    while (self) {
        unsigned state = AO_int_load(&self->state);
        if (state == THREAD_HELD)
            handshake_wait_while_held(self);
        else if (state != THREAD_BLOCKED)
            return false;
        else if (handshake_change_state(self, THREAD_BLOCKED, THREAD_RUNNING))
            break;
    }
    thread_sanitizer_note_resumption();
    return self;
}

static void leave_on_cleanup(void *) {
    blocking_region_leave();
}

static uintptr_t call_in_region(uintptr_t function, uintptr_t arguments, uintptr_t stack_pointer) {
    const long *values = (const long *)arguments;
    cleanup_record cleanup;
    bool is_in_region = blocking_region_enter(stack_pointer);
    if (is_in_region)
        push_cleanup(&cleanup, leave_on_cleanup, nullptr);
    long result = ((blocking_function *)function)(values[0], values[1], values[2], values[3],
                                                  values[4], values[5]);
    if (is_in_region)
        pop_cleanup(&cleanup, true);
    return (uintptr_t)result;
}

long blocking_region_call(void *function, long a, long b, long c, long d, long e, long f) {
    long arguments[] = {a, b, c, d, e, f};
    register_if_unknown();
    return (long)context_call((uintptr_t)function, (uintptr_t)arguments, call_in_region);
}

/* Only longjmp removes records from libc's list as it leaves their frames, and only on glibc. So
 * the record of call_in_region is off the list meanwhile. Pushing a probe shows which is on top. */
static cleanup_record *unlink_cleanup_record(void) {
    cleanup_record probe;
    push_cleanup(&probe, leave_on_cleanup, nullptr);
    cleanup_record *top = probe.CLEANUP_OUTER;
    top = top && top->CLEANUP_FUNCTION == leave_on_cleanup ? top : nullptr;
    pop_cleanup(top ? top : &probe, false);
    return top;
}

struct suspended_region blocking_region_suspend(void) {
    /* A signal may reach a ROLE_STARTING thread. */
    if (discovery_has_registering_routine())
        register_if_unknown();
    const struct thread *self = thread_self;
    if (!self ||
        ((sharing || discovery_found_unlisted_threads()) && self->id != os_get_thread_id()))
        return (struct suspended_region){};
    struct suspended_region region = {.stack_pointer = self->blocked_stack_pointer};
    region.was_blocked = blocking_region_leave();
    region.cleanup_record = unlink_cleanup_record();
    return region;
}

void blocking_region_resume(struct suspended_region region) {
    if (region.cleanup_record)
        push_cleanup(region.cleanup_record, leave_on_cleanup, nullptr);
    if (region.was_blocked)
        blocking_region_enter(region.stack_pointer);
    else if (region.stack_pointer && thread_self)
        thread_self->blocked_stack_pointer = region.stack_pointer; /* it may be about to enter */
}
