/* Select holds one channel's lock at a time, so it needs no lock order and no sorting.
 *
 * It reads each channel without the lock, picks one of those that seem ready uniformly at random,
 * and tries that under its lock. If none seems ready it queues a waiter on each in turn, all with
 * one arbiter, and checks the channel again as it does. If one has become ready, it claims the
 * arbiter as WAIT_CANCELLED and retries. If that claim fails, one of its queued waiters has won.
 *
 * It times out only if no case was ready at one instant. The locks are sequence counts (spin.h), so
 * reading them all unlocked, before and after the poll, with the same sum shows that. */
#include <alloca.h>
#include <dusk/barrier.h>
#include <dusk/malloc.h>
#include <dusk/new.h>
#include <dusk/panic.h>
#include <limits.h>

#include "runtime/sync/channel.h"

/* Up to these, the waiters and the staging buffer are on the stack. */
constexpr size_t MAX_STACK_CASE_COUNT = 32;
constexpr size_t MAX_STACK_STAGING_BYTES = 256;

struct selection {
    dusk_case *cases;
    size_t count;
    int64_t deadline;
    enum wait_reason reason;
    void *staging; /* for the receives that need one, or NULL */
    int result;
};

static inline bool uses_staging(const struct selection *selection, const dusk_case *select_case) {
    return UNLIKELY(selection->staging) && !select_case->is_send &&
           channel_needs_staging(select_case->value, select_case->size);
}

static inline void *get_case_data(const struct selection *selection, const dusk_case *select_case) {
    return uses_staging(selection, select_case) ? selection->staging : select_case->value;
}

/* -1 if none seems ready. */
static inline int pick_ready_case(struct machine *machine, const struct selection *selection) {
    int picked = -1;
    uint32_t ready = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const dusk_case *select_case = &selection->cases[i];
        if (select_case->chan && channel_may_be_ready(select_case->chan, select_case->is_send))
            picked = machine_next_random(machine, ++ready) ? picked : (int)i;
    }
    return picked;
}

/* UINT64_MAX if one is locked. */
static uint64_t sum_lock_words(const struct selection *selection) {
    uint64_t sum = 0;
    /* What was read since the last sum comes before this one. Pairs with spin_try_lock. */
    AO_nop_read();
    for (size_t i = 0; i < selection->count; i++) {
        const dusk_chan *chan = selection->cases[i].chan;
        unsigned lock = chan ? AO_int_load_acquire(&chan->lock) : 0;
        if (lock & 1)
            return UINT64_MAX;
        sum += lock;
    }
    return sum;
}

static bool none_is_ready(struct machine *machine, const struct selection *selection) {
    uint64_t before = sum_lock_words(selection);
    return before != UINT64_MAX && pick_ready_case(machine, selection) < 0 &&
           sum_lock_words(selection) == before;
}

static struct dusk_waiters *get_case_queue(const dusk_case *select_case) {
    return select_case->is_send ? &select_case->chan->senders : &select_case->chan->receivers;
}

/* Under the lock. The select's own waiters do not count, nor do those of one that is decided. */
static bool is_ready(const dusk_case *select_case, const struct wait_arbiter *own_arbiter) {
    const dusk_chan *chan = select_case->chan;
    if (chan->closed || (select_case->is_send ? chan->count < chan->capacity : chan->count > 0))
        return true;
    const struct dusk_waiter *other =
        (select_case->is_send ? &chan->receivers : &chan->senders)->first;
    while (other && other->arbiter &&
           (other->arbiter == own_arbiter || AO_ptr_load(&other->arbiter->winner)))
        other = other->next;
    return other;
}

