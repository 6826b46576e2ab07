#include "cli/bench/aggregate.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/bench/output_lines.h"
#include "cli/formats/statistics.h"

static void count_mode(struct aggregate *aggregate, const char *text) {
    char *rest;
    unsigned long long cycles = strtoull(text, &rest, 10);
    rest += *rest == ' ';
    char *name = check_allocation(strndup(rest, strcspn(rest, "\n")));
    size_t index = 0;
    while (index < aggregate->mode_count && strcmp(aggregate->modes[index].name, name) != 0)
        index++;
    if (index == aggregate->mode_count)
        APPEND(aggregate->modes, aggregate->mode_count)->name = name;
    else
        free(name);
    aggregate->modes[index].cycles += cycles;
}

void aggregate_add_run(struct aggregate *aggregate, struct run *run) {
    size_t index = aggregate->run_count;
    memcpy(APPEND(aggregate->curves, index), run->curves, sizeof run->curves);
    memset(run->curves, 0, sizeof run->curves);
    *APPEND(aggregate->samples, aggregate->run_count) = run->sample;
    for (const char *text = run->result.output; (text = output_find_field(text, "mode"));)
        count_mode(aggregate, text);
}

static char *describe_modes(const struct aggregate *aggregate) {
    char *text = check_allocation(strdup(""));
    for (size_t i = 0; i < aggregate->mode_count; i++) {
        if (!aggregate->modes[i].cycles)
            continue;
        char *previous = text;
        text = format_string("%s%s%llu %s", previous, *previous ? ", " : "",
                             aggregate->modes[i].cycles, aggregate->modes[i].name);
        free(previous);
    }
    return text;
}

static void compute_median_curve(const struct aggregate *aggregate, enum curve_kind kind,
                                 struct curve *median) {
    double values[MAX_RUNS];
    for (size_t point = 0;; point++) {
        for (size_t run = 0; run < aggregate->run_count; run++) {
            if (point == aggregate->curves[run][kind].count)
                return;
            values[run] = aggregate->curves[run][kind].points[point].y;
        }
        curve_add(median, aggregate->curves[0][kind].points[point].x,
                  compute_spread(values, aggregate->run_count).median);
    }
}

static void select_metrics(bool selected[METRIC_COUNT], const enum metric *metrics) {
    for (; *metrics; metrics++)
        selected[*metrics] = true;
}

void aggregate_build_series(struct aggregate *aggregate, const struct configuration *configuration,
                            const char *implementation, struct series *series) {
    *series = (struct series){
        .suite = check_allocation(strdup(configuration->suite->name)),
        .workload = check_allocation(strdup(configuration->workload->name)),
        .implementation = check_allocation(strdup(implementation)),
        .gogc = check_allocation(strdup(configuration->gogc)),
        .conditions = configuration_describe(configuration),
        .cycles = describe_modes(aggregate),
        .is_excluded_from_mean = configuration->workload->is_excluded_from_mean,
        .runs = aggregate->samples,
        .run_count = aggregate->run_count,
    };
    aggregate->samples = nullptr;
    select_metrics(series->shown, configuration->suite->shown);
    select_metrics(series->shown, configuration->suite->details);
    select_metrics(series->compared, configuration->suite->compared);
    for (enum curve_kind kind = 0; kind < CURVE_COUNT; kind++) {
        if (kind == CURVE_LATENCY || kind == CURVE_UTILISATION) {
            compute_median_curve(aggregate, kind, &series->curves[kind]);
        } else {
            series->curves[kind] = aggregate->curves[0][kind];
            aggregate->curves[0][kind] = (struct curve){0};
        }
    }
}

void aggregate_free(struct aggregate *aggregate) {
    for (size_t run = 0; run < aggregate->run_count; run++)
        curves_free(aggregate->curves[run]);
    for (size_t i = 0; i < aggregate->mode_count; i++)
        free(aggregate->modes[i].name);
    free(aggregate->samples);
    free(aggregate->curves);
    free(aggregate->modes);
}
