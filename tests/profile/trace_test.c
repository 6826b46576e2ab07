#include <signal.h>
#include <sys/stat.h>

#include "cli/formats/trace_reader.h"
#include "cli/scratch.h"

TestSuite(trace, .init = scratch_enter, .fini = scratch_leave);

/* The events of one track whose names start with `name`. */
struct summary {
    enum trace_track track;
    const char *name;
    size_t count, thread_count, process_count;
    double total_time, max_value, last_live, last_start;
    uint32_t pids[8], tids[64];
    size_t by_process[8];
};

static size_t find_or_add_id(uint32_t id, uint32_t *ids, size_t *count, size_t capacity) {
    size_t index = 0;
    while (index < *count && ids[index] != id)
        index++;
    cr_assert_lt(index, capacity);
    ids[index] = id;
    *count += index == *count;
    return index;
}

static void count_event(const struct trace_record *event, void *context) {
    struct summary *summary = context;
    if (event->track != summary->track ||
        strncmp(event->name, summary->name, strlen(summary->name)) != 0)
        return;
    summary->count++;
    summary->total_time += event->end - event->start;
    summary->max_value = event->value > summary->max_value ? event->value : summary->max_value;
    summary->by_process[find_or_add_id(event->pid, summary->pids, &summary->process_count, 8)]++;
    find_or_add_id(event->tid, summary->tids, &summary->thread_count, 64);
    if (event->track == TRACK_CYCLES && event->start > summary->last_start) {
        summary->last_start = event->start;
        summary->last_live = trace_get_annotation(event, "live");
    }
}

static struct summary summarize_events(enum trace_track track, const char *name) {
    struct summary result = {.track = track, .name = name};
    char head[TRACE_HEADER_SIZE], error[TRACE_ERROR_SIZE];
    FILE *file = fopen("out", "r");
    cr_assert(file && fread(head, sizeof head, 1, file) && trace_has_signature(head, sizeof head));
    cr_assert(trace_visit(head, file, count_event, &result, error), "%s", error);
    fclose(file);
    return result;
}

/* protoc rejects the whole file if any part is invalid, as Perfetto does. */
static void assert_decodes_with(const char *pattern) {
    shell(
        "\"$1\" --decode=perfetto.Trace -I \"$2\" perfetto.proto <out >text; grep -qE \"$3\" text",
        PROTOC, SOURCE_ROOT "/cli/formats", pattern);
}

static struct child run_with_trace(const char *options, const char *scenario,
                                   const char *argument) {
    char *setting = text_format("DUSK_OPTIONS=%s", options);
    struct child child =
        child_run(.argv = STRINGS(DUSK, "run", "--trace", "out", LINKED, scenario, argument),
                  .env = STRINGS(setting));
    free(setting);
    cr_assert((child_succeeded(&child) || child.signal == SIGKILL) && !child.timed_out &&
                  !*child.err,
              "%s", child.summary);
    return child;
}

static void run_traced(const char *options, const char *scenario, const char *argument) {
    struct child child = run_with_trace(options, scenario, argument);
    child_free(&child);
}

/* With no workers, the allocating threads must do all the marking and sweeping. */
Test(trace, agrees_with_the_statistics) {
    struct child child = run_with_trace("markers=0", "collects", nullptr);
    double reported[4];
    char *cursor = child.out;
    for (size_t i = 0; i < 4; i++)
        reported[i] = strtod(cursor, &cursor);
    struct summary cycles = summarize_events(TRACK_CYCLES, "cycle"),
                   pauses = summarize_events(TRACK_PAUSES, "pause");
    cr_assert(reported[0] > 1 && cycles.count == reported[0] && cycles.last_live == reported[3]);
    cr_assert(pauses.count == reported[1] && pauses.total_time == reported[2]);
    cr_assert_gt(summarize_events(TRACK_THREAD, "assist").count, 0);
    cr_assert_gt(summarize_events(TRACK_THREAD, "sweep").count, 0);
    cr_assert_eq(summarize_events(TRACK_THREAD, "background").count, 0);
    cr_assert_geq(summarize_events(TRACK_HEAP, "").max_value, reported[3]);
    cr_assert_geq(summarize_events(TRACK_GOAL, "").max_value, 2 * reported[3]);
    cr_assert_geq(summarize_events(TRACK_PAGES, "").max_value, reported[3] / 2);
    /* The list alone takes more steps of 256 KiB and 3% than this. */
    cr_assert_geq(summarize_events(TRACK_PAGES, "").count, 12);
    cr_assert_eq(summarize_events(TRACK_PROCESS, "exit").count, 1);
    assert_decodes_with("process_name: *\"linked\"");
    child_free(&child);
}

