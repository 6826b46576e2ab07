#include "rss_monitor.h"

#include <stdio.h>

#include "support/process.h"
#include "support/require.h"

constexpr double MIB = 1024 * 1024;
constexpr double MAX_GROWTH_FACTOR = 1.1;
constexpr double NOISE_MIB = 6;
constexpr size_t INTERVAL_COUNT = 10;
constexpr size_t WARMUP_INTERVALS = 2;
constexpr size_t COMPARED_INTERVALS = 3;
constexpr size_t MIN_SAMPLE_COUNT = 150;

static struct rss_sum {
    size_t sample_count;
    double total_mib;
} intervals[INTERVAL_COUNT];
static size_t current_index;

static void print_current_interval(void) {
    if (intervals[current_index].sample_count)
        printf("%3zu%%: %zu rounds, mean RSS %.1f MiB, %zu mappings, %zu threads\n",
               (current_index + 1) * 100 / INTERVAL_COUNT, intervals[current_index].sample_count,
               intervals[current_index].total_mib / (double)intervals[current_index].sample_count,
               process_count_mappings(), process_count_threads());
    fflush(stdout);
}

void rss_monitor_add_sample(double progress) {
    size_t index = progress < 1 ? (size_t)(progress * INTERVAL_COUNT) : INTERVAL_COUNT - 1;
    if (index != current_index)
        print_current_interval();
    current_index = index;
    intervals[index].sample_count++;
    intervals[index].total_mib += (double)process_get_rss_bytes() / MIB;
}

static struct rss_sum sum_intervals(size_t first_index) {
    struct rss_sum sum = {0};
    for (size_t i = first_index; i < first_index + COMPARED_INTERVALS; i++)
        sum = (struct rss_sum){sum.sample_count + intervals[i].sample_count,
                               sum.total_mib + intervals[i].total_mib};
    return sum;
}

void rss_monitor_check_growth(void) {
    print_current_interval();
    struct rss_sum early = sum_intervals(WARMUP_INTERVALS);
    struct rss_sum late = sum_intervals(INTERVAL_COUNT - COMPARED_INTERVALS);
    if (early.sample_count < MIN_SAMPLE_COUNT || late.sample_count < MIN_SAMPLE_COUNT) {
        puts("too few rounds to check RSS growth");
        return;
    }
    double early_mib = early.total_mib / (double)early.sample_count;
    double late_mib = late.total_mib / (double)late.sample_count;
    REQUIRE_THAT(late_mib <= early_mib * MAX_GROWTH_FACTOR + NOISE_MIB,
                 "RSS grew from %.1f to %.1f MiB", early_mib, late_mib);
    printf("RSS is stable: %.1f MiB early, %.1f MiB late\n", early_mib, late_mib);
}
