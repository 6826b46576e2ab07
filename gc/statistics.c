#include "gc/statistics.h"

#include <inttypes.h>

#include "base/fatal.h"
#include "base/os.h"
#include "gc/cycle_trace.h"
#include "gc/heap/gc_options.h"
#include "gc/pacer/trigger.h"

/* Under the world lock. */
static struct dusk_gc_stats stats;
static uint64_t epoch_ns;

void statistics_init(void) {
    epoch_ns = os_now_ns();
}

void statistics_record_pause(uint64_t duration_ns) {
    stats.recent_pause_ns[stats.pauses++ % DUSK_RECENT_PAUSES] = duration_ns;
    stats.pause_total_ns += duration_ns;
    stats.pause_max_ns = max_size(stats.pause_max_ns, duration_ns);
    cycle_trace_emit_pause(duration_ns);
}

/* Three decimals from integers, since %f would follow the program's locale. */
#define FIXED "%" PRIu64 ".%03" PRIu64
#define AS_FIXED(unit_ns, time_ns) (time_ns) / (unit_ns), (time_ns) / ((unit_ns) / 1000) % 1000
#define AS_MS(time_ns) AS_FIXED(MILLISECOND, time_ns)

/* In the format of Go's GODEBUG=gctrace=1. No core is reserved for marking, so the field for
 * idle-time marking is 0. */
static void print_gctrace(const struct cycle_record *record) {
    static const char *const mode_suffixes[] = {
        [MARKING_HYBRID] = "",
        [MARKING_DELETION] = " (deletion)",
        [MARKING_INSERTION] = " (insertion)",
        [MARKING_TRACKED] = " (tracked)",
        [MARKING_STOPPED] = " (stopped)",
    };
    uint64_t proc_count = option_get_max_procs();
    uint64_t collector_cpu_ns =
        stats.pause_total_ns * proc_count + stats.assist_ns + stats.background_ns;
    uint64_t concurrent_ns = saturating_sub(record->end_ns - record->start_ns,
                                            record->first_pause_ns + record->last_pause_ns);
    struct mark_totals concurrent =
        record->mode == MARKING_STOPPED ? (struct mark_totals){} : record->totals;
    print_line(
        "gc %" PRIu64 " @" FIXED "s %zu%%: " FIXED "+" FIXED "+" FIXED " ms clock, " FIXED "+" FIXED
        "/" FIXED "/0+" FIXED " ms cpu, %zu->%zu->%zu MB, %zu MB goal, %zu MB "
        "stacks, %zu MB globals, %" PRIu64 " P%s%s%s",
        record->number, AS_FIXED(SECOND, record->start_ns - epoch_ns),
        min_size(collector_cpu_ns * 100 / ((record->end_ns - epoch_ns) * proc_count + 1), 100),
        AS_MS(record->first_pause_ns), AS_MS(concurrent_ns), AS_MS(record->last_pause_ns),
        AS_MS(record->first_pause_ns * proc_count), AS_MS(concurrent.assist_time_ns),
        AS_MS(concurrent.background_time_ns), AS_MS(record->last_pause_ns * proc_count),
        record->start_heap_bytes / MIB, record->end_heap_bytes / MIB, record->marked_bytes / MIB,
        min_size(record->plan.full_goal_bytes, PTRDIFF_MAX) / MIB, record->roots.stack_bytes / MIB,
        record->roots.global_bytes / MIB, proc_count, record->is_forced ? " (forced)" : "",
        record->plan.is_minor ? " (minor)" : "", mode_suffixes[record->mode]);
}

void statistics_record_cycle(const struct cycle_record *record) {
    stats.cycles++;
    stats.stopped_cycles += record->mode == MARKING_STOPPED;
    stats.incremental_cycles += marking_mode_is_incremental(record->mode);
    stats.deletion_cycles += record->mode == MARKING_DELETION;
    stats.tracked_cycles += record->mode == MARKING_TRACKED;
    stats.minor_cycles += record->plan.is_minor;
    stats.forced_cycles += record->is_forced;
    stats.limited_cycles += record->plan.is_cpu_limited;
    stats.live = record->marked_bytes;
    stats.last_goal = record->plan.full_goal_bytes;
    stats.last_end = record->end_heap_bytes;
    stats.roots = record->roots.stack_bytes + record->roots.global_bytes;
    stats.assist_ns += record->totals.assist_time_ns;
    stats.background_ns += record->totals.background_time_ns;
    if (option_get(&option_gctrace))
        print_gctrace(record);
    cycle_trace_emit_cycle(record);
}

const struct dusk_gc_stats *statistics_get_current(void) {
    size_t unreported_bytes = trigger_get_unreported_bytes();
    stats.allocated = trigger_get_heap_bytes() + unreported_bytes;
    stats.total_allocated = AO_load(&trigger_counters.total_bytes) + unreported_bytes;
    stats.goal = trigger_get_plan()->full_goal_bytes;
    return &stats;
}
