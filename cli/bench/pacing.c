#include "cli/bench/pacing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/bench/output_lines.h"
#include "cli/bench/process.h"
#include "cli/formats/gctrace.h"
#include "cli/formats/statistics.h"

struct pauses {
    double *durations_ns;
    size_t count;
};

static void add_pause(struct pauses *pauses, double duration_ns) {
    *APPEND(pauses->durations_ns, pauses->count) = duration_ns;
}

static void summarise_pauses(const struct pauses *pauses, double *values) {
    sort_values(pauses->durations_ns, pauses->count);
    values[METRIC_PAUSES] = (double)pauses->count;
    values[METRIC_P99] = get_sorted_percentile(pauses->durations_ns, pauses->count, 99);
    values[METRIC_MAX] = get_sorted_percentile(pauses->durations_ns, pauses->count, 100);
}

void pacing_read(FILE *log, struct sample *sample) {
    double *values = sample->values, pause_ns;
    struct gctrace_cycle cycle;
    struct pauses cycle_pauses = {0}, logged_pauses = {0};
    values[METRIC_LIVE] = values[METRIC_END_TO_GOAL] = NAN;
    process_rewind_output(log);
    char *line = nullptr;
    for (size_t size = 0; getline(&line, &size, log) > 0;) {
        if (output_parse_line(line, "pause", 1, &pause_ns)) {
            add_pause(&logged_pauses, pause_ns);
        } else if (gctrace_parse(line, &cycle) != GCTRACE_CYCLE) {
            if (strchr(line, '\n')) /* Go can exit halfway through a line */
                fputs(line, stderr);
        } else if (!isnan(values[METRIC_LIVE])) {
            add_pause(&cycle_pauses, cycle.first_pause_ns);
            add_pause(&cycle_pauses, cycle.last_pause_ns);
            values[METRIC_END_TO_GOAL] =
                fmax(values[METRIC_END_TO_GOAL], cycle.end_heap_bytes / cycle.goal_bytes);
        } else if (strstr(cycle.suffix, "(forced)")) {
            values[METRIC_LIVE] = cycle.live_bytes;
        }
    }
    summarise_pauses(logged_pauses.count ? &logged_pauses : &cycle_pauses, values);
    free(line);
    free(logged_pauses.durations_ns);
    free(cycle_pauses.durations_ns);
}
