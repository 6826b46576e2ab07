#include "cli/bench/invocation.h"

#include <stdlib.h>

#include "cli/allocation.h"
#include "cli/bench/java.h"
#include "cli/layout.h"
#include "cli/path.h"

#define ADD_ARGUMENT(invocation, ...) \
    append_string(invocation, (invocation)->command.argv, format_string(__VA_ARGS__))
#define ADD_SETTING(invocation, ...) \
    append_string(invocation, (invocation)->command.settings, format_string(__VA_ARGS__))

/* The path at which the child opens an inherited temporary file. */
#define INHERITED_FILE_PATH "/proc/self/fd/%d"

const char *invocation_get_program(char path[PATH_MAX], const struct workload *workload,
                                   const struct resolved_implementation *resolved) {
    return workload->command
               ?: path_format(path, "%s%s", resolved->program, workload->variant ?: "");
}

static void append_string(struct invocation *invocation, const char **list, char *text) {
    while (*list)
        list++;
    *list = *APPEND(invocation->strings, invocation->string_count) = text;
}

static void add_arguments(struct invocation *invocation) {
    const struct configuration *configuration = invocation->configuration;
    const struct implementation *implementation = invocation->implementation;
    if (implementation->jvm_option)
        java_add_options(invocation->command.argv + 1, implementation->jvm_option, configuration);
    ADD_ARGUMENT(invocation, "%s",
                 implementation->is_noise_floor ? "idle" : configuration_get_entry(configuration));
    ADD_ARGUMENT(invocation, "%.9g", configuration->scale);
    if (!configuration->workload->command) {
        ADD_ARGUMENT(invocation, "%u", configuration->threads);
        ADD_ARGUMENT(invocation, "%u", configuration->live_mib);
    }
}

/* These options are appended to the user's, so they take precedence. */
static void add_collector_options(struct invocation *invocation) {
    const struct suite *suite = invocation->configuration->suite;
    const struct implementation *implementation = invocation->implementation;
    const char *variable = implementation->go_package ? "GODEBUG" : "DUSK_OPTIONS";
    char tracing[64] = "";
    if (invocation->trace)
        snprintf(tracing, sizeof tracing, ",trace=" INHERITED_FILE_PATH ",trace_goroutines=0",
                 fileno(invocation->trace));
    else if (suite->uses_gctrace || (suite->is_scheduled && implementation->go_package))
        snprintf(tracing, sizeof tracing, ",gctrace=1");
    if (*tracing || implementation->options)
        ADD_SETTING(invocation, "%s=%s%s%s%s", variable, getenv(variable) ?: "",
                    implementation->options ? "," : "", implementation->options ?: "", tracing);
}

static void add_settings(struct invocation *invocation) {
    const struct configuration *configuration = invocation->configuration;
    add_collector_options(invocation);
    if (invocation->record) {
        ADD_SETTING(invocation, "BENCH_RATE=%u", configuration->rate);
        ADD_SETTING(invocation, "BENCH_PARKED=%u", configuration->parked);
        ADD_SETTING(invocation, "BENCH_PRIVATE=%d", invocation->implementation->private_stacks);
        ADD_SETTING(invocation, "BENCH_RECORD=" INHERITED_FILE_PATH, fileno(invocation->record));
    }
    if (*configuration->gogc) {
        ADD_SETTING(invocation, "GOGC=%s", configuration->gogc);
        ADD_SETTING(invocation, "BENCH_GOGC=%s", configuration->gogc);
    }
    if (configuration->workload->limit_percent) {
        ADD_SETTING(invocation, "GOGC=off");
        ADD_SETTING(invocation, "GOMEMLIMIT=%.0f", configuration_get_memory_limit(configuration));
    }
    if (configuration->workload->command)
        ADD_SETTING(invocation, "BENCH_PROGRAMS=%s", layout_get_path(LAYOUT_BENCH_PROGRAMS));
    if (configuration->workload->setting)
        ADD_SETTING(invocation, "%s", configuration->workload->setting);
}

struct invocation invocation_create(const struct configuration *configuration,
                                    const struct resolved_implementation *resolved) {
    const struct suite *suite = configuration->suite;
    char path[PATH_MAX];
    struct invocation invocation = {
        .configuration = configuration,
        .implementation = resolved->implementation,
        .command.settings = {*resolved->preload ? resolved->preload : nullptr},
        .command.directory = layout_get_path(LAYOUT_BENCH_SOURCES),
        .command.timeout_seconds = configuration->timeout_seconds,
        .command.stderr_file =
            suite->uses_gctrace || suite->is_scheduled ? process_create_temporary_file() : nullptr,
        .record = suite->is_scheduled ? process_create_temporary_file() : nullptr,
        .trace = suite->is_scheduled && resolved->implementation->has_trace
                     ? process_create_temporary_file()
                     : nullptr,
    };
    ADD_ARGUMENT(&invocation, "%s",
                 invocation_get_program(path, configuration->workload, resolved));
    add_arguments(&invocation);
    add_settings(&invocation);
    return invocation;
}

void invocation_free(struct invocation *invocation) {
    FILE *files[] = {invocation->command.stderr_file, invocation->record, invocation->trace};
    for (size_t i = 0; i < sizeof files / sizeof(FILE *); i++)
        if (files[i])
            fclose(files[i]);
    for (size_t i = 0; i < invocation->string_count; i++)
        free(invocation->strings[i]);
    free(invocation->strings);
}
