#include <criterion/criterion.h>
#include <math.h>

#include "cli/bench/verdict.h"
#include "cli/formats/statistics.h"
#include "support/rng.h"

constexpr uint64_t SEED = 1;
constexpr size_t MAX_RUN_COUNT = 9;

#define RUNS(floor, ...)                                                                          \
    ((struct run_values){(double[]){__VA_ARGS__}, sizeof(double[]){__VA_ARGS__} / sizeof(double), \
                         floor})
#define assert_verdict(metric, old_runs, new_runs, expected) \
    cr_assert_eq(verdict_compare_runs(metric, old_runs, new_runs, 5).verdict, expected)

Test(verdict, separated_runs_confirm_a_change_despite_an_outlier) {
    assert_verdict(METRIC_STW_MAX, RUNS(NAN, 40, 50, 6000), RUNS(NAN, 9000, 12000, 16000),
                   VERDICT_WORSE);
    assert_verdict(METRIC_STW_MAX, RUNS(NAN, 9000, 12000, 16000), RUNS(NAN, 40, 50, 6000),
                   VERDICT_BETTER);
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 101, 102), RUNS(NAN, 150, 151, 9000), VERDICT_WORSE);
    assert_verdict(METRIC_RATE, RUNS(NAN, 600, 990, 1000), RUNS(NAN, 0, 490, 500), VERDICT_WORSE);
}

Test(verdict, an_overlapping_outlier_makes_a_regression_inconclusive) {
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 101, 900), RUNS(NAN, 200, 201, 202),
                   VERDICT_INCONCLUSIVE);
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 101, 102), RUNS(NAN, 90, 200, 201),
                   VERDICT_INCONCLUSIVE);
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 100, 101, 101, 130),
                   RUNS(NAN, 115, 115, 116, 116, 117), VERDICT_INCONCLUSIVE);
    assert_verdict(METRIC_RATE, RUNS(NAN, 10, 990, 1000), RUNS(NAN, 480, 490, 500),
                   VERDICT_INCONCLUSIVE);
    assert_verdict(METRIC_ASSIST, RUNS(NAN, 0, 0, 10), RUNS(NAN, 0, 500, 900),
                   VERDICT_INCONCLUSIVE);
}

Test(verdict, an_outlier_in_two_old_runs_is_not_the_baseline) {
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 9000), RUNS(NAN, 4000, 4100), VERDICT_INCONCLUSIVE);
}

Test(verdict, a_small_shift_of_every_run_is_inconclusive) {
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 105, 110), RUNS(NAN, 118, 123, 128),
                   VERDICT_INCONCLUSIVE);
}

Test(verdict, noise_without_a_shift_is_unchanged) {
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 101, 102), RUNS(NAN, 100, 102, 9000),
                   VERDICT_UNCHANGED);
    assert_verdict(METRIC_TIME, RUNS(NAN, 100, 105, 115), RUNS(NAN, 104, 113, 120),
                   VERDICT_UNCHANGED);
    assert_verdict(METRIC_STW_MAX, RUNS(NAN, 40, 50, 6000), RUNS(NAN, 45, 110, 300),
                   VERDICT_UNCHANGED);
    assert_verdict(METRIC_ASSIST, RUNS(NAN, 0, 0, 30), RUNS(NAN, 0, 20, 30), VERDICT_UNCHANGED);
}

Test(verdict, the_noise_floor_explains_only_a_moderate_shift_on_an_unchanged_machine) {
    assert_verdict(METRIC_MAX, RUNS(2000, 200, 210, 220), RUNS(2000, 1500, 1510, 1520),
                   VERDICT_UNCHANGED);
    assert_verdict(METRIC_MMU_10MS, RUNS(0.7, 0.8, 0.97, 0.98), RUNS(0.7, 0.7, 0.8, 0.98),
                   VERDICT_UNCHANGED);
    assert_verdict(METRIC_MAX, RUNS(100, 200, 210, 220), RUNS(2000, 1500, 1510, 1520),
                   VERDICT_INCONCLUSIVE);
    assert_verdict(METRIC_MAX, RUNS(2000, 200, 210, 220), RUNS(100, 1500, 1510, 1520),
                   VERDICT_WORSE);
    assert_verdict(METRIC_MAX, RUNS(2000, 20, 21, 22), RUNS(2000, 1500, 1510, 1520),
                   VERDICT_INCONCLUSIVE);
}

