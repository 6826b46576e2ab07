#include "cli/formats/metric.h"

#define NANOSECONDS " ns", 1, .decimals = 1
#define MICROSECONDS " us", 1e3, .decimals = 1
#define MILLISECONDS " ms", 1e6, .decimals = 1
#define SECONDS " s", 1e9, .decimals = 3
#define PERCENT " %", 0.01, .decimals = 0
#define COUNT "", 1, .decimals = 0

const struct metric_format metric_formats[METRIC_COUNT] = {
    [METRIC_TIME] = {"time", "time_ns", SECONDS},
    [METRIC_CPU] = {"CPU", "cpu_ns", SECONDS},
    [METRIC_RSS] = {"RSS", "rss_bytes", " MiB", 1 << 20, .decimals = 1},
    [METRIC_CYCLES] = {"cycles", "cycles", COUNT, .direction = NEITHER_IS_BETTER},
    [METRIC_RATE] = {"req/s", "requests_per_s", COUNT, .direction = HIGHER_IS_BETTER},
    [METRIC_PER_REQUEST] = {"per-req", "per_request_ns", " us", 1e3, .decimals = 2},
    [METRIC_APPEND] = {"append", "append_ns", NANOSECONDS},
    [METRIC_INSERT] = {"insert", "insert_ns", NANOSECONDS},
    [METRIC_HIT] = {"hit", "hit_ns", NANOSECONDS},
    [METRIC_MISS] = {"miss", "miss_ns", NANOSECONDS},
    [METRIC_DELETE] = {"delete", "delete_ns", NANOSECONDS},
    [METRIC_P50] = {"p50", "p50_ns", MICROSECONDS},
    [METRIC_P99] = {"p99", "p99_ns", MICROSECONDS, .is_tail = true},
    [METRIC_P999] = {"p99.9", "p99.9_ns", MICROSECONDS, .is_tail = true},
    [METRIC_P9999] = {"p99.99", "p99.99_ns", MICROSECONDS, .is_tail = true},
    [METRIC_MAX] = {"max", "max_ns", MICROSECONDS, .is_tail = true},
    [METRIC_PARKED] = {"parked", "parked", COUNT, .direction = NEITHER_IS_BETTER},
    [METRIC_PAUSES] = {"pauses", "pause_count", COUNT, .direction = NEITHER_IS_BETTER},
    [METRIC_STW_MAX] = {"STW-max", "stw_max_ns", MICROSECONDS, .is_tail = true},
    [METRIC_STW] = {"STW", "stw_ns", " ms", 1e6, .decimals = 2, .is_tail = true},
    [METRIC_ASSIST] = {"assist", "assist_ns", MILLISECONDS, .is_tail = true},
    [METRIC_SWEEP] = {"sweep", "sweep_ns", MILLISECONDS, .is_tail = true},
    [METRIC_LOST] = {"lost", "lost_ns", MILLISECONDS, .is_tail = true},
    [METRIC_MMU_1MS] = {"MMU-1ms", "mmu_1ms", PERCENT, .direction = HIGHER_IS_BETTER,
                        .is_tail = true},
    [METRIC_MMU_10MS] = {"MMU-10ms", "mmu_10ms", PERCENT, .direction = HIGHER_IS_BETTER,
                         .is_tail = true},
    [METRIC_GC_CPU] = {"GC-CPU", "gc_cpu_ns", MILLISECONDS, .is_tail = true},
    [METRIC_END_TO_GOAL] = {"end/goal", "end_to_goal", "", 1, .decimals = 2, .shows_maximum = true},
    [METRIC_LIVE] = {"live", "live_bytes", " MiB", 1 << 20, .direction = NEITHER_IS_BETTER},
    [METRIC_RSS_TO_LIMIT] = {"RSS/limit", "rss_to_limit", "", 1, .decimals = 3,
                             .shows_maximum = true},
    [METRIC_STARTUP_TIME] = {"time", "brief_time_ns", " ms", 1e6, .decimals = 3},
    [METRIC_HEAP_LOCKS] = {"heap-locks", "heap_locks", COUNT},
    [METRIC_CPU_LOCKS] = {"cpu-locks", "cpu_locks", COUNT},
    [METRIC_ATOMICS] = {"atomics", "atomics", COUNT},
};