/* Returns the index of the first case that is ready, or the number of cases. */
static size_t enqueue_waiters(const struct selection *selection, struct dusk_waiter *waiters,
                              struct goroutine *self, struct wait_arbiter *arbiter) {
    for (size_t i = 0; i < selection->count; i++) {
        const dusk_case *select_case = &selection->cases[i];
        if (!select_case->chan)
            continue;
        waiters[i].goroutine = self;
        waiters[i].arbiter = arbiter;
        waiters[i].data = get_case_data(selection, select_case);
        spin_lock(&select_case->chan->lock);
        bool ready = is_ready(select_case, arbiter);
        if (!ready) {
            waiters_push(get_case_queue(select_case), &waiters[i]);
            select_case->chan->select_count += select_case->chan->storage != CHANNEL_COLLECTED;
        }
        spin_unlock(&select_case->chan->lock);
        if (ready)
            return i;
    }
    return selection->count;
}

/* Also after the wake-up, since the losing waiters are still queued. */
static void abandon_wait(void *object, bool) {
    const struct selection *selection = object;
    for (size_t i = 0; i < selection->count; i++) {
        if (selection->cases[i].chan) {
            *get_case_queue(&selection->cases[i]) = (struct dusk_waiters){};
            selection->cases[i].chan->select_count = 0;
        }
    }
}

enum { TIMED_OUT = -1, MUST_RETRY = -2 };

/* Leaves the runtime. Returns the case that ran, or one of those two. */
static int wait_on_cases(struct machine *machine, struct selection *selection,
                         struct dusk_waiter *waiters) {
    struct wait_arbiter arbiter = {};
    struct goroutine *self = scheduler_prepare_wait(machine, selection->reason);
    struct wait_record record = {abandon_wait, selection};
    wait_record_begin(self, &record);
    size_t queued = enqueue_waiters(selection, waiters, self, &arbiter);
    if (queued == selection->count)
        machine = wait_until(machine, &arbiter, selection->deadline);
    else if (!arbiter_claim(&arbiter, WAIT_CANCELLED))
        machine = scheduler_park(machine);
    self->reason = WAIT_NONE;
    struct dusk_waiter *destroyed = nullptr;
    for (size_t i = 0; i < queued; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `queued` is at most the count. */
        dusk_chan *chan = selection->cases[i].chan;
        if (!chan || (&waiters[i] == arbiter.winner && chan->storage == CHANNEL_COLLECTED))
            continue;
        spin_lock(&chan->lock);
        if (&waiters[i] != arbiter.winner)
            waiters_remove(get_case_queue(&selection->cases[i]), &waiters[i]);
        if (chan->storage != CHANNEL_COLLECTED && !--chan->select_count &&
            chan->is_destroy_pending) {
            waiters[i].next = destroyed;
            destroyed = &waiters[i];
        }
        spin_unlock(&chan->lock);
    }
    wait_record_end(self);
    machine_leave(machine);
    for (; destroyed; destroyed = destroyed->next)
        channel_free(selection->cases[destroyed - waiters].chan);
    if (arbiter.winner == WAIT_TIMED_OUT || arbiter.winner == WAIT_CANCELLED)
        return arbiter.winner == WAIT_TIMED_OUT ? TIMED_OUT : MUST_RETRY;
    selection->result = arbiter.winner->result;
    return (int)(arbiter.winner - waiters);
}

static NOINLINE int wait_for_case(struct selection *selection) {
    size_t size = selection->count * sizeof(struct dusk_waiter);
    if (selection->count <= MAX_STACK_CASE_COUNT)
        return wait_on_cases(runtime_enter(), selection, alloca(size + 1));
    struct dusk_waiter *waiters = dusk_malloc(size);
    if (!waiters)
        fatal("out of memory for a select of %zu cases", selection->count);
    int chosen = wait_on_cases(runtime_enter(), selection, waiters);
    dusk_free(waiters);
    return chosen;
}

