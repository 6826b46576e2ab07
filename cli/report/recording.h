/* The events of one process, from a log or a trace. Times are in nanoseconds and sizes in bytes. */
#pragma once

#include <glib.h>

#include "cli/formats/curve.h"

enum gauge { GAUGE_PAGES, GAUGE_HEAP, GAUGE_GOAL, GAUGE_LIVE, GAUGE_COUNT };

/* A pause delays every thread; the other kinds delay one thread. */
enum delay { DELAY_PAUSE, DELAY_ASSIST, DELAY_SWEEP, DELAY_STALL, DELAY_COUNT };

extern const char *const delay_names[DELAY_COUNT]; /* the slice names in a trace */

constexpr int MAX_MODES = 12;

struct recording {
    char *name;
    double begin, end;
    double origin; /* the program's start time, if not 0 */
    size_t cycles;
    struct mode_total {
        char word[24]; /* such as "minor", or "" */
        size_t cycles;
    } modes[MAX_MODES];
    double assist_cpu_ns, background_cpu_ns;
    struct curve gauges[GAUGE_COUNT];
    struct curve pauses;            /* (start, duration) points */
    struct curve thread_delays;     /* the other delays of the thread with the largest total */
    GArray *durations[DELAY_COUNT]; /* float, to save memory: there may be ten million */
};

struct recording *recording_new(void);
void recording_free(void *recording);

/* Extends [begin, end] to include `time`. */
void recording_extend(struct recording *recording, double time);

void recording_add_delay(struct recording *recording, enum delay kind, double start, double length);
void recording_count_mode(struct recording *recording, const char *word);

/* True for a program that uses malloc but not the collector. */
static inline bool recording_has_only_pages(const struct recording *recording) {
    return recording->gauges[GAUGE_PAGES].count && !recording->gauges[GAUGE_HEAP].count &&
           !recording->cycles && !recording->pauses.count;
}

/* Sorts the curves by time and the durations by value. */
void recording_sort(struct recording *recording);
