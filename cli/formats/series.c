#include "cli/formats/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"

double *series_get_values(const struct series *series, enum metric metric) {
    double *values = check_allocation(calloc(series->run_count, sizeof *values));
    for (size_t run = 0; run < series->run_count; run++)
        values[run] = series->runs[run].values[metric];
    if (!isnan(compute_spread(values, series->run_count).median))
        return values;
    free(values);
    return nullptr;
}

double series_get_summary(const struct series *series, enum metric metric) {
    double *values = series_get_values(series, metric);
    struct spread spread = compute_spread(values, values ? series->run_count : 0);
    free(values);
    return metric_formats[metric].shows_maximum ? spread.maximum : spread.median;
}

bool series_is_noise(const struct series *series) {
    return strcmp(series->implementation, RESULT_NOISE_FLOOR) == 0;
}

bool series_share_row(const struct series *a, const struct series *b) {
    return strcmp(a->suite, b->suite) == 0 && strcmp(a->workload, b->workload) == 0 &&
           strcmp(a->gogc, b->gogc) == 0;
}

const struct series *row_find_end(const struct series *row, const struct series *end) {
    const struct series *series = row;
    while (series < end && series_share_row(series, row))
        series++;
    return series;
}

const struct series *row_find_series(const struct series *row, const struct series *end,
                                     const char *implementation) {
    for (const struct series *series = row; series < end && series_share_row(series, row); series++)
        if (strcmp(series->implementation, implementation) == 0)
            return series;
    return nullptr;
}

static double get_round_ratio(const struct series *series, const struct series *reference,
                              size_t run, enum metric metric) {
    if (!series || run >= series->run_count || run >= reference->run_count)
        return NAN;
    return series->runs[run].values[metric] / reference->runs[run].values[metric];
}

struct spread series_compute_ratio(const struct series *series, const struct series *reference,
                                   enum metric metric) {
    double *ratios = check_allocation(calloc(series->run_count, sizeof *ratios));
    for (size_t run = 0; run < series->run_count; run++)
        ratios[run] = get_round_ratio(series, reference, run, metric);
    struct spread spread = compute_spread(ratios, series->run_count);
    free(ratios);
    return spread;
}

static double get_round_mean(const struct series *first, const struct series *end,
                             const char *implementation, size_t run, enum metric metric) {
    double log_sum = 0, row_count = 0;
    for (const struct series *row = first; row < end; row = row_find_end(row, end)) {
        if (row->is_excluded_from_mean)
            continue;
        log_sum +=
            log(get_round_ratio(row_find_series(row, end, implementation), row, run, metric));
        row_count++;
    }
    return row_count ? exp(log_sum / row_count) : NAN;
}

struct spread rows_compute_mean_ratio(const struct series *first, const struct series *end,
                                      const char *implementation, enum metric metric) {
    double *means = check_allocation(calloc(first->run_count, sizeof *means));
    for (size_t run = 0; run < first->run_count; run++)
        means[run] = get_round_mean(first, end, implementation, run, metric);
    struct spread spread = compute_spread(means, first->run_count);
    free(means);
    return spread;
}

char *ratio_format(char text[RATIO_TEXT_SIZE], struct spread ratio, size_t run_count) {
    int decimals = ratio.median < 0.1 ? 3 : ratio.median < 10 ? 2 : ratio.median < 100;
    if (!isfinite(ratio.median))
        snprintf(text, RATIO_TEXT_SIZE, "-");
    else if (run_count == 1)
        snprintf(text, RATIO_TEXT_SIZE, "%.*f", decimals, ratio.median);
    else
        snprintf(text, RATIO_TEXT_SIZE, "%.*f (%.*f-%.*f)", decimals, ratio.median, decimals,
                 ratio.minimum, decimals, ratio.maximum);
    return text;
}
