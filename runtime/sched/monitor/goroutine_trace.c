#include "runtime/sched/monitor/goroutine_trace.h"

#include "base/trace/trace.h"
#include "runtime/sched/sched_options.h"

constexpr size_t LABEL_BYTES = 32;

bool goroutines_are_observed;
static bool is_enabled;

/* The goroutine whose slice is open on this thread's track. The descriptor may be reused before the
 * slice ends. */
static THREAD_LOCAL const struct goroutine *running;
static THREAD_LOCAL uint64_t running_id;

void goroutine_trace_init(void) {
    is_enabled = trace_is_enabled() && option_get(&option_trace_goroutines);
    goroutines_are_observed = is_enabled || sanitizer_is_active;
}

/* snprintf would take longer than all the rest of an event. */
static const char *format_label(char text[LABEL_BYTES], const char *prefix, uint64_t id) {
    char *start = text + LABEL_BYTES;
    *--start = '\0';
    for (*--start = (char)('0' + id % 10); (id /= 10);)
        *--start = (char)('0' + id % 10);
    for (size_t length = __builtin_strlen(prefix); length;)
        *--start = prefix[--length];
    return start;
}

static void switch_slice(const char *end_reason, const struct goroutine *next) {
    char text[LABEL_BYTES];
    trace_switch_slice(TRACK_GOROUTINES, running ? end_reason : nullptr,
                       next ? format_label(text, "goroutine ", next->id) : nullptr);
    running = next;
    running_id = next ? next->id : 0;
}

void goroutine_trace_run(const struct goroutine *next) {
    if (!is_enabled)
        return;
    bool has_ended = !running || running->status == GOROUTINE_FREE || running->id != running_id;
    switch_slice(has_ended ? "ended" : wait_reason_names[running->reason] ?: "ready", next);
}

void goroutine_trace_preempt(void) {
    if (is_enabled)
        switch_slice("preempted", nullptr);
}

void goroutine_trace_ready(const struct goroutine *goroutine) {
    char text[LABEL_BYTES];
    if (is_enabled)
        trace_emit_instant(TRACK_GOROUTINES,
                           format_label(text, goroutine->status == GOROUTINE_NEW ? "go " : "ready ",
                                        goroutine->id));
}
