/* Taking a processor from a goroutine that exceeds its time slice, or that blocks its thread. See
 * preempt.c. */
#pragma once

#include "runtime/sched/machine.h"

void preempt_init(void);

/* On a new worker's thread. */
void preempt_create_timer(struct machine *machine);

/* The worker is signalled at the first clock tick that finds it running. */
void preempt_arm_timer(const struct machine *machine);

/* Once this returns, every other thread of the process has passed a full barrier. */
void preempt_barrier(void);

/* For sysmon. Returns whether it retook the processor from its worker. */
bool preempt_inspect(struct processor *processor, uint64_t now_ns);
