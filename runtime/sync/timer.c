/* Sleeping, timers and tickers. */
#include "runtime/sync/timer.h"

#include <dusk/malloc.h>
#include <dusk/new.h>
#include <dusk/panic.h>
#include <stdckdint.h>

#include "gc/heap/span.h"
#include "runtime/sched/spawn.h"
#include "runtime/sched/startup.h"
#include "runtime/sync/channel.h"

struct dusk_timer {
    struct timer timer; /* under the heap's lock, as is the next */
    uint64_t period_ns; /* 0 unless it is a ticker */
    struct timer_heap *heap;
    void (*function)(void *); /* NULL if it has a channel */
    union {
        void *argument;
        dusk_chan *chan;
    };
    bool is_root;
};

int64_t dusk_now(void) {
    return (int64_t)os_now_ns();
}

static int64_t add_saturating(int64_t time, int64_t duration) {
    int64_t sum = 0;
    return ckd_add(&sum, time, duration) ? DUSK_NEVER : sum;
}

int64_t dusk_after(int64_t duration) {
    return add_saturating(dusk_now(), duration);
}

static void sleep_until(int64_t deadline) {
    struct machine *machine = runtime_enter();
    struct wait_arbiter arbiter = {};
    scheduler_prepare_wait(machine, WAIT_SLEEP);
    machine_leave(wait_until(machine, &arbiter, deadline));
}

void dusk_sleep_until(int64_t deadline) {
    if (!deadline_has_passed(deadline))
        sleep_until(deadline);
}

void dusk_sleep(int64_t duration) {
    if (duration > 0)
        sleep_until(dusk_after(duration));
}

static uint64_t fire_timer(struct machine *machine, struct timer *entry, uint64_t deadline_ns,
                           uint64_t now_ns) {
    dusk_timer *timer = CONTAINER_OF(entry, dusk_timer, timer);
    if (timer->function)
        spawn_from_runtime(machine, "the function of a timer", timer->function, timer->argument);
    else
        channel_try_send(machine, timer->chan, &now_ns);
    if (!timer->period_ns)
        return OS_NO_TIMEOUT;
    return (uint64_t)add_saturating(
        (int64_t)now_ns, (int64_t)(timer->period_ns - (now_ns - deadline_ns) % timer->period_ns));
}

/* Stops the timer, and with `restart` starts it again. Returns whether it cancelled a firing. */
static bool modify_timer(dusk_timer *timer, bool restart, int64_t delay_ns) {
    startup_ensure();
    uint64_t deadline_ns = restart ? (uint64_t)dusk_after(delay_ns > 0 ? delay_ns : 0) : 0;
    struct machine *machine = runtime_enter();
    if (!timer->heap)
        timer->heap = wait_get_timer_heap(machine);
    spin_lock(&timer->heap->lock);
    bool was_pending = timer_heap_remove(timer->heap, &timer->timer);
    if (!timer->function)
        was_pending |= channel_try_receive(machine, timer->chan, nullptr) == DUSK_CHAN_OK;
    if (restart) {
        timer->period_ns = timer->period_ns ? (uint64_t)delay_ns : 0;
        timer_heap_add(timer->heap, &timer->timer, deadline_ns);
    }
    spin_unlock(&timer->heap->lock);
    if (restart)
        wakeup_notify_role(machine, false);
    machine_leave(machine);
    return was_pending;
}

static dusk_timer *start_timer(dusk_timer prototype, int64_t delay_ns) {
    dusk_timer *timer =
        prototype.is_root ? dusk_root_malloc(sizeof prototype) : dusk_malloc(sizeof prototype);
    if (timer) {
        *timer = prototype;
        timer->timer.fire = fire_timer;
        modify_timer(timer, true, delay_ns);
    }
    return timer;
}

static dusk_timer *start_channel_timer(int64_t delay_ns, uint64_t period_ns) {
    dusk_chan *chan = channel_create(sizeof(int64_t), 1, false);
    dusk_timer *timer =
        chan
            ? start_timer(
                  (dusk_timer){.timer.kind = TIMER_INHERITED, .period_ns = period_ns, .chan = chan},
                  delay_ns)
            : nullptr;
    if (!timer)
        dusk_chan_destroy(chan);
    return timer;
}

static void require_period(int64_t period_ns) {
    if (period_ns <= 0)
        dusk_panic("a ticker's period must be above zero, and is %ld", period_ns);
}

dusk_timer *dusk_timer_create(int64_t delay_ns) {
    return start_channel_timer(delay_ns, 0);
}

dusk_timer *dusk_ticker_create(int64_t period_ns) {
    require_period(period_ns);
    return start_channel_timer(period_ns, (uint64_t)period_ns);
}

/* Only a collected argument needs a root. It may point just past its object. */
static dusk_timer *start_call_timer(enum timer_kind kind, int64_t delay_ns,
                                    void (*function)(void *argument), void *argument) {
    if (!function)
        dusk_panic("dusk_timer_create_call: the function is NULL");
    uintptr_t address = pointer_strip_tag((uintptr_t)argument);
    bool is_collected = gc_span_lookup(address) || gc_span_lookup(address - 1);
    return start_timer((dusk_timer){.timer.kind = kind,
                                    .function = function,
                                    .argument = argument,
                                    .is_root = is_collected},
                       delay_ns);
}

dusk_timer *dusk_timer_create_call(int64_t delay, void (*function)(void *argument),
                                   void *argument) {
    return start_call_timer(TIMER_CALL, delay, function, argument);
}

dusk_timer *timer_create_inherited_call(int64_t delay_ns, void (*function)(void *argument),
                                        void *argument) {
    return start_call_timer(TIMER_INHERITED, delay_ns, function, argument);
}

dusk_chan *dusk_timer_chan(const dusk_timer *timer) {
    return timer->function ? nullptr : timer->chan;
}

bool dusk_timer_stop(dusk_timer *timer) {
    return modify_timer(timer, false, 0);
}

bool dusk_timer_reset(dusk_timer *timer, int64_t delay_ns) {
    if (AO_load(&timer->period_ns))
        require_period(delay_ns);
    return modify_timer(timer, true, delay_ns);
}

void dusk_timer_destroy(dusk_timer *timer) {
    if (!timer)
        return;
    dusk_timer_stop(timer);
    dusk_chan_destroy(dusk_timer_chan(timer));
    if (timer->is_root)
        dusk_root_free(timer);
    else
        dusk_free(timer);
}
