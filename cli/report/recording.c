#include "cli/report/recording.h"

#include <math.h>

const char *const delay_names[DELAY_COUNT] = {"pause", "assist", "sweep", "stall"};

struct recording *recording_new(void) {
    struct recording *recording = g_new0(struct recording, 1);
    recording->begin = INFINITY;
    for (enum delay kind = 0; kind < DELAY_COUNT; kind++)
        recording->durations[kind] = g_array_new(false, false, sizeof(float));
    return recording;
}

void recording_free(void *pointer) {
    struct recording *recording = pointer;
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        free(recording->gauges[gauge].points);
    for (enum delay kind = 0; kind < DELAY_COUNT; kind++)
        g_array_unref(recording->durations[kind]);
    free(recording->pauses.points);
    free(recording->thread_delays.points);
    g_free(recording->name);
    g_free(recording);
}

void recording_extend(struct recording *recording, double time) {
    recording->begin = MIN(recording->begin, time);
    recording->end = MAX(recording->end, time);
}

void recording_add_delay(struct recording *recording, enum delay kind, double start,
                         double duration) {
    float narrowed = (float)duration;
    g_array_append_val(recording->durations[kind], narrowed);
    if (kind == DELAY_PAUSE)
        curve_add(&recording->pauses, start, duration);
}

void recording_count_mode(struct recording *recording, const char *word) {
    for (struct mode_total *mode = recording->modes; mode < recording->modes + MAX_MODES; mode++) {
        if (!*mode->word)
            g_strlcpy(mode->word, word, sizeof mode->word);
        if (strncmp(mode->word, word, sizeof mode->word - 1) == 0) {
            mode->cycles++;
            return;
        }
    }
}

static int compare_times(const void *a, const void *b, void *) {
    double x = ((const struct point *)a)->x, y = ((const struct point *)b)->x;
    return (x > y) - (x < y);
}

static int compare_durations(const void *a, const void *b) {
    float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

/* A stable sort, because the heap gauge has two points at the time that a cycle ends. */
static void sort_by_time(struct curve *curve) {
    size_t sorted = 1;
    while (sorted < curve->count && curve->points[sorted - 1].x <= curve->points[sorted].x)
        sorted++;
    if (sorted < curve->count)
        g_qsort_with_data(curve->points, (int)curve->count, sizeof *curve->points, compare_times,
                          nullptr);
}

void recording_sort(struct recording *recording) {
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        sort_by_time(&recording->gauges[gauge]);
    sort_by_time(&recording->pauses);
    sort_by_time(&recording->thread_delays);
    for (enum delay kind = 0; kind < DELAY_COUNT; kind++)
        g_array_sort(recording->durations[kind], compare_durations);
}
