#include "cli/bench/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/formats/series.h"

/* A series, and the noise series of its row or nullptr. */
struct operand {
    const struct series *series;
    const struct series *noise;
};

/* Replaces control characters, which a file can contain and a terminal would interpret. */
static void print_text(const char *text, int width) {
    for (; *text; text++, width--)
        putchar((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text);
    printf("%*s", width > 0 ? width : 0, "");
}

static void print_names(const char *workload, const char *gogc, const char *implementation) {
    print_text(workload, 13);
    print_text(gogc, 7);
    print_text(implementation, 19);
}

static void print_labels(const struct series *series) {
    print_names(series->workload, series->gogc, series->implementation);
}

static void print_difference(const char *name, const char *before, const char *after) {
    const char *parts[] = {name, " was \"", before, "\", and is \"", after, "\""};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        print_text(parts[i], 0);
    putchar('\n');
}

/* With includes_unmatched, an entry that only one result has is also a difference. */
static void compare_metadata(const struct metadata *before, const struct metadata *after,
                             bool includes_unmatched) {
    for (size_t i = 0; i < before->count; i++) {
        const struct metadata_entry *entry = &before->items[i];
        const char *new_value = metadata_get(after, entry->name);
        if (new_value ? strcmp(new_value, entry->value) != 0 : includes_unmatched)
            print_difference(entry->name, entry->value, new_value ?: "");
    }
    for (size_t i = 0; includes_unmatched && i < after->count; i++)
        if (!metadata_get(before, after->items[i].name))
            print_difference(after->items[i].name, "", after->items[i].value);
}

/* Searches the whole file, so that the order of its series does not matter. */
static const struct series *find_series(const struct result_file *file, const struct series *row,
                                        const char *implementation) {
    for (size_t i = 0; i < file->series_count; i++)
        if (series_share_row(&file->series[i], row) &&
            strcmp(file->series[i].implementation, implementation) == 0)
            return &file->series[i];
    return nullptr;
}

static struct operand make_operand(const struct result_file *file, const struct series *series) {
    return (struct operand){series, find_series(file, series, RESULT_NOISE_FLOOR)};
}

/* Uses the runs that have `metric`. `buffer` must hold series->run_count values. */
static struct run_values collect_values(struct operand operand, enum metric metric,
                                        double *buffer) {
    size_t count = 0;
    for (size_t run = 0; run < operand.series->run_count; run++)
        if (!isnan(operand.series->runs[run].values[metric]))
            buffer[count++] = operand.series->runs[run].values[metric];
    sort_values(buffer, count);
    return (struct run_values){buffer, count,
                               operand.noise ? series_get_summary(operand.noise, metric) : NAN};
}

static void print_change(const struct series *series, enum metric metric,
                         struct metric_change change) {
    static const char *const suffixes[VERDICT_COUNT] = {
        [VERDICT_UNCHANGED] = "",
        [VERDICT_BETTER] = "  better",
        [VERDICT_INCONCLUSIVE] = "  INCONCLUSIVE",
        [VERDICT_WORSE] = "  WORSE",
    };
    const struct metric_format *format = &metric_formats[metric];
    print_labels(series);
    printf("%s%-*s", format->name, 12 - (int)strlen(format->name), format->unit);
    const double values[] = {change.old_median, change.new_median, change.noise};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        printf(" %10.*f", format->decimals, values[i] / format->per_unit);
    if (change.old_median != 0)
        printf(" %+8.1f%%", (change.new_median / change.old_median - 1) * 100);
    else
        printf(" %9s", "-");
    puts(suffixes[change.verdict]);
}

static void compare_metric(struct comparison *comparison, struct operand before,
                           struct operand after, enum metric metric) {
    size_t old_count = before.series->run_count, new_count = after.series->run_count;
    double *buffer = check_allocation(calloc(old_count + new_count, sizeof *buffer));
    struct run_values old_runs = collect_values(before, metric, buffer);
    struct run_values new_runs = collect_values(after, metric, buffer + old_count);
    bool is_newly_missing = old_runs.count == old_count && new_runs.count < new_count;
    if (old_runs.count >= MIN_COMPARED_RUNS && new_runs.count >= MIN_COMPARED_RUNS &&
        !is_newly_missing) {
        struct metric_change change =
            verdict_compare_runs(metric, old_runs, new_runs, comparison->tolerance_percent);
        comparison->metric_count++;
        comparison->verdict_counts[change.verdict]++;
        if (change.verdict != VERDICT_UNCHANGED || after.series->compared[metric])
            print_change(after.series, metric, change);
    } else if (old_runs.count || new_runs.count) {
        /* A metric that no old run has cannot have regressed. */
        comparison->uncompared_count += old_runs.count > 0;
        print_labels(after.series);
        printf("not compared: %s is in %zu of %zu old runs and %zu of %zu new runs\n",
               metric_formats[metric].name, old_runs.count, old_count, new_runs.count, new_count);
    }
    free(buffer);
}

static void compare_series(struct comparison *comparison, struct operand before,
                           struct operand after) {
    if (strcmp(before.series->conditions, after.series->conditions) != 0) {
        comparison->uncompared_count++;
        print_labels(after.series);
        print_difference("not compared: it", before.series->conditions, after.series->conditions);
    } else if (before.series->run_count < MIN_COMPARED_RUNS ||
               after.series->run_count < MIN_COMPARED_RUNS) {
        comparison->uncompared_count++;
        print_labels(after.series);
        puts("not compared: one run shows no noise, so measure with --runs 3 or more");
    } else {
        for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++)
            if ((before.series->shown[metric] || after.series->shown[metric]) &&
                metric_formats[metric].direction != NEITHER_IS_BETTER)
                compare_metric(comparison, before, after, metric);
    }
}

