/* When cycles run, how large the heap gets, and what is reported. */
#include <string.h>
#include <unistd.h>

#include "probe.h"
#include "support/process.h"

static constexpr size_t LIVE_BYTES = 24 * MIB;

static void *volatile global;

static void make_live_heap(void) {
    global = list_create(LIVE_BYTES / sizeof(struct node));
}

static size_t get_peak_bytes(void) {
    struct dusk_heap_stats stats;
    dusk_read_heap_stats(&stats);
    return stats.peak_in_use;
}

#define REQUIRE_BETWEEN(value, low, high) \
    REQUIRE_THAT((value) >= (low) && (value) <= (high), "it is %zu", (size_t)(value))

CASE(gogc_sets_the_goal_and_the_heap_keeps_to_it, .options = "GOGC=50") {
    make_live_heap();
    for (size_t percent = 50; percent <= 200; percent *= 2) {
        dusk_set_gc_percent((int)percent);
        dusk_collect();
        size_t goal = LIVE_BYTES + LIVE_BYTES * percent / 100;
        REQUIRE_BETWEEN(read_gc_stats().goal, goal, goal + 2 * MIB);
        make_garbage(8 * LIVE_BYTES);
        REQUIRE_BETWEEN(get_peak_bytes(), LIVE_BYTES + LIVE_BYTES * percent / 400, goal * 3 / 2);
    }
}

CASE(gogc_off_runs_only_the_cycles_that_are_asked_for, .options = "GOGC=off,idle_cycle=1ms") {
    make_garbage(64 * MIB);
    usleep(20000);
    REQUIRE(read_gc_stats().cycles == 0 && read_gc_stats().goal == SIZE_MAX);
    dusk_collect();
    REQUIRE(read_gc_stats().cycles == 1 && read_gc_stats().allocated < MIB);
    REQUIRE(dusk_set_option("idle_cycle", "off") && dusk_set_gc_percent(100) == -1);
    make_garbage(64 * MIB);
    REQUIRE(read_gc_stats().cycles > 5);
}

CASE(gomemlimit_bounds_the_heap, .options = "GOGC=off,GOMEMLIMIT=64MiB") {
    make_live_heap();
    make_garbage(16 * LIVE_BYTES);
    REQUIRE_BETWEEN(get_peak_bytes(), 36 * MIB, 64 * MIB);
    REQUIRE(read_gc_stats().limited_cycles == 0);
}

/* The limiter bounds time, so how many minor cycles of a few microseconds fit is up to the CPU. */
static void collect_under_a_limit_that_cannot_be_met(void) {
    make_live_heap();
    dusk_set_memory_limit(LIVE_BYTES / 2);
    struct dusk_gc_stats before = read_gc_stats();
    make_garbage(8 * LIVE_BYTES);
    struct dusk_gc_stats after = read_gc_stats();
    REQUIRE_BETWEEN(after.cycles - before.cycles - (after.minor_cycles - before.minor_cycles), 4,
                    300);
    REQUIRE(after.limited_cycles > 0);
}

CASE(the_cpu_limiter_lets_the_heap_pass_a_limit_that_it_cannot_meet) {
    collect_under_a_limit_that_cannot_be_met();
}

/* Collecting whenever the heap is over the limit would take over a thousand. */
CASE(the_cpu_limiter_spaces_full_cycles_out, .options = "generational=0") {
    collect_under_a_limit_that_cannot_be_met();
}

static void fill_large_heap(void) {
    char *const *blocks = DUSK_NEW_REFS(char, 16 * KIB);
    for (size_t i = 0; i < 16 * KIB; i++)
        DUSK_SET_AT(blocks, i, memset(dusk_new_bytes(16 * KIB), 1, 16 * KIB));
    REQUIRE(process_get_rss_bytes() > 256 * MIB);
    dusk_keep_alive(blocks);
}

CASE(an_idle_program_gives_a_dead_heap_back, .options = "idle_cycle=100ms") {
    call_and_scrub(fill_large_heap);
    while (process_get_rss_bytes() > 48 * MIB)
        usleep(10000);
    REQUIRE(read_gc_stats().forced_cycles > 0);
}

