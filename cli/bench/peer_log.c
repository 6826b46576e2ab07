#include "cli/bench/peer_log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench/output_lines.h"
#include "cli/bench/process.h"
#include "cli/formats/gctrace.h"

/* Counting starts at the forced cycle that ends the set-up, because gctrace timestamps are too
 * coarse to identify the schedule's start. */
static bool parse_go_line(const char *line, struct timeline *timeline) {
    struct gctrace_cycle cycle;
    enum gctrace_line kind = gctrace_parse(line, &cycle);
    if (kind != GCTRACE_CYCLE)
        return kind == GCTRACE_DAMAGED; /* Go can exit halfway through a line */
    if (strstr(cycle.suffix, "(forced)")) {
        timeline->assist_ns = 0;
        curve_add(&timeline->heap, timeline->start, cycle.live_bytes);
    } else if (!isnan(timeline->assist_ns) && cycle.start_ns < timeline->end) {
        double start = fmax(cycle.start_ns, timeline->start);
        double end = start + cycle.first_pause_ns + cycle.concurrent_ns + cycle.last_pause_ns;
        timeline_add_delay(timeline, &timeline->pauses, start, start + cycle.first_pause_ns);
        timeline_add_delay(timeline, &timeline->pauses, end - cycle.last_pause_ns, end);
        timeline->assist_ns += cycle.assist_cpu_ns;
        curve_add(&timeline->heap, start, cycle.start_heap_bytes);
        curve_add(&timeline->heap, end, cycle.end_heap_bytes);
        curve_add(&timeline->heap, end, cycle.live_bytes);
        if (cycle.goal_bytes < 0x1p62) {
            curve_add(&timeline->goal, start, cycle.goal_bytes);
            curve_add(&timeline->goal, end, cycle.goal_bytes);
        }
    }
    return true;
}

/* A line's timestamp is the end of the event that it reports:
 *
 *     [123ns] Safepoint "G1PauseRemark", ..., Total: 882643 ns, ...
 *     [123ns] GC(22) Pause Young (Normal) 26M->20M(37M) 0.887ms
 *     [123ns] GC(17) Minor Collection (Allocation Rate) 46M(77%)->28M(47%) 0.006s */
static bool parse_java_line(const char *line, struct timeline *timeline) {
    char *rest;
    double end_ns = strtod(line + (*line == '['), &rest);
    if (*line != '[' || strncmp(rest, "ns", 2) != 0)
        return false;
    const char *total = strstr(rest, "Total: "), *arrow = strstr(rest, "->");
    if (total) {
        double duration_ns = strtod(total + strlen("Total: "), nullptr);
        timeline_add_delay(timeline, &timeline->pauses, end_ns - duration_ns, end_ns);
    } else if (arrow) {
        const char *before = memrchr(rest, ' ', (size_t)(arrow - rest)) ?: arrow;
        curve_add(&timeline->heap, end_ns, ldexp(strtod(before, nullptr), 20));
        curve_add(&timeline->heap, end_ns, ldexp(strtod(arrow + strlen("->"), nullptr), 20));
    }
    return true;
}

static bool parse_libgc_line(const char *line, struct timeline *timeline) {
    double numbers[2];
    if (output_parse_line(line, "stopped", 2, numbers))
        timeline_add_delay(timeline, &timeline->pauses, numbers[0], numbers[1]);
    else if (output_parse_line(line, "heap", 2, numbers))
        curve_add(&timeline->heap, numbers[0], numbers[1]);
    else
        return false;
    return true;
}

void peer_log_read(FILE *log, struct timeline *timeline) {
    process_rewind_output(log);
    char *line = nullptr;
    for (size_t size = 0; getline(&line, &size, log) > 0;)
        if (!parse_go_line(line, timeline) && !parse_java_line(line, timeline) &&
            !parse_libgc_line(line, timeline) && strchr(line, '\n'))
            fputs(line, stderr);
    free(line);
}
