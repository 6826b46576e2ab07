#include "gc/threads/handshake.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/arch/raw_syscall.h"
#include "base/event_count.h"

static constexpr uint64_t SPIN_TIME_NS = 50 * MICROSECOND;

static constexpr uint64_t STANDBY_PER_LATENESS = 8;

/* A thread from a raw clone polls its state, since the event counts may write errno. */
static constexpr uint64_t RAW_THREAD_POLL_INTERVAL_NS = 200 * MICROSECOND;

/* Atomic. The stopper adds to pending_count before a request, and whoever ends the request
 * subtracts. */
static struct {
    volatile unsigned pending_count;
    struct event_count all_acknowledged;
} requests CACHE_ALIGNED;

static struct event_count resumptions CACHE_ALIGNED;

/* Written by the stopper. */
static volatile unsigned may_spin;
static AO_t standby_timeout_ns;

void handshake_allow_spinning(bool is_allowed) {
    AO_int_store(&may_spin, is_allowed);
}

void handshake_set_standby_timeout(uint64_t timeout_ns) {
    AO_store(&standby_timeout_ns, timeout_ns);
}

static void spin_then_wait(struct event_count *events, unsigned epoch, uint64_t timeout_ns) {
    if (!AO_int_load(&may_spin) || !event_count_spin(events, epoch, SPIN_TIME_NS))
        event_count_wait(events, epoch, timeout_ns);
}

/* May return early. */
static void wait_for_state_change(const struct thread *self, unsigned state, uint64_t timeout_ns) {
    if (!self->control_block) {
        struct timespec interval = {.tv_nsec = RAW_THREAD_POLL_INTERVAL_NS};
        raw_syscall(SYS_futex, (const long[6]){(long)&self->state, FUTEX_WAIT_PRIVATE, state,
                                               (long)&interval});
        return;
    }
    unsigned epoch = event_count_read(&resumptions);
    if (AO_int_load(&self->state) == state)
        spin_then_wait(&resumptions, epoch, timeout_ns);
}

/* Acquire, here and below: the thread sees all that the pause changed. Pairs with
 * handshake_resume_all. */
void handshake_wait_while_held(const struct thread *self) {
    while (AO_int_load_acquire(&self->state) == THREAD_HELD)
        wait_for_state_change(self, THREAD_HELD, OS_NO_TIMEOUT);
}

/* Returns false if there is no request to acknowledge. */
static bool leave_requested_state(struct thread *self) {
    while (handshake_is_requested(self)) {
        if (handshake_change_state(self, THREAD_OVERDUE, THREAD_STANDBY))
            return true;
        if (handshake_change_state(self, THREAD_REQUESTED, THREAD_STOPPED)) {
            if (AO_int_fetch_and_sub1_full(&requests.pending_count) == 1 && self->control_block)
                event_count_notify(&requests.all_acknowledged, EVENT_COUNT_WAKE_ALL);
            return true;
        }
    }
    return false;
}

/* A thread on standby may hold a lock for which an overdue one waits with every signal masked, as
 * inside pthread_create. So only one that was itself late by much waits for long. */
static uint64_t get_standby_timeout_ns(const struct thread *self, uint64_t now_ns) {
    uint64_t lateness_ns = saturating_sub(now_ns, AO_load(&self->overdue_time_ns));
    return max_size(MIN_STANDBY_TIMEOUT_NS,
                    min_size(AO_load(&standby_timeout_ns), STANDBY_PER_LATENESS * lateness_ns));
}

void handshake_acknowledge(struct thread *self, const void *signal_context) {
    self->signal_context = signal_context;
    if (!leave_requested_state(self))
        return;
    for (uint64_t deadline_ns = 0;;) {
        unsigned state = AO_int_load_acquire(&self->state);
        if (state == THREAD_STOPPED) {
            wait_for_state_change(self, state, OS_NO_TIMEOUT);
            continue;
        }
        if (state != THREAD_STANDBY)
            return;
        uint64_t now_ns = os_now_ns();
        deadline_ns = deadline_ns ? deadline_ns : now_ns + get_standby_timeout_ns(self, now_ns);
        if (now_ns < deadline_ns)
            wait_for_state_change(self, state, deadline_ns - now_ns);
        else if (handshake_change_state(self, THREAD_STANDBY, THREAD_RUNNING))
            return;
    }
}

bool handshake_request(struct thread *thread) {
    for (;;) {
        unsigned state = AO_int_load(&thread->state);
        thread->was_on_standby = state == THREAD_STANDBY;
        if (state == THREAD_STANDBY || state == THREAD_BLOCKED) {
            if (handshake_change_state(thread, state,
                                       state == THREAD_BLOCKED ? THREAD_HELD : THREAD_STOPPED))
                return false;
            continue;
        }
        CHECK(state == THREAD_RUNNING, "a thread is requested to stop twice");
        AO_int_fetch_and_add1_full(&requests.pending_count);
        if (handshake_change_state(thread, THREAD_RUNNING, THREAD_REQUESTED))
            return true;
        AO_int_fetch_and_sub1_full(&requests.pending_count);
    }
}

bool handshake_withdraw(struct thread *thread, enum thread_state state) {
    if (AO_int_load(&thread->state) != THREAD_REQUESTED)
        return false;
    AO_store(&thread->overdue_time_ns, os_now_ns());
    if (!handshake_change_state(thread, THREAD_REQUESTED, state))
        return false;
    AO_int_fetch_and_sub1_full(&requests.pending_count);
    return true;
}

unsigned handshake_count_pending(void) {
    return AO_int_load_acquire(&requests.pending_count);
}

void handshake_wait_for_pending(uint64_t timeout_ns) {
    unsigned epoch = event_count_read(&requests.all_acknowledged);
    if (handshake_count_pending())
        spin_then_wait(&requests.all_acknowledged, epoch, timeout_ns);
}

void handshake_resume_all(bool is_abandoned) {
    FOR_EACH_THREAD(thread) {
        unsigned state = AO_int_load(&thread->state);
        if (state == THREAD_HELD)
            AO_int_store_release(&thread->state, THREAD_BLOCKED);
        else if (state == THREAD_STOPPED)
            AO_int_store_release(&thread->state, is_abandoned && thread->was_on_standby
                                                     ? THREAD_STANDBY
                                                     : THREAD_RUNNING);
    }
    event_count_notify(&resumptions, EVENT_COUNT_WAKE_ALL);
}

void handshake_reset_after_fork(void) {
    requests.pending_count = 0;
    event_count_reset_waiters(&resumptions);
}
