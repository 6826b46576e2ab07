#include "cli/bench/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/bench/dusk_trace.h"
#include "cli/bench/output_lines.h"
#include "cli/bench/pacing.h"
#include "cli/bench/peer_log.h"
#include "cli/bench/schedule_record.h"

#define FAIL(run, ...) \
    (snprintf((run)->result.failure, sizeof(run)->result.failure, __VA_ARGS__), false)

/* A workload with a warm-up phase prints its own time and CPU time, which take precedence. */
static void read_metrics(const struct configuration *configuration, struct run *run) {
    double *values = run->sample.values;
    for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++) {
        const char *printed = output_find_field(run->result.output, metric_formats[metric].name);
        values[metric] = printed ? strtod(printed, nullptr) : NAN;
    }
    if (isnan(values[METRIC_TIME]))
        values[METRIC_TIME] = run->result.wall_ns;
    if (isnan(values[METRIC_CPU]))
        values[METRIC_CPU] = run->result.cpu_ns;
    values[METRIC_STARTUP_TIME] = values[METRIC_TIME];
    values[METRIC_RSS] = run->result.peak_rss_bytes;
    values[METRIC_RSS_TO_LIMIT] =
        run->result.peak_rss_bytes / configuration_get_memory_limit(configuration);
}

static bool read_checksum(const struct configuration *configuration, struct run *run) {
    snprintf(run->checksum, CHECKSUM_SIZE, "%" PRIu64, run->result.output_hash);
    return configuration->workload->command ||
           process_get_output_field(&run->result, "checksum", run->checksum, CHECKSUM_SIZE) ||
           FAIL(run, "printed no checksum");
}

/* Also called after a failed run, to forward the workload's error messages from the log. */
static bool read_timeline(const struct invocation *invocation, bool succeeded, struct run *run) {
    struct timeline timeline;
    char error[TRACE_ERROR_SIZE];
    bool has_record = schedule_record_read(invocation->record, &timeline);
    timeline.has_collector = !isnan(run->sample.values[METRIC_CYCLES]);
    peer_log_read(invocation->command.stderr_file, &timeline);
    succeeded = succeeded && (has_record || FAIL(run, "wrote an incomplete schedule record"));
    if (succeeded && invocation->trace && !dusk_trace_read(invocation->trace, &timeline, error))
        succeeded = FAIL(run, "wrote an unreadable trace: %s", error);
    if (succeeded)
        timeline_measure(&timeline, &run->sample, run->curves);
    timeline_free(&timeline);
    return succeeded;
}

bool run_execute(const struct configuration *configuration,
                 const struct resolved_implementation *resolved, struct run *run) {
    const struct suite *suite = configuration->suite;
    struct invocation invocation = invocation_create(configuration, resolved);
    *run = (struct run){0};
    bool succeeded =
        process_run(&invocation.command, &run->result) && read_checksum(configuration, run);
    read_metrics(configuration, run);
    if (suite->uses_gctrace)
        pacing_read(invocation.command.stderr_file, &run->sample);
    if (suite->is_scheduled)
        succeeded = read_timeline(&invocation, succeeded, run);
    invocation_free(&invocation);
    return succeeded;
}
