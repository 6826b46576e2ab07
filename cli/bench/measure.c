/* A round runs every implementation once. The order rotates by one each round, so that neither
 * drift in the machine's speed nor position in the order favours an implementation. */
#include "cli/bench/measure.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/bench/aggregate.h"
#include "cli/bench/progress.h"
#include "cli/bench/table.h"
#include "cli/path.h"

/* Caps the live size from which a row's first peak RSS is estimated. */
constexpr unsigned MAX_ESTIMATED_LIVE_MIB = 512;

/* State accumulated over the runs of one row. */
struct row_state {
    char checksum[CHECKSUM_SIZE]; /* of the first run */
    const char *implementation;
    size_t peak_rss_bytes;
};

struct measurement {
    const struct request *request;
    struct result_file *results;
    struct resolved_implementation resolved_implementations[MAX_IMPLEMENTATIONS];
    struct table table;
    bool failed;
};

static void add_implementation(struct measurement *measurement,
                               const struct implementation *implementation) {
    struct table *table = &measurement->table;
    struct resolved_implementation *resolved =
        &measurement->resolved_implementations[table->implementation_count];
    enum resolve_status status =
        implementation_resolve(resolved, implementation, measurement->request);
    if (status == RESOLVE_READY) {
        table->implementations[table->implementation_count++] = implementation->name;
        if (measurement->request->json && implementation_query_version(resolved))
            metadata_set(&measurement->results->metadata[METADATA_VERSIONS], implementation->name,
                         resolved->version);
    } else if (status == RESOLVE_MISSING && implementation->package_name) {
        printf("Missing: %s (%s). Install %s.\n", implementation->name, resolved->error,
               implementation->package_name);
        measurement->failed |= request_names_implementation(measurement->request, implementation);
    } else if (status == RESOLVE_MISSING && implementation->build_option) {
        printf("Missing: %s (%s). Build dusk with 'meson configure -D%s=true'.\n",
               implementation->name, resolved->error, implementation->build_option);
        measurement->failed |= !request_names_all(measurement->request);
    } else {
        warnx("%s is skipped: %s", implementation->name, resolved->error);
        measurement->failed = true;
    }
}

static bool check_checksum(const struct run *run, const char *workload, const char *implementation,
                           struct row_state *row_state) {
    if (!row_state->implementation) {
        memcpy(row_state->checksum, run->checksum, CHECKSUM_SIZE);
        row_state->implementation = implementation;
    }
    if (strcmp(run->checksum, row_state->checksum) == 0)
        return true;
    warnx("checksums of %s differ: %s on %s, but %s on %s", workload, row_state->checksum,
          row_state->implementation, run->checksum, implementation);
    return false;
}

static bool measure_run(const struct configuration *configuration,
                        const struct resolved_implementation *resolved, struct row_state *row_state,
                        struct aggregate *aggregate) {
    const struct implementation *implementation = resolved->implementation;
    struct run run;
    process_warm_memory(row_state->peak_rss_bytes);
    bool succeeded = run_execute(configuration, resolved, &run);
    row_state->peak_rss_bytes = MAX(row_state->peak_rss_bytes, (size_t)run.result.peak_rss_bytes);
    aggregate_add_run(aggregate, &run);
    progress_clear();
    if (!succeeded)
        warnx("%s on %s %s", configuration->workload->name, implementation->name,
              run.result.failure);
    return succeeded &&
           (implementation->is_noise_floor ||
            check_checksum(&run, configuration->workload->name, implementation->name, row_state));
}

static bool run_rounds(const struct measurement *measurement,
                       const struct configuration *configuration, struct aggregate aggregates[]) {
    const struct table *table = &measurement->table;
    struct row_state row_state = {
        .peak_rss_bytes = (size_t)MIN(configuration->live_mib, MAX_ESTIMATED_LIVE_MIB) * 2 << 20};
    for (unsigned run = 0; run < table->runs; run++) {
        for (unsigned position = 0; position < table->implementation_count; position++) {
            unsigned index = (run + position) % table->implementation_count;
            const struct resolved_implementation *resolved =
                &measurement->resolved_implementations[index];
            progress_show(configuration->workload->name, run, table->runs, position,
                          table->implementations[index]);
            if (configuration_supports(configuration, resolved->implementation) &&
                !measure_run(configuration, resolved, &row_state, &aggregates[index]))
                return false;
        }
    }
    progress_clear();
    return true;
}

/* Prints the reason when it returns false. */
static bool is_runnable(const struct measurement *measurement,
                        const struct configuration *configuration) {
    const struct workload *workload = configuration->workload;
    char path[PATH_MAX];
    const char *required = workload->required_program ?: workload->command;
    if (required ? !path_search(path, required)
                 : workload->variant &&
                       access(invocation_get_program(path, workload,
                                                     measurement->resolved_implementations),
                              X_OK) != 0) {
        printf("Missing: %s. Install %s.\n\n", required ?: workload->name, workload->package_name);
        return false;
    }
    for (unsigned i = 0; i < measurement->table.implementation_count; i++)
        if (configuration_supports(configuration,
                                   measurement->resolved_implementations[i].implementation))
            return true;
    printf("No selected implementation has %s.\n\n", workload->name);
    return false;
}

static void measure_row(struct measurement *measurement,
                        const struct configuration *configuration) {
    struct result_file *results = measurement->results;
    struct aggregate aggregates[MAX_IMPLEMENTATIONS] = {0};
    size_t first = results->series_count;
    bool measured = run_rounds(measurement, configuration, aggregates);
    for (unsigned i = 0; i < measurement->table.implementation_count; i++) {
        if (measured && aggregates[i].run_count)
            aggregate_build_series(&aggregates[i], configuration,
                                   measurement->table.implementations[i],
                                   result_file_add_series(results));
        aggregate_free(&aggregates[i]);
    }
    measurement->failed |= !measured;
    if (measured)
        table_print_row(&measurement->table, results->series + first,
                        results->series_count - first);
}

static void measure_table(struct measurement *measurement, const char *gogc) {
    const struct suite *suite = measurement->table.suite;
    const struct result_file *results = measurement->results;
    size_t first = results->series_count;
    if (*gogc)
        printf("-- GOGC=%s\n", gogc);
    table_print_heading(&measurement->table);
    for (const struct workload *workload = suite->workloads; workload->name; workload++) {
        struct configuration configuration =
            configuration_create(measurement->request, suite, workload, gogc);
        if (request_selects_workload(measurement->request, suite, workload) &&
            is_runnable(measurement, &configuration))
            measure_row(measurement, &configuration);
    }
    if (results->series_count > first)
        table_print_summary(&measurement->table, results->series + first,
                            results->series_count - first);
}

bool measure_suite(const struct request *request, const struct suite *suite,
                   struct result_file *results) {
    struct measurement measurement = {request, results,
                                      .table = {suite, .runs = request->runs ?: suite->runs}};
    printf("== %s: %s\n", suite->name, suite->summary);
    for (const struct implementation *const *entry = suite->implementations; *entry; entry++)
        if (request_selects_implementation(request, *entry) ||
            ((*entry)->is_noise_floor && measurement.table.implementation_count))
            add_implementation(&measurement, *entry);
    if (!measurement.table.implementation_count)
        puts("No implementation to run.\n");
    else if (!suite->supports_gogc || !request->gogc.size)
        measure_table(&measurement, "");
    else
        for (const char *gogc = nullptr; (gogc = string_list_next(&request->gogc, gogc));)
            measure_table(&measurement, gogc);
    return !measurement.failed;
}
