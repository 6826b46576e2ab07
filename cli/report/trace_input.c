#include "cli/report/trace_input.h"

#include "cli/formats/trace_reader.h"
#include "cli/report/label.h"
#include "cli/report/recording.h"

struct thread {
    uint64_t id; /* pid << 32 | tid; first, because it is the key of reader->threads */
    struct curve delays;
    double total_ns;
};

struct reader {
    struct source *source;
    GHashTable *processes; /* from a pid to its recording */
    GHashTable *threads;
};

static struct recording *get_recording(struct reader *reader, uint32_t pid) {
    struct recording *recording = g_hash_table_lookup(reader->processes, GUINT_TO_POINTER(pid));
    if (!recording) {
        recording = recording_new();
        g_hash_table_insert(reader->processes, GUINT_TO_POINTER(pid), recording);
        g_ptr_array_add(reader->source->recordings, recording);
    }
    return recording;
}

static void thread_free(void *thread) {
    free(((struct thread *)thread)->delays.points);
    g_free(thread);
}

static void add_thread_delay(struct reader *reader, const struct trace_record *slice) {
    uint64_t id = (uint64_t)slice->pid << 32 | slice->tid;
    struct thread *thread = g_hash_table_lookup(reader->threads, &id);
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->id = id;
        g_hash_table_add(reader->threads, thread);
    }
    curve_add(&thread->delays, slice->start, slice->end - slice->start);
    thread->total_ns += slice->end - slice->start;
}

static void add_cycle(struct recording *recording, const struct trace_record *cycle) {
    static const char *const modes[] = {"forced",  "minor",     "stopped",
                                        "tracked", "insertion", "deletion"};
    recording->cycles++;
    /* As in gctrace, marking with the world stopped counts as the pause. */
    if (trace_get_annotation(cycle, "stopped") == 0) {
        recording->assist_cpu_ns += trace_get_annotation(cycle, "assist_ns");
        recording->background_cpu_ns += trace_get_annotation(cycle, "background_ns");
    }
    curve_add(&recording->gauges[GAUGE_LIVE], cycle->end, trace_get_annotation(cycle, "live"));
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
        if (trace_get_annotation(cycle, modes[i]) != 0)
            recording_count_mode(recording, modes[i]);
}

static void add_slice(struct reader *reader, struct recording *recording,
                      const struct trace_record *slice) {
    if (slice->track == TRACK_CYCLES)
        add_cycle(recording, slice);
    for (enum delay kind = 0; kind < DELAY_COUNT; kind++) {
        if (g_str_equal(slice->name, delay_names[kind])) {
            recording_add_delay(recording, kind, slice->start, slice->end - slice->start);
            if (kind != DELAY_PAUSE)
                add_thread_delay(reader, slice);
            return;
        }
    }
}

static void add_event(const struct trace_record *event, void *reader) {
    static const enum gauge gauges[] = {
        [TRACK_HEAP] = GAUGE_HEAP, [TRACK_GOAL] = GAUGE_GOAL, [TRACK_PAGES] = GAUGE_PAGES};
    struct recording *recording = get_recording(reader, event->pid);
    if (event->type == TRACE_RECORD_PROCESS) {
        g_free(recording->name);
        recording->name = g_strdup(event->name);
        return;
    }
    recording_extend(recording, event->start);
    recording_extend(recording, event->end);
    if (event->type == TRACE_RECORD_SLICE)
        add_slice(reader, recording, event);
    else if (event->type == TRACE_RECORD_COUNTER && event->track >= TRACK_HEAP &&
             event->track <= TRACK_PAGES)
        curve_add(&recording->gauges[gauges[event->track]], event->start, event->value);
}

static void finish_process(void *pid, void *pointer, void *source) {
    struct recording *recording = pointer;
    recording->origin = recording->begin = MIN(recording->begin, recording->end);
    g_autofree char *program = recording->name;
    recording->name = label_new("%s, %s %u", ((struct source *)source)->name, program ?: "process",
                                GPOINTER_TO_UINT(pid));
}

static int compare_totals(const void *a, const void *b) {
    double x = ((const struct thread *)a)->total_ns, y = ((const struct thread *)b)->total_ns;
    return (x < y) - (x > y);
}

static void select_most_delayed_threads(struct reader *reader) {
    GList *threads = g_list_sort(g_hash_table_get_keys(reader->threads), compare_totals);
    for (GList *node = threads; node; node = node->next) {
        struct thread *thread = node->data;
        struct recording *recording = get_recording(reader, (uint32_t)(thread->id >> 32));
        if (!recording->thread_delays.count) {
            recording->thread_delays = thread->delays;
            thread->delays = (struct curve){0};
        }
    }
    g_list_free(threads);
}

void trace_input_read(struct source *source) {
    struct reader reader = {
        .source = source,
        .processes = g_hash_table_new(nullptr, nullptr),
        .threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, thread_free, nullptr),
    };
    char error[TRACE_ERROR_SIZE];
    if (!trace_visit(source->text->str, source->stream, add_event, &reader, error))
        source_fail(source, 0, "%s", error);
    else if (!source->recordings->len)
        g_ptr_array_add(source->warnings, label_new("%s: this trace has no events", source->name));
    select_most_delayed_threads(&reader);
    g_hash_table_foreach(reader.processes, finish_process, source);
    g_hash_table_unref(reader.processes);
    g_hash_table_unref(reader.threads);
}
