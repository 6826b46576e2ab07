#include "cli/bench/configuration.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/allocation.h"

struct configuration configuration_create(const struct request *request, const struct suite *suite,
                                          const struct workload *workload, const char *gogc) {
    struct configuration configuration = {
        .suite = suite,
        .workload = workload,
        .gogc = gogc,
        .scale = request->scale,
        .threads = request->threads ?: workload->threads,
        .live_mib = request->live_mib ?: workload->live_mib,
        .cores = request->cores,
    };
    if (suite->is_scheduled) {
        configuration.rate = request_get_rate(request);
        configuration.parked = request->parked;
        configuration.duration_seconds = request_get_duration_seconds(request);
        configuration.scale = configuration.duration_seconds / SCHEDULE_DURATION_SECONDS;
    }
    configuration.timeout_seconds =
        request->timeout_seconds
            ?: DEFAULT_TIMEOUT_SECONDS + (unsigned)configuration.duration_seconds;
    return configuration;
}

bool configuration_supports(const struct configuration *configuration,
                            const struct implementation *implementation) {
    if (implementation->jvm_option && strcmp(configuration->gogc, "off") == 0)
        return false;
    for (const char *const *entry = implementation->entries; entry && *entry; entry++)
        if (strcmp(*entry, configuration_get_entry(configuration)) == 0)
            return true;
    return !implementation->entries;
}

char *configuration_describe(const struct configuration *configuration) {
    char *text;
    size_t size;
    FILE *stream = check_allocation(open_memstream(&text, &size));
    if (configuration->suite->is_scheduled)
        fprintf(stream, "%u requests/s for %g s", configuration->rate,
                configuration->duration_seconds);
    else
        fprintf(stream, "scale %g", configuration->scale);
    if (!configuration->workload->command)
        fprintf(stream, ", %u thread%s", configuration->threads,
                configuration->threads == 1 ? "" : "s");
    if (configuration->workload->live_mib)
        fprintf(stream, ", %u MiB live", configuration->live_mib);
    if (configuration->parked)
        fprintf(stream, ", %u parked", configuration->parked);
    if (configuration->cores)
        fprintf(stream, ", %u core%s", configuration->cores, configuration->cores == 1 ? "" : "s");
    return check_allocation(fclose(stream) == 0 ? text : nullptr);
}

double configuration_get_memory_limit(const struct configuration *configuration) {
    unsigned percent = configuration->workload->limit_percent;
    return percent ? ldexp(configuration->live_mib, 20) * 100 / percent : NAN;
}
