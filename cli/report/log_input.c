#include "cli/report/log_input.h"

#include <math.h>

#include "cli/formats/gctrace.h"
#include "cli/report/label.h"
#include "cli/report/recording.h"

constexpr unsigned MAX_INTERLEAVED_PROCESSES = 64;

struct log {
    struct source *source;
    GArray *last_cycles; /* of each recording */
    GString *line;
    size_t line_number;
    size_t damaged_count, first_damaged_line;
};

struct last_cycle {
    double number, start;
};

/* A log contains several processes if a program restarted or if processes share standard error.
 * A cycle is assigned to the process whose last cycle number is the closest below cycle->number. */
static unsigned find_process_index(struct log *log, const struct gctrace_cycle *cycle) {
    unsigned count = log->last_cycles->len, best = count;
    double min_gap = INFINITY;
    for (unsigned age = 1; age <= MIN(count, MAX_INTERLEAVED_PROCESSES) && min_gap > 1; age++) {
        unsigned i = count - age;
        const struct last_cycle *last = &g_array_index(log->last_cycles, struct last_cycle, i);
        double gap = cycle->number - last->number;
        if (gap > 0 && gap < min_gap && cycle->start_ns >= last->start) {
            min_gap = gap;
            best = i;
        }
    }
    if (best == count) {
        g_array_set_size(log->last_cycles, count + 1);
        g_ptr_array_add(log->source->recordings, recording_new());
    }
    g_array_index(log->last_cycles, struct last_cycle, best) =
        (struct last_cycle){cycle->number, cycle->start_ns};
    return best;
}

static void add_cycle(struct recording *recording, struct gctrace_cycle *cycle) {
    /* start_ns has millisecond resolution, so short cycles would appear to overlap. */
    double start = fmax(cycle->start_ns, recording->end);
    double mark_end = start + cycle->first_pause_ns + cycle->concurrent_ns;
    double end = mark_end + cycle->last_pause_ns;
    double previous_end = recording->cycles ? recording->end : cycle->number == 1 ? 0 : start;
    recording_extend(recording, previous_end);
    recording_extend(recording, end);
    recording->cycles++;
    recording->assist_cpu_ns += cycle->assist_cpu_ns;
    recording->background_cpu_ns += cycle->background_cpu_ns + cycle->idle_cpu_ns;
    for (char *rest = cycle->suffix, *word; (word = strtok_r(rest, "() \t", &rest));)
        recording_count_mode(recording, word);

    recording_add_delay(recording, DELAY_PAUSE, start, cycle->first_pause_ns);
    recording_add_delay(recording, DELAY_PAUSE, mark_end, cycle->last_pause_ns);
    struct curve *gauges = recording->gauges;
    if (previous_end == 0)
        curve_add(&gauges[GAUGE_HEAP], 0, 0);
    curve_add(&gauges[GAUGE_HEAP], start, cycle->start_heap_bytes);
    curve_add(&gauges[GAUGE_HEAP], end, cycle->end_heap_bytes);
    curve_add(&gauges[GAUGE_HEAP], end, cycle->live_bytes);
    curve_add(&gauges[GAUGE_GOAL], previous_end, cycle->goal_bytes);
    curve_add(&gauges[GAUGE_LIVE], end, cycle->live_bytes);
}

static void finish_line(struct log *log, bool is_terminated) {
    struct gctrace_cycle cycle;
    log->line_number++;
    g_string_replace(log->line, "\\u003e", ">", 0); /* escaped in Docker's JSON logs */
    g_string_replace(log->line, "\u00a0", " ",
                     0); /* no-break space, in text copied from a web page */
    enum gctrace_line kind = gctrace_parse(log->line->str, &cycle);
    if (kind == GCTRACE_CYCLE) {
        unsigned process = find_process_index(log, &cycle);
        add_cycle(log->source->recordings->pdata[process], &cycle);
    } else if (kind == GCTRACE_DAMAGED && is_terminated && log->damaged_count++ == 0) {
        log->first_damaged_line = log->line_number;
    }
    g_string_truncate(log->line, 0);
}

/* gctrace lines are ASCII and nothing else in the log is used, so bytes are not decoded. NUL
 * bytes are skipped: a log truncated while open starts with them, and UTF-16 interleaves them. */
static void read_lines(struct log *log) {
    const GString *text = log->source->text;
    char previous = '\0';
    do {
        for (const char *cursor = text->str; cursor < text->str + text->len; cursor++) {
            if (*cursor == '\r' || (*cursor == '\n' && previous != '\r'))
                finish_line(log, true);
            else if (*cursor && *cursor != '\n')
                g_string_append_c(log->line, *cursor);
            if (*cursor)
                previous = *cursor;
        }
    } while (source_advance(log->source, text->len));
    finish_line(log, false);
}

void log_input_read(struct source *source) {
    struct log log = {source, g_array_new(false, false, sizeof(struct last_cycle)),
                      .line = g_string_new(nullptr)};
    read_lines(&log);
    GPtrArray *recordings = source->recordings;
    for (unsigned i = 0; i < recordings->len; i++)
        ((struct recording *)recordings->pdata[i])->name =
            recordings->len == 1 ? label_new("%s", source->name)
                                 : label_new("%s, process %u", source->name, i + 1);
    if (!recordings->len && log.damaged_count)
        source_fail(source, log.first_damaged_line,
                    "this gctrace line is not in the format of dusk, or of Go 1.6 or later");
    else if (!recordings->len)
        source_fail(source, 1,
                    "this is not a result of dusk bench --json or a trace of dusk run --trace, and "
                    "no line of it is a cycle of gctrace=1");
    else if (log.damaged_count)
        g_ptr_array_add(
            source->warnings,
            label_new("%s:%zu: skipped a gctrace line that is truncated or interleaved with "
                      "other output (%zu in all)",
                      source->name, log.first_damaged_line, log.damaged_count));
    g_array_unref(log.last_cycles);
    g_string_free(log.line, true);
}
