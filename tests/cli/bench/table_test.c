#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <math.h>

#include "cli/bench/table.h"
#include "cli/formats/statistics.h"

Test(statistics, spread) {
    struct spread odd = compute_spread((double[]){9, 1, 4}, 3);
    cr_assert(odd.median == 4 && odd.minimum == 1 && odd.maximum == 9);
    cr_assert_eq(compute_spread((double[]){8, 2, 100, 4}, 4).median, 6);
    cr_assert(isnan(compute_spread((double[]){1, 2, NAN}, 3).median));
}

Test(statistics, percentiles) {
    static double values[10000];
    for (size_t i = 0; i < 10000; i++)
        values[i] = (double)i;
    cr_assert_eq(get_sorted_percentile(values, 10000, 0), 0);
    cr_assert_eq(get_sorted_percentile(values, 10000, 99.9), 9990);
    cr_assert_eq(get_sorted_percentile(values, 10000, 99.99), 9999);
    cr_assert_eq(get_sorted_percentile(values, 10000, 100), 9999);
    cr_assert(isnan(get_sorted_percentile(values, 0, 50)));
}

#define SECONDS(time) {.values[METRIC_TIME] = (time) * 1e9}

/* In `first` the ratios are 2, 8 and 3, though the ratio of the medians is 4. */
Test(table, ratios_are_taken_within_each_round, .init = cr_redirect_stdout) {
    static const struct suite suite = {.shown = {METRIC_TIME}, .compared = {METRIC_TIME}};
    struct sample runs[][3] = {{SECONDS(2), SECONDS(1), SECONDS(4)},
                               {SECONDS(4), SECONDS(8), SECONDS(12)},
                               {SECONDS(2), SECONDS(1), SECONDS(1)},
                               {SECONDS(1), SECONDS(2), SECONDS(3)}};
    struct series series[4];
    for (size_t i = 0; i < 4; i++)
        series[i] = (struct series){"suite",
                                    i < 2 ? "first" : "second",
                                    i % 2 ? "second" : "base",
                                    "",
                                    .runs = runs[i],
                                    .run_count = 3};
    struct table table = {&suite, {"base", "second"}, 2, .runs = 3};
    table_print_row(&table, series, 2);
    table_print_summary(&table, series, 4);
    fflush(stdout);
    cr_assert_stdout_eq_str("first        base             2.000\n"
                            "first        second           8.000    3.00 (2.00-8.00)\n\n"
                            "geomean      second                    3.00 (1.00-4.00)\n\n");
}
