#include "cli/bench/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/formats/series.h"

constexpr int WORKLOAD_WIDTH = 13;
constexpr int IMPLEMENTATION_WIDTH = 12;
constexpr int VALUE_WIDTH = 10;
constexpr int RATIO_WIDTH = 20;

static void print_labels(const struct table *table, const char *workload,
                         const char *implementation) {
    size_t width = IMPLEMENTATION_WIDTH;
    for (unsigned i = 0; i < table->implementation_count; i++)
        width = MAX(width, strlen(table->implementations[i]));
    printf("%-*s%-*s", WORKLOAD_WIDTH, workload, (int)width, implementation);
}

static int get_column_width(enum metric metric) {
    const struct metric_format *format = &metric_formats[metric];
    return MAX(VALUE_WIDTH - 1, (int)(strlen(format->name) + strlen(format->unit)));
}

static void print_column_names(const struct table *table, const enum metric *metrics) {
    print_labels(table, "workload", "contender");
    for (; *metrics; metrics++) {
        const struct metric_format *format = &metric_formats[*metrics];
        printf(" %*s%s", get_column_width(*metrics) - (int)strlen(format->unit), format->name,
               format->unit);
    }
}

static void print_values(const struct table *table, const struct series *series,
                         const enum metric *metrics) {
    print_labels(table, series->workload, series->implementation);
    for (; *metrics; metrics++) {
        const struct metric_format *format = &metric_formats[*metrics];
        double value = series_get_summary(series, *metrics) / format->per_unit;
        if (isnan(value))
            printf(" %*s", get_column_width(*metrics), "-");
        else
            printf(" %*.*f", get_column_width(*metrics), format->decimals, value);
    }
}

static void print_ratio(const struct table *table, struct spread ratio) {
    char text[RATIO_TEXT_SIZE];
    printf(" %*s", RATIO_WIDTH - 1, ratio_format(text, ratio, table->runs));
}

/* Counts the implementations that have ratios: all but the noise floor, which is last. */
static unsigned count_compared(const struct table *table) {
    return table->implementation_count -
           (strcmp(table->implementations[table->implementation_count - 1], RESULT_NOISE_FLOOR) ==
            0);
}

void table_print_heading(const struct table *table) {
    const struct suite *suite = table->suite;
    printf("Medians of %u run%s.", table->runs, table->runs == 1 ? "" : "s");
    for (const enum metric *metric = suite->shown; *metric; metric++)
        if (metric_formats[*metric].shows_maximum)
            printf(" %s is the worst.", metric_formats[*metric].name);
    if (count_compared(table) > 1)
        printf(" Ratios are to %s, with their range: above 1, %s is better.",
               table->implementations[0], table->implementations[0]);
    if (count_compared(table) < table->implementation_count)
        printf(
            "\n%s is the machine's noise floor: the same schedule, with requests that do nothing.",
            RESULT_NOISE_FLOOR);
    printf("\n\n");
    print_column_names(table, suite->shown);
    for (const enum metric *metric = suite->compared; count_compared(table) > 1 && *metric;
         metric++)
        printf(" %*s ratio", RATIO_WIDTH - (int)sizeof " ratio", metric_formats[*metric].name);
    putchar('\n');
}

void table_print_row(const struct table *table, const struct series *row, size_t length) {
    for (const struct series *series = row; series < row + length; series++) {
        print_values(table, series, table->suite->shown);
        if (series > row && !series_is_noise(series))
            for (const enum metric *metric = table->suite->compared; *metric; metric++)
                print_ratio(table, series_compute_ratio(series, row, *metric));
        putchar('\n');
    }
    putchar('\n');
}

static void print_means(const struct table *table, const struct series *series, size_t count) {
    size_t row_count = 0;
    for (const struct series *row = series; row < series + count;
         row = row_find_end(row, series + count))
        row_count += !row->is_excluded_from_mean;
    if (row_count < 2 || count_compared(table) < 2)
        return;
    for (unsigned implementation = 1; implementation < count_compared(table); implementation++) {
        const char *name = table->implementations[implementation];
        print_labels(table, "geomean", name);
        for (const enum metric *metric = table->suite->shown; *metric; metric++)
            printf(" %*s", get_column_width(*metric), "");
        for (const enum metric *metric = table->suite->compared; *metric; metric++)
            print_ratio(table, rows_compute_mean_ratio(series, series + count, name, *metric));
        putchar('\n');
    }
    putchar('\n');
}

static void print_details(const struct table *table, const struct series *series, size_t count) {
    print_column_names(table, table->suite->details);
    putchar('\n');
    for (size_t i = 0; i < count; i++) {
        print_values(table, &series[i], table->suite->details);
        putchar('\n');
    }
    putchar('\n');
}

static void print_cycles(const struct table *table, const struct series *series, size_t count) {
    static const enum metric metrics[] = {METRIC_PARKED, METRIC_PAUSES, METRIC_CYCLES, METRIC_NONE};
    print_column_names(table, metrics);
    puts("  cycles of all runs, by marking mode");
    for (size_t i = 0; i < count; i++) {
        print_values(table, &series[i], metrics);
        printf("  %s\n", *series[i].cycles ? series[i].cycles : "-");
    }
    putchar('\n');
}

void table_print_summary(const struct table *table, const struct series *series, size_t count) {
    print_means(table, series, count);
    if (count && *table->suite->details) {
        print_details(table, series, count);
        print_cycles(table, series, count);
    }
}
