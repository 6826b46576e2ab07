/* The lock of the queue of waiters is a bit in the mutex's own word. So an unlock ends with one
 * store, after which it never accesses the mutex, and the next holder may free it.
 *
 * QUEUE_LOCKED is taken only while LOCKED is set, and no unlock proceeds while it is held. The word
 * then cannot change, which is why a non-atomic store releases it. It also means that a waiter is
 * queued either before an unlock reads WAITERS, or while another goroutine holds the mutex.
 *
 * Normally a woken waiter competes with new callers, which are running and so usually win. Until it
 * runs, WOKEN spares the next unlocks from waking others. It clears that bit as it wins or queues
 * again, at the front. Once it has waited for STARVATION_THRESHOLD_NS it sets STARVING, and unlocks
 * then hand the mutex off still locked, until the queue is empty or its head has waited less. */
#include "runtime/sync/mutex.h"

#include <dusk/panic.h>

constexpr uint64_t STARVATION_THRESHOLD_NS = MILLISECOND;

enum { LOCKED = 1, QUEUE_LOCKED = 2, WAITERS = 4, WOKEN = 8, STARVING = 16 };
enum { MAY_COMPETE, HANDED_OFF };
constexpr unsigned MAX_SPIN_COUNT = 4;

/* Only if the holder can be running, and this processor has no other work. */
static bool should_spin(struct machine *machine) {
    struct processor *processor = machine_get_processor(machine_enter(machine));
    bool is_profitable =
        spin_is_multicore &&
        (!processor ||
         (run_queue_is_empty(&processor->queue) &&
          AO_load(&idle.processor_count) + AO_load(&idle.spinning_count) + 1 < processor_count));
    machine_leave(machine);
    return is_profitable;
}

/* Also for a waiter that was woken, and has yet to clear WOKEN. */
static void abandon_wait(void *object, bool) {
    dusk_mutex *mutex = object;
    *mutex = (dusk_mutex){.state = mutex->state & LOCKED};
}

/* Returns -1 if the state has changed, and otherwise what ended the wait. `wait_start_ns` is when
 * the caller first waited, or 0. */
static int wait_for_unlock(dusk_mutex *mutex, unsigned state, uint64_t *wait_start_ns,
                           const struct wait_record *record) {
    uint64_t now_ns = os_now_ns();
    unsigned next = state | WAITERS;
    if (*wait_start_ns)
        next = (next & ~WOKEN) | (now_ns - *wait_start_ns > STARVATION_THRESHOLD_NS ? STARVING : 0);
    struct machine *machine = runtime_enter();
    if (!AO_int_compare_and_swap_full(&mutex->state, state, next | QUEUE_LOCKED)) {
        machine_leave(machine);
        return -1;
    }
    struct dusk_waiter waiter = {.goroutine = scheduler_prepare_wait(machine, WAIT_MUTEX),
                                 .number = *wait_start_ns ? *wait_start_ns : now_ns};
    wait_record_begin(waiter.goroutine, record);
    if (*wait_start_ns)
        waiters_push_front(&mutex->waiters, &waiter);
    else
        waiters_push(&mutex->waiters, &waiter);
    *wait_start_ns = waiter.number;
    AO_int_store_release(&mutex->state, next);
    machine_leave(scheduler_park(machine));
    return waiter.result;
}

static void lock_slow(dusk_mutex *mutex) {
    uint64_t wait_start_ns = 0;
    const struct wait_record record = {abandon_wait, mutex};
    for (unsigned spin_count = 0, attempt_count = 0;;) {
        unsigned state = AO_int_load(&mutex->state);
        if (!(state & LOCKED)) {
            if (AO_int_compare_and_swap_full(&mutex->state, state,
                                             (state | LOCKED) & ~(wait_start_ns ? WOKEN : 0)))
                break;
        } else if (state & QUEUE_LOCKED) {
            spin_back_off(&attempt_count);
        } else if (spin_count < MAX_SPIN_COUNT && !(state & STARVING) &&
                   should_spin(machine_get_self())) {
            spin_back_off(&spin_count);
        } else {
            int outcome = wait_for_unlock(mutex, state, &wait_start_ns, &record);
            if (outcome == HANDED_OFF)
                break;
            if (outcome == MAY_COMPETE)
                spin_count = attempt_count = 0;
        }
    }
    if (wait_start_ns)
        wait_record_end(machine_get_self()->current);
}

void dusk_mutex_lock_slow(dusk_mutex *mutex) {
    lock_slow(mutex);
    sanitizer_acquire(mutex);
}

static inline bool try_unlock_without_wake(dusk_mutex *mutex, unsigned state) {
    return (state == LOCKED || (state & ~WAITERS) == (LOCKED | WOKEN)) &&
           AO_int_compare_and_swap_release(&mutex->state, state, state - LOCKED);
}

bool mutex_unlock_inside(struct machine *machine, dusk_mutex *mutex) {
    sanitizer_release(mutex);
    unsigned state = 0;
    for (unsigned attempt_count = 0;;) {
        state = AO_int_load(&mutex->state);
        if (!(state & LOCKED) || try_unlock_without_wake(mutex, state))
            return state & LOCKED;
        if (state & QUEUE_LOCKED)
            spin_back_off(&attempt_count);
        else if ((state & (WAITERS | WOKEN)) == WAITERS &&
                 AO_int_compare_and_swap_full(&mutex->state, state, state | QUEUE_LOCKED))
            break;
    }
    struct dusk_waiter *waiter = waiters_claim(&mutex->waiters);
    bool hands_off = state & STARVING;
    unsigned next = (hands_off ? LOCKED : WOKEN) | (mutex->waiters.first ? WAITERS : 0);
    if (hands_off && mutex->waiters.first && os_now_ns() - waiter->number > STARVATION_THRESHOLD_NS)
        next |= STARVING;
    AO_int_store_release(&mutex->state, next);
    waiter_wake(machine, waiter, hands_off ? HANDED_OFF : MAY_COMPETE);
    return true;
}

[[noreturn]] static void panic_on_unlocked(const char *call) {
    dusk_panic("%s: the mutex is not locked", call);
}

void mutex_require_locked(const dusk_mutex *mutex, const char *call) {
    if (UNLIKELY(!(AO_int_load(&mutex->state) & LOCKED)))
        panic_on_unlocked(call);
}

static NOINLINE void unlock_slow(dusk_mutex *mutex) {
    struct machine *machine = runtime_enter();
    bool was_locked = mutex_unlock_inside(machine, mutex);
    machine_leave(machine);
    if (!was_locked)
        panic_on_unlocked("dusk_mutex_unlock");
}

void dusk_mutex_unlock_slow(dusk_mutex *mutex) {
    if (UNLIKELY(sanitizer_is_active ||
                 !try_unlock_without_wake(mutex, AO_int_load(&mutex->state))))
        unlock_slow(mutex);
}