/* Fills `values` with log-normal runs around `median`. The first is multiplied by outlier_ratio. */
static struct run_values generate_runs(struct rng *rng, double *values, size_t count, double median,
                                       double sigma, double outlier_ratio) {
    for (size_t i = 0; i < count; i++) {
        double normal = -6; /* the sum of 12 uniform values has variance 1 */
        for (int term = 0; term < 12; term++)
            normal += (double)rng_next_below(rng, 1 << 20) / (1 << 20);
        values[i] = median * exp(sigma * normal) * (i ? 1 : outlier_ratio);
    }
    sort_values(values, count);
    return (struct run_values){values, count, NAN};
}

static double generate_outlier_ratio(struct rng *rng) {
    return pow(2, (double)rng_next_below(rng, 25) - 12);
}

Test(verdict, one_outlier_on_each_side_never_hides_a_large_regression) {
    struct rng rng = {SEED};
    double old_values[MAX_RUN_COUNT], new_values[MAX_RUN_COUNT];
    for (int iteration = 0; iteration < 20000; iteration++) {
        bool is_tail = iteration % 2;
        double sigma = is_tail ? 0.2 : 0.03, ratio = is_tail ? 30 : 3.5;
        struct run_values old_runs = generate_runs(&rng, old_values, 3 + rng_next_below(&rng, 7), 1,
                                                   sigma, generate_outlier_ratio(&rng));
        struct run_values new_runs = generate_runs(&rng, new_values, 2 + rng_next_below(&rng, 8),
                                                   ratio, sigma, generate_outlier_ratio(&rng));
        enum verdict verdict =
            verdict_compare_runs(is_tail ? METRIC_MAX : METRIC_TIME, old_runs, new_runs, 5).verdict;
        cr_assert(verdict == VERDICT_WORSE || verdict == VERDICT_INCONCLUSIVE,
                  "seed %d, iteration %d", (int)SEED, iteration);
    }
}

Test(verdict, equal_distributions_rarely_fail) {
    static const struct {
        enum metric metric;
        size_t run_count;
        double sigma, max_failure_rate;
    } cases[] = {
        {METRIC_TIME, 5, 0.02, 0.001}, {METRIC_TIME, 5, 0.05, 0.02}, {METRIC_TIME, 3, 0.03, 0.01},
        {METRIC_MAX, 3, 0.3, 0.01},    {METRIC_MAX, 3, 0.5, 0.04},   {METRIC_MAX, 9, 0.5, 0.005},
    };
    constexpr int ITERATION_COUNT = 10000;
    struct rng rng = {SEED};
    double old_values[MAX_RUN_COUNT], new_values[MAX_RUN_COUNT];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int failure_count = 0;
        for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
            size_t count = cases[i].run_count;
            struct run_values old_runs =
                generate_runs(&rng, old_values, count, 1, cases[i].sigma, 1);
            struct run_values new_runs =
                generate_runs(&rng, new_values, count, 1, cases[i].sigma, 1);
            enum verdict verdict =
                verdict_compare_runs(cases[i].metric, old_runs, new_runs, 5).verdict;
            failure_count += verdict == VERDICT_WORSE || verdict == VERDICT_INCONCLUSIVE;
        }
        cr_expect_leq(failure_count, cases[i].max_failure_rate * ITERATION_COUNT,
                      "seed %d, case %zu: %d failures", (int)SEED, i, failure_count);
    }
}
