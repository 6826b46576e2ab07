#include "cli/bench/schedule_record.h"

#include <math.h>
#include <stdlib.h>

#include "cli/allocation.h"
#include "cli/bench/output_lines.h"

static bool parse_line(const char *line, struct timeline *timeline) {
    double times[3];
    if (output_parse_line(line, "cpu", 1, &timeline->cpu_ns))
        return true;
    if (output_parse_line(line, "thread", 1, times)) {
        APPEND(timeline->threads, timeline->thread_count)->start = times[0];
        timeline->start = fmin(timeline->start, times[0]);
        return true;
    }
    if (!timeline->thread_count)
        return false;
    struct serving_thread *thread = &timeline->threads[timeline->thread_count - 1];
    if (output_parse_line(line, "gap", 2, times)) {
        curve_add(&thread->gaps, times[0], times[1] - times[0]);
        return true;
    }
    if (!output_parse_line(line, "request", 3, times))
        return false;
    *APPEND(thread->requests, thread->request_count) =
        (struct served_request){times[0], times[1], times[2]};
    timeline->end = fmax(timeline->end, times[2]);
    return true;
}

bool schedule_record_read(FILE *record, struct timeline *timeline) {
    *timeline = (struct timeline){.start = INFINITY, .assist_ns = NAN, .sweep_ns = NAN};
    bool is_valid = true;
    char *line = nullptr;
    for (size_t size = 0; is_valid && getline(&line, &size, record) > 0;)
        is_valid = parse_line(line, timeline);
    free(line);
    for (size_t i = 0; i < timeline->thread_count; i++)
        is_valid = is_valid && timeline->threads[i].request_count;
    return is_valid && timeline->thread_count;
}
