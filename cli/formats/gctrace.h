/* Parser for a line that dusk prints with gctrace=1, or Go 1.6 or later with GODEBUG=gctrace=1. */
#pragma once

/* One collection cycle. */
struct gctrace_cycle {
    double number;
    double start_ns; /* since program start, truncated to a millisecond */
    double first_pause_ns, concurrent_ns, last_pause_ns;
    double assist_cpu_ns, background_cpu_ns, idle_cpu_ns;
    double start_heap_bytes, end_heap_bytes, live_bytes, goal_bytes;
    char suffix[128]; /* the end of the line, such as "(forced) (minor)" */
};

enum gctrace_line {
    GCTRACE_OTHER,
    GCTRACE_DAMAGED, /* starts as a cycle line, but is truncated or interleaved with other output */
    GCTRACE_CYCLE,
};

/* `line` may have any prefix, such as a timestamp. */
enum gctrace_line gctrace_parse(const char *line, struct gctrace_cycle *cycle);
