#include "cli/bench/dusk_trace.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/formats/utilisation.h"

/* The collector work of one thread. Slices may be nested, and may overlap a pause. */
struct thread_delays {
    uint32_t tid;
    struct curve all;
    struct curve sweeps;
};

struct reader {
    struct timeline *timeline;
    struct thread_delays *threads;
    size_t thread_count;
};

static struct thread_delays *get_thread_delays(struct reader *reader, uint32_t tid) {
    for (size_t i = 0; i < reader->thread_count; i++)
        if (reader->threads[i].tid == tid)
            return &reader->threads[i];
    struct thread_delays *delays = APPEND(reader->threads, reader->thread_count);
    delays->tid = tid;
    return delays;
}

static void add_record(const struct trace_record *event, void *context) {
    struct reader *reader = context;
    struct timeline *timeline = reader->timeline;
    if (event->type == TRACE_RECORD_COUNTER && event->track == TRACK_HEAP)
        curve_add(&timeline->heap, event->start, event->value);
    if (event->type == TRACE_RECORD_COUNTER && event->track == TRACK_GOAL)
        curve_add(&timeline->goal, event->start, event->value);
    if (event->type != TRACE_RECORD_SLICE)
        return;
    if (event->track == TRACK_PAUSES)
        timeline_add_delay(timeline, &timeline->pauses, event->start, event->end);
    bool is_sweep = strcmp(event->name, "sweep") == 0;
    if (is_sweep || strcmp(event->name, "assist") == 0 || strcmp(event->name, "stall") == 0) {
        struct thread_delays *delays = get_thread_delays(reader, event->tid);
        timeline_add_delay(timeline, &delays->all, event->start, event->end);
        if (is_sweep)
            timeline_add_delay(timeline, &delays->sweeps, event->start, event->end);
    }
}

/* Frees the slices. */
static double sum_time_outside_pauses(const struct timeline *timeline, struct curve *slices) {
    curve_sort(slices);
    double total_ns = utilisation_sum_delays(&timeline->pauses, slices) -
                      utilisation_sum_delays(&timeline->pauses, &(struct curve){0});
    free(slices->points);
    return total_ns;
}

bool dusk_trace_read(FILE *trace, struct timeline *timeline, char error[TRACE_ERROR_SIZE]) {
    char header[TRACE_HEADER_SIZE];
    if (!trace_has_signature(header, fread(header, 1, sizeof header, trace))) {
        snprintf(error, TRACE_ERROR_SIZE, "it has no trace signature");
        return false;
    }
    struct reader reader = {.timeline = timeline};
    bool succeeded = trace_visit(header, trace, add_record, &reader, error);
    curve_sort(&timeline->pauses);
    timeline->assist_ns = timeline->sweep_ns = 0;
    for (size_t i = 0; i < reader.thread_count; i++) {
        double sweep_ns = sum_time_outside_pauses(timeline, &reader.threads[i].sweeps);
        timeline->sweep_ns += sweep_ns;
        timeline->assist_ns += sum_time_outside_pauses(timeline, &reader.threads[i].all) - sweep_ns;
    }
    free(reader.threads);
    return succeeded;
}
