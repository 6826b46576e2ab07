/* Idle processors, the workers that sleep until they have a processor and work, and their wake-up.
 * See idle.c. The caller of each function is inside the runtime, or is never stopped. */
#pragma once

#include "runtime/sched/machine.h"
#include "runtime/sched/netpoll/poller.h"

/* Any thread may read these. All but spinning_count change under the lock of idle.c. */
struct idle_state {
    AO_t processor_count;
    AO_t spinning_count;
    struct machine *runnext_monitor;
    struct machine *poller;
    struct machine *preempted; /* the first worker that has a goroutine and waits for a processor */
    struct machine *workers;
};

extern struct idle_state idle HIDDEN_SYMBOL;

/* Makes every processor idle, with no worker. No other thread uses the scheduler. */
void idle_init(void);

void idle_wake_spinner(void);

static inline bool idle_needs_spinner(void) {
    return AO_load(&idle.processor_count) && !AO_load(&idle.spinning_count);
}

static inline bool idle_has_all_processors(void) {
    return !processors_are_started() || AO_load(&idle.processor_count) == processor_count;
}

/* After a push to a processor's ring. */
static inline void idle_notify_work(void) {
    if (UNLIKELY(idle_needs_spinner()))
        idle_wake_spinner();
}

/* After a store to a processor's `next` slot. */
static inline void idle_notify_next(void) {
    if (!AO_ptr_load(&idle.runnext_monitor))
        idle_notify_work();
}

/* Wakes a worker if a processor is idle and there is work, or a timer or descriptor that no worker
 * waits for. It begins with a full barrier. */
void idle_recheck(void);

/* Returns false if enough workers spin already. */
bool idle_begin_spinning(struct machine *machine);

/* The worker has found a goroutine, and is about to run it. */
void idle_end_spinning(struct machine *machine);

/* Both release the worker's processor, if it has one. After the first, it calls idle_sleep. */
void idle_release(struct machine *machine);
void idle_hand_off(struct machine *machine);

/* For sysmon, after it has retaken the processor from its worker. */
void idle_hand_off_retaken(struct processor *processor);

/* For sysmon: sleeps while every processor is idle, for at most timeout_ns. */
void idle_wait_for_activity(uint64_t timeout_ns);

/* Sleeps once, and returns whether the worker has a processor. The caller must deliver *events. */
[[nodiscard]] bool idle_sleep(struct machine *machine, bool may_monitor,
                              struct poller_events *events);

/* Returns whether a processor was idle, and is now the worker's. */
[[nodiscard]] bool idle_try_acquire(struct machine *machine);

/* A worker whose pinned goroutine is parked calls the first. The other two resume it: with the
 * caller's processor, or with the next one that is free. */
void idle_wait_for_processor(struct machine *machine);
void idle_transfer_processor(struct machine *machine, struct machine *pinned_machine);
void idle_resume_pinned(struct machine *pinned_machine);

/* Moves the goroutines of idle processors to the global queue. */
void idle_flush_queues(void);

/* Releases the worker's processor, if it has one, and queues for one. Returns at once if no thread
 * can take the processor over. Returns false then, and if it has no processor. */
[[nodiscard]] bool idle_wait_preempted(struct machine *machine);

/* For a fork: lets every preempted worker continue without a processor. */
void idle_resume_preempted(void);
