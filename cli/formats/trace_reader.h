/* A streaming reader, in constant memory, for the output of `dusk run --trace`. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/trace/trace_track.h"

constexpr size_t TRACE_HEADER_SIZE = 21;
constexpr size_t TRACE_ERROR_SIZE = 128;

/* Times are CLOCK_MONOTONIC nanoseconds. Records are not sorted. */
struct trace_record {
    enum {
        TRACE_RECORD_SLICE,   /* such as a "cycle", "pause", "assist", "sweep" or "stall" */
        TRACE_RECORD_INSTANT, /* includes the begin and end events on a goroutine track */
        TRACE_RECORD_COUNTER,
        TRACE_RECORD_PROCESS, /* names the process; has no timestamp */
    } type;
    enum trace_track track; /* may also be a value from a later release */
    uint32_t pid, tid;
    const char *name;  /* or "" */
    double start, end; /* equal, except for a slice */
    double value;      /* of a counter */
    const struct Perfetto__TrackEvent *track_event;
};

/* Returns a slice's integer annotation, such as a cycle's "live", or 0 if it is absent. */
double trace_get_annotation(const struct trace_record *event, const char *name);

/* Returns whether a file that starts with `header` is a trace of any version. */
bool trace_has_signature(const char *header, size_t size);

/* Calls `callback` for each record. `header` holds the first TRACE_HEADER_SIZE bytes, which the
 * caller has already read from `stream`. A record is valid until `callback` returns. A truncated
 * last packet is ignored and is not an error. */
[[nodiscard]] bool trace_visit(const char *header, FILE *stream,
                               void (*callback)(const struct trace_record *, void *context),
                               void *context, char error[TRACE_ERROR_SIZE]);
