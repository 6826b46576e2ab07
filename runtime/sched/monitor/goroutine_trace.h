/* Scheduling events for trace=FILE. The caller of all but the first is inside the runtime. */
#pragma once

#include "base/sanitizers.h"
#include "runtime/sched/goroutine.h"

/* By the trace or by a sanitizer, so that one test in a fast path serves both. */
extern bool goroutines_are_observed HIDDEN_SYMBOL;

/* Before the first goroutine. */
void goroutine_trace_init(void);

/* The thread runs this goroutine from now on, or none. */
void goroutine_trace_run(const struct goroutine *next);

/* The running goroutine keeps its thread, and waits for a processor. */
void goroutine_trace_preempt(void);

void goroutine_trace_ready(const struct goroutine *goroutine);
