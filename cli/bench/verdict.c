/* With the default of three runs, no estimate of the noise is reliable: the range is dominated by
 * one outlier, and the median absolute deviation is often small by chance. A noise estimate can
 * therefore confirm a change but never rule one out. A median that is worse without confirmation is
 * inconclusive if any statistic that one outlier cannot dominate points to a regression.
 *
 * Those statistics are ratios of costs, so that one rule serves metrics of either direction. */
#include "cli/bench/verdict.h"

#include <math.h>
#include <stdlib.h>

#include "cli/allocation.h"
#include "cli/formats/statistics.h"

/* A larger ratio of the median costs is never attributed to noise. Tail metrics are determined by
 * rare events, so equal programs differ more in them. */
constexpr double MAX_NOISE_RATIO = 1.25;
constexpr double MAX_TAIL_NOISE_RATIO = 3;

/* The smallest ratio at which a consistent difference in a tail metric is inconclusive. */
constexpr double MIN_TAIL_RATIO = 1.5;

/* If every new run exceeds the baseline by this ratio, the noise floor does not explain it. */
constexpr double MAX_FLOOR_RATIO = 10;

struct cost_statistics {
    size_t count;
    double minimum, median, maximum;
    double lower_median; /* differs from median for an even count; immune to 1 outlier in 2 runs */
    double deviation;    /* the median absolute deviation, scaled to a margin for the median */
    double floor;        /* the cost in the noise series, or 0 */
};

static bool is_latency(enum metric metric) {
    return metric >= METRIC_P50 && metric <= METRIC_MAX;
}

static bool is_utilisation(enum metric metric) {
    return metric == METRIC_MMU_1MS || metric == METRIC_MMU_10MS;
}

/* Maps a value to a non-negative cost, for which lower is better. */
static double convert_to_cost(enum metric metric, double value) {
    if (is_utilisation(metric))
        return fmax(1 - value, 0);
    return metric_formats[metric].direction == HIGHER_IS_BETTER ? 1 / value : value;
}

static double get_median(struct run_values runs) {
    return (runs.sorted[(runs.count - 1) / 2] + runs.sorted[runs.count / 2]) / 2;
}

/* The range without the extreme eighths, widened for fewer than five runs, which can agree by
 * chance. */
static double estimate_range(struct run_values runs) {
    size_t trimmed_count = runs.count / 8;
    double range = runs.sorted[runs.count - 1 - trimmed_count] - runs.sorted[trimmed_count];
    return range * fmax(1, 4 / (double)(runs.count - 1));
}

static struct cost_statistics compute_cost_statistics(enum metric metric, struct run_values runs) {
    double *costs = check_allocation(calloc(runs.count, sizeof *costs));
    for (size_t i = 0; i < runs.count; i++)
        costs[i] = convert_to_cost(metric, runs.sorted[i]);
    struct spread spread = compute_spread(costs, runs.count);
    struct cost_statistics statistics = {runs.count, spread.minimum, spread.median, spread.maximum,
                                         .lower_median = costs[(runs.count - 1) / 2]};
    for (size_t i = 0; i < runs.count; i++)
        costs[i] = fabs(costs[i] - spread.median);
    /* With this scale, two normal samples of one distribution exceed the sum of their deviations
     * in about 1% of comparisons or fewer. */
    double scale = fmax(2, 12 / fmax((double)runs.count - 2, 1));
    statistics.deviation = scale * compute_spread(costs, runs.count).median;
    free(costs);
    bool has_floor = is_latency(metric) || is_utilisation(metric) || metric == METRIC_LOST;
    if (has_floor && !isnan(runs.noise_floor))
        statistics.floor = convert_to_cost(metric, runs.noise_floor);
    return statistics;
}

static double get_max_noise_ratio(enum metric metric) {
    return metric_formats[metric].is_tail ? MAX_TAIL_NOISE_RATIO : MAX_NOISE_RATIO;
}

/* True if every run of `high` costs more than every run of `low`, and the medians differ by more
 * than noise can. Two runs on a side are ordered this way by chance too often. */
static bool is_separated(enum metric metric, const struct cost_statistics *low,
                         const struct cost_statistics *high) {
    return low->count > 2 && high->count > 2 && high->minimum > low->maximum &&
           high->median > get_max_noise_ratio(metric) * low->median &&
           high->median - low->median > high->floor;
}

static bool suggests_regression(enum metric metric, const struct cost_statistics *before,
                                const struct cost_statistics *after, double tolerance_percent) {
    /* Any cost is an infinite multiple of 0, so a zero baseline is replaced by the worst run. */
    double baseline = before->lower_median > 0 ? before->lower_median : before->maximum;
    double increase = after->median - before->lower_median;
    if (after->minimum > MAX_FLOOR_RATIO * baseline)
        return true;
    /* A floor that only one result has means that the machine changed, which explains nothing. */
    if (increase <= fmin(before->floor, after->floor))
        return false;
    double min_ratio =
        metric_formats[metric].is_tail ? MIN_TAIL_RATIO : 1 + tolerance_percent / 100;
    return after->median > get_max_noise_ratio(metric) * baseline ||
           after->minimum > min_ratio * before->maximum ||
           (after->median > min_ratio * baseline &&
            increase > before->deviation + after->deviation);
}

struct metric_change verdict_compare_runs(enum metric metric, struct run_values old_runs,
                                          struct run_values new_runs, double tolerance_percent) {
    struct metric_change change = {
        .old_median = get_median(old_runs),
        .new_median = get_median(new_runs),
        .noise = estimate_range(old_runs) + estimate_range(new_runs),
    };
    if (is_latency(metric))
        change.noise += fmax(fmax(old_runs.noise_floor, new_runs.noise_floor), 0);
    struct cost_statistics before = compute_cost_statistics(metric, old_runs);
    struct cost_statistics after = compute_cost_statistics(metric, new_runs);

    bool is_lower_better = metric_formats[metric].direction == LOWER_IS_BETTER;
    double sign = is_lower_better ? 1 : -1;
    double regression = sign * (change.new_median - change.old_median);
    double tolerance = change.old_median * tolerance_percent / 100;
    /* The better of the two middle runs, as for cost_statistics.lower_median. */
    double baseline = old_runs.sorted[(old_runs.count - is_lower_better) / 2];

    if (regression > tolerance &&
        (regression > change.noise || is_separated(metric, &before, &after)))
        change.verdict = VERDICT_WORSE;
    else if (-regression > tolerance &&
             (-regression > change.noise || is_separated(metric, &after, &before)))
        change.verdict = VERDICT_BETTER;
    else if (sign * (change.new_median - baseline) > baseline * tolerance_percent / 100 &&
             suggests_regression(metric, &before, &after, tolerance_percent))
        change.verdict = VERDICT_INCONCLUSIVE;
    return change;
}
