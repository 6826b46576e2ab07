/* Events for trace=FILE, as Perfetto's track events. docs/profiling.md has the format.
 *
 * Every call does nothing while tracing is off. None waits for a thread or changes errno, and all
 * are async-signal-safe. Names are truncated to 31 bytes. */
#pragma once

#include "base/options/options.h"
#include "base/os.h"
#include "base/trace/trace_track.h"

/* An array has at most 20 elements, and ends with a null name. */
struct trace_annotation {
    const char *name;
    uint64_t value;
};

static inline bool trace_is_enabled(void) {
    return UNLIKELY(option_get(&option_trace));
}

/* Delimit a slice of the calling thread's work. It is recorded if it lasts at least
 * min_duration_ns. */
static inline uint64_t trace_begin_work(void) {
    return trace_is_enabled() ? os_now_ns() : 0;
}

void trace_end_work_slow(const char *name, uint64_t start_ns, uint64_t min_duration_ns);

static inline void trace_end_work(const char *name, uint64_t start_ns, uint64_t min_duration_ns) {
    if (UNLIKELY(start_ns))
        trace_end_work_slow(name, start_ns, min_duration_ns);
}

/* annotations may be nullptr. */
void trace_emit_slice(enum trace_track track, const char *name, uint64_t start_ns, uint64_t end_ns,
                      const struct trace_annotation *annotations);
void trace_emit_counter(enum trace_track track, uint64_t time_ns, size_t bytes);
void trace_emit_instant(enum trace_track track, const char *name);

/* Ends the track's open slice with end_reason, and begins one named next_name. Either may be
 * nullptr. */
void trace_switch_slice(enum trace_track track, const char *end_reason, const char *next_name);