CASE(a_long_list_and_a_huge_array_need_little_mark_stack, .options = "GOGC=off") {
    enum { COUNT = 4 << 20 };
    struct node *list = list_create(COUNT);
    char *const *array = DUSK_NEW_REFS(char, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        DUSK_SET_AT(array, i, (char *)DUSK_NEW(node_type));
    size_t before = process_get_rss_bytes();
    dusk_collect();
    REQUIRE_BETWEEN(process_get_rss_bytes(), before / 2, before + 8 * MIB);
    REQUIRE(read_gc_stats().live >= COUNT * (2 * sizeof *list + sizeof *array));
    list_check(list, COUNT);
    dusk_keep_alive(array);
}

CASE(the_number_of_markers_follows_gomaxprocs, .options = "GOMAXPROCS=4") {
    dusk_collect();
    REQUIRE_THAT(process_count_threads() == 1 + 3, "%zu", process_count_threads());
}

static void *collect_repeatedly(void *unused) {
    for (int iteration = 0; iteration < 100; iteration++) {
        uint64_t before = read_gc_stats().cycles;
        list_check(list_create(1000), 1000);
        dusk_collect();
        REQUIRE(read_gc_stats().cycles > before);
    }
    return unused;
}

CASE(threads_collect_at_the_same_time) {
    pthread_t thread = start_thread(collect_repeatedly, nullptr);
    collect_repeatedly(nullptr);
    join_thread(thread);
}

CASE(collect_waits_for_a_cycle_that_began_after_the_call, .options = "stress=1") {
    struct node *slows_marking = list_create(20000);
    for (int iteration = 0; iteration < 100; iteration++) {
        watch garbage = watch_new();
        REQUIRE_FREED(garbage);
    }
    dusk_keep_alive(slows_marking);
}

CASE(statistics_add_up, .options = "GOGC=off") {
    make_live_heap();
    make_garbage(LIVE_BYTES);
    REQUIRE_BETWEEN(read_gc_stats().allocated, 2 * LIVE_BYTES, 2 * LIVE_BYTES + MIB);
    dusk_collect();
    REQUIRE(dusk_set_option("collector", "stw"));
    dusk_collect();
    struct dusk_gc_stats stats = read_gc_stats();
    REQUIRE(stats.cycles == 2 && stats.forced_cycles == 2 && stats.stopped_cycles == 1);
    REQUIRE(stats.minor_cycles == 0 && stats.roots > 0 && stats.assist_ns + stats.background_ns);
    REQUIRE_BETWEEN(stats.live, LIVE_BYTES, LIVE_BYTES + MIB);
    REQUIRE_BETWEEN(stats.allocated, LIVE_BYTES, LIVE_BYTES + MIB);
    REQUIRE_BETWEEN(stats.total_allocated, 2 * LIVE_BYTES, 2 * LIVE_BYTES + MIB);
    REQUIRE_BETWEEN(stats.pauses, 3, DUSK_RECENT_PAUSES);
    uint64_t total = 0;
    for (size_t i = 0; i < stats.pauses; i++) {
        REQUIRE_BETWEEN(stats.recent_pause_ns[i], 1, stats.pause_max_ns);
        total += stats.recent_pause_ns[i];
    }
    REQUIRE(total == stats.pause_total_ns);
}

CASE(short_lived_garbage_gets_minor_cycles_unless_they_are_off) {
    make_live_heap();
    while (!read_gc_stats().minor_cycles)
        make_garbage(LIVE_BYTES);
    REQUIRE(dusk_set_option("generational", "0"));
    dusk_collect();
    struct dusk_gc_stats before = read_gc_stats();
    make_garbage(8 * LIVE_BYTES);
    REQUIRE(read_gc_stats().cycles > before.cycles &&
            read_gc_stats().minor_cycles == before.minor_cycles);
}

/* The line that Go's runtime documents for GODEBUG=gctrace=1. */
#define TIME "[0-9]+(\\.[0-9]+)?"
#define GO_TRACE                                                                                   \
    "^gc 1 @[0-9]+\\.[0-9]{3}s [0-9]+%: " TIME "\\+" TIME "\\+" TIME " ms clock, " TIME "\\+" TIME \
    "/" TIME "/" TIME "\\+" TIME " ms cpu, 48->48->24 MB, [0-9]+ MB goal, 0 MB "                   \
    "stacks, 0 MB globals, 3 P \\(forced\\)$"

CASE(gctrace_has_gos_format, .options = "gctrace=1,GOGC=off,GOMAXPROCS=3",
     .stderr_pattern = GO_TRACE) {
    make_live_heap();
    make_garbage(LIVE_BYTES);
    dusk_collect();
}