Test(trace, shows_goroutines_and_why_they_stop) {
    run_traced("GOMAXPROCS=1,sysmon=0", "passes_messages", "100");
    cr_assert_eq(summarize_events(TRACK_GOROUTINES, "go ").count, 2);
    cr_assert_geq(summarize_events(TRACK_GOROUTINES, "goroutine ").count, 100);
    cr_assert_geq(summarize_events(TRACK_GOROUTINES, "ready ").count, 100);
    assert_decodes_with("waiting to receive");
    assert_decodes_with("\"ended\"");
    run_traced("GOMAXPROCS=1", "is_preempted", nullptr);
    cr_assert_eq(summarize_events(TRACK_GOROUTINES, "goroutine ").thread_count, 2);
    run_traced("trace_goroutines=0", "passes_messages", "100");
    cr_assert_eq(summarize_events(TRACK_GOROUTINES, "").count, 0);
}

Test(trace, takes_no_more_memory_as_it_grows) {
    struct child small = run_with_trace("GOMAXPROCS=1", "passes_messages", "100");
    struct child large = run_with_trace("GOMAXPROCS=1", "passes_messages", "300000");
    struct stat status;
    cr_assert(stat("out", &status) == 0 && status.st_size > 30 << 20);
    cr_assert_lt(large.peak_rss_bytes, small.peak_rss_bytes + (10 << 20));
    child_free(&small);
    child_free(&large);
}

Test(trace, loses_nothing_to_a_kill) {
    run_traced("", "is_killed", nullptr);
    cr_assert_eq(summarize_events(TRACK_CYCLES, "cycle").count, 300);
    cr_assert_eq(summarize_events(TRACK_PROCESS, "exit").count, 0);
    run_traced("GOMAXPROCS=4", "is_killed_while_writing", nullptr);
    assert_decodes_with("goroutine [0-9]+");
}

Test(trace, holds_forked_and_execed_children) {
    run_traced("", "forks_and_execs", nullptr);
    struct summary cycles = summarize_events(TRACK_CYCLES, "cycle");
    const size_t *counts = cycles.by_process;
    cr_assert(cycles.process_count == 3 && counts[0] == 3 && counts[1] + counts[2] == 7 + 313 &&
              (counts[1] == 7 || counts[2] == 7));
    assert_decodes_with("successor");
}

Test(trace, holds_a_child_that_ran_no_fork_handler) {
    expect_output(dusk("run", "--trace=out", UNMODIFIED, "forks_without_handlers"), "");
    cr_assert_eq(summarize_events(TRACK_PAGES, "").process_count, 2);
}

Test(trace, keeps_no_descriptor) {
    run_traced("", "closes_descriptors", nullptr);
    cr_assert_eq(summarize_events(TRACK_CYCLES, "cycle").count, 300);
}

Test(trace, follows_the_setting_and_appends) {
    shell("\"$1\" starts_by_call; DUSK_OPTIONS=trace=out \"$1\" closes_descriptors", LINKED);
    struct summary cycles = summarize_events(TRACK_CYCLES, "cycle");
    cr_assert(cycles.by_process[0] == 3 && cycles.by_process[1] == 300);
}

Test(trace, shows_the_heap_of_a_program_that_only_calls_malloc) {
    expect_output(dusk("run", "--trace=out", "sh", "-c", "cd / && \"$0\" allocates", UNMODIFIED),
                  "");
    cr_assert_geq(summarize_events(TRACK_PAGES, "").max_value, 2500000);
}

Test(trace, does_not_overwrite_other_files) {
    scratch_write("notes", "mine\n");
    expect_failure(dusk("run", "--trace", "notes", "true"), 125, "is not a trace");
    expect_failure(dusk("run", "--trace", ".", "true"), 125, "is not a trace");
    expect_failure(dusk("run", "--trace", "no/out", "true"), 125, "No such file");
    expect_failure(dusk("run", "--trace", "a,b", "true"), 125, "no comma");
    expect_failure(dusk("run", "--trace", "--", "true"), 125, "takes the name of a file");
    struct child child = child_run(.argv = STRINGS(LINKED, "closes_descriptors"),
                                   .env = STRINGS("DUSK_OPTIONS=trace=notes"));
    cr_assert_eq(text_count_matches(child.err, "cannot write the trace"), 1, "%s", child.summary);
    expect_output(child, "");
    shell("test \"$(cat notes)\" = mine");
}

Test(trace, continues_when_the_file_cannot_grow) {
    shell("trap '' XFSZ; ulimit -f 32; DUSK_OPTIONS=trace=out \"$1\" closes_descriptors 2>errors;"
          "grep -q 'will lack events' errors",
          LINKED);
    cr_assert_gt(summarize_events(TRACK_CYCLES, "cycle").count, 0);
}