/* Prints the series of `file` that `other` lacks, and returns their count. */
static size_t list_unmatched(const struct result_file *file, const struct result_file *other,
                             const char *file_label) {
    size_t count = 0;
    for (size_t i = 0; i < file->series_count; i++) {
        const struct series *series = &file->series[i];
        if (!series_is_noise(series) && !find_series(other, series, series->implementation)) {
            count++;
            print_labels(series);
            printf("not compared: it is only in the %s result\n", file_label);
        }
    }
    return count;
}

static void print_totals(const struct comparison *comparison) {
    const size_t *counts = comparison->verdict_counts;
    printf("\nOf %zu metrics, %zu got worse and %zu better, by more than the noise and %g%%.\n",
           comparison->metric_count, counts[VERDICT_WORSE], counts[VERDICT_BETTER],
           comparison->tolerance_percent);
    if (counts[VERDICT_INCONCLUSIVE])
        printf("The comparison is inconclusive: noise may hide a regression in %zu of them. "
               "Measure both with more --runs.\n",
               counts[VERDICT_INCONCLUSIVE]);
    if (comparison->uncompared_count)
        printf("The comparison is inconclusive: %zu series or metrics of the old result were not "
               "compared. Measure both with the same options; a row that failed is not saved.\n",
               comparison->uncompared_count);
}

struct comparison compare_results(const struct result_file *before, const struct result_file *after,
                                  double tolerance_percent) {
    for (enum metadata_group group = METADATA_MACHINE; group < METADATA_GROUP_COUNT; group++)
        compare_metadata(&before->metadata[group], &after->metadata[group],
                         group == METADATA_SETTINGS);
    print_names("workload", "GOGC", "contender");
    printf("%-12s %10s %10s %10s %9s\n", "metric", "old", "new", "noise", "change");
    struct comparison comparison = {.tolerance_percent = tolerance_percent};
    for (size_t i = 0; i < after->series_count; i++) {
        const struct series *series = &after->series[i];
        const struct series *old_series = find_series(before, series, series->implementation);
        if (old_series && !series_is_noise(series))
            compare_series(&comparison, make_operand(before, old_series),
                           make_operand(after, series));
    }
    comparison.uncompared_count += list_unmatched(before, after, "old");
    list_unmatched(after, before, "new");
    print_totals(&comparison);
    return comparison;
}