static inline int run_selection(struct selection *selection) {
    for (unsigned attempt_count = 0;;) {
        struct machine *machine = machine_get_self();
        int chosen = pick_ready_case(machine, selection);
        if (chosen >= 0) {
            const dusk_case *select_case = &selection->cases[chosen];
            machine_enter(machine);
            selection->result =
                select_case->is_send
                    ? channel_try_send(machine, select_case->chan, select_case->value)
                    : channel_try_receive(machine, select_case->chan,
                                          get_case_data(selection, select_case));
            machine_leave(machine);
            if (LIKELY(selection->result != DUSK_CHAN_NOT_READY))
                return chosen;
        } else if (!deadline_has_passed(selection->deadline)) {
            chosen = wait_for_case(selection);
            if (chosen != MUST_RETRY)
                return chosen;
        } else if (none_is_ready(machine, selection)) {
            runtime_poll_gate();
            return TIMED_OUT;
        } else if (sum_lock_words(selection) == UINT64_MAX) {
            spin_back_off(&attempt_count);
        }
    }
}

static NOINLINE int run_with_staging(struct selection *selection, size_t size) {
    uintptr_t buffer[MAX_STACK_STAGING_BYTES / WORD_SIZE];
    selection->staging = size <= sizeof buffer ? buffer : dusk_root_malloc(size);
    if (!selection->staging)
        fatal("out of memory for receiving %zu bytes into a collected object", size);
    int chosen = run_selection(selection);
    const dusk_case *select_case = &selection->cases[chosen < 0 ? 0 : chosen];
    if (chosen >= 0 && uses_staging(selection, select_case))
        dusk_move(select_case->value, selection->staging, select_case->size);
    if (selection->staging != buffer)
        dusk_root_free(selection->staging);
    selection->staging = nullptr;
    return chosen;
}

static int run_select(dusk_case *cases, size_t count, int64_t deadline, enum wait_reason reason) {
    if (UNLIKELY(count > INT_MAX))
        dusk_panic("select of %zu cases, when an index must fit in an int", count);
    size_t staging_bytes = 0;
    for (const dusk_case *select_case = cases; select_case < cases + count; select_case++) {
        if (!select_case->chan)
            continue;
        channel_prepare(select_case->chan, select_case->value, select_case->size,
                        select_case->is_send);
        if (!select_case->is_send && channel_needs_staging(select_case->value, select_case->size))
            staging_bytes = max_size(staging_bytes, select_case->size);
    }
    struct selection selection = {cases, count, deadline, reason, nullptr, DUSK_CHAN_NOT_READY};
    int chosen =
        staging_bytes ? run_with_staging(&selection, staging_bytes) : run_selection(&selection);
    if (chosen < 0)
        return chosen;
    if (UNLIKELY(selection.result == CHANNEL_SEND_CLOSED) && !cases[chosen].may_be_closed)
        channel_panic_on_closed();
    cases[chosen].open = selection.result == DUSK_CHAN_OK;
    return chosen;
}

int dusk_select_until(dusk_case *cases, size_t count, int64_t deadline) {
    return run_select(cases, count, deadline, WAIT_SELECT);
}

int dusk_select(dusk_case *cases, size_t count) {
    return dusk_select_until(cases, count, INT64_MAX);
}

int dusk_try_select(dusk_case *cases, size_t count) {
    return dusk_select_until(cases, count, 0);
}

static enum dusk_chan_result run_single_case(dusk_case select_case, int64_t deadline) {
    enum wait_reason reason = select_case.is_send ? WAIT_SEND : WAIT_RECEIVE;
    if (run_select(&select_case, 1, deadline, select_case.chan ? reason : WAIT_NULL_CHANNEL) < 0)
        return DUSK_CHAN_NOT_READY;
    return select_case.open ? DUSK_CHAN_OK : DUSK_CHAN_CLOSED;
}

enum dusk_chan_result dusk_chan_send_until_sized(dusk_chan *chan, const void *value, size_t size,
                                                 int64_t deadline) {
    return run_single_case((dusk_case){chan, (void *)value, size, true, false, false}, deadline);
}

enum dusk_chan_result dusk_chan_recv_until_sized(dusk_chan *chan, void *value, size_t size,
                                                 int64_t deadline) {
    return run_single_case((dusk_case){chan, value, size, false, false, false}, deadline);
}
