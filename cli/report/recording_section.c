#include "cli/report/recording_section.h"

#include <math.h>

#include "cli/formats/utilisation.h"
#include "cli/report/timeline_chart.h"

static const struct chart delay_chart = {
    .kind = "pauses",
    .caption = "A pause stops every thread. An assist, a sweep or a stall delays one thread, and "
               "only a trace records their lengths. Lower is better.",
    .x = {"Percentile", .unit = UNIT_NINES},
    .y = {"Length", UNIT_NANOSECONDS, .is_logarithmic = true},
};

/* Returns the nearest-rank percentile of the sorted `durations`. */
static double get_percentile(const GArray *durations, double percent) {
    double rank = ceil(percent / 100 * durations->len - 1e-6);
    return durations->len ? g_array_index(durations, float, (size_t)fmax(rank, 1) - 1) : NAN;
}

static double sum_durations(const GArray *durations) {
    double sum = 0;
    for (unsigned i = 0; i < durations->len; i++)
        sum += g_array_index(durations, float, i);
    return sum;
}

static double get_peak(const struct curve *gauge) {
    double maximum = NAN;
    for (size_t i = 0; i < gauge->count; i++)
        maximum = fmax(maximum, gauge->points[i].y);
    return maximum;
}

static double get_duration(const struct recording *recording) {
    return recording->end - recording->begin;
}

static void add_cycle_row(struct report_table *table, const struct recording *recording) {
    g_autoptr(GString) modes = g_string_new(nullptr);
    for (const struct mode_total *mode = recording->modes; mode < recording->modes + MAX_MODES;
         mode++)
        if (mode->cycles)
            g_string_append_printf(modes, "%s%zu %s", modes->len ? ", " : " (", mode->cycles,
                                   mode->word);
    report_table_add_row(table, recording->name);
    report_table_add_cell(table, "%zu%s%s", recording->cycles, modes->str, modes->len ? ")" : "");
    report_table_add_quantity(table, get_duration(recording), UNIT_NANOSECONDS);
    report_table_add_quantity(table, get_peak(&recording->gauges[GAUGE_HEAP]), UNIT_BYTES);
    report_table_add_quantity(table, get_peak(&recording->gauges[GAUGE_LIVE]), UNIT_BYTES);
    report_table_add_quantity(
        table, sum_durations(recording->durations[DELAY_PAUSE]) / get_duration(recording),
        UNIT_FRACTION);
    report_table_add_quantity(table, recording->assist_cpu_ns, UNIT_NANOSECONDS);
    report_table_add_quantity(table, recording->background_cpu_ns, UNIT_NANOSECONDS);
}

static void describe_cycles(struct section *section, const GPtrArray *recordings) {
    struct report_table *table = nullptr;
    for (unsigned i = 0; i < recordings->len; i++) {
        if (recording_has_only_pages(recordings->pdata[i]))
            continue;
        table =
            table
                ?: section_add_table(
                       section, "Cycles",
                       "\"Stopped\" is the share of the run in pauses. Assists and background "
                       "are the CPU time of marking beside the program.",
                       2, "process,cycles,length,peak heap,peak live,stopped,assists,background");
        add_cycle_row(table, recordings->pdata[i]);
    }
}

static void describe_pages(struct section *section, const GPtrArray *recordings) {
    struct report_table *table = nullptr;
    for (unsigned i = 0; i < recordings->len; i++) {
        const struct recording *recording = recordings->pdata[i];
        const struct curve *pages = &recording->gauges[GAUGE_PAGES];
        if (!pages->count)
            continue;
        table =
            table
                ?: section_add_table(section, "Pages in use",
                                     "The memory that holds malloc's blocks and collected objects.",
                                     1, "process,length,peak,at the end");
        report_table_add_row(table, recording->name);
        report_table_add_quantity(table, get_duration(recording), UNIT_NANOSECONDS);
        report_table_add_quantity(table, get_peak(pages), UNIT_BYTES);
        report_table_add_quantity(table, pages->points[pages->count - 1].y, UNIT_BYTES);
    }
}

static void add_delay_row(struct report_table *table, const struct recording *recording,
                          enum delay kind) {
    static const double percents[] = {50, 90, 99, 99.9, 99.99, 100};
    const GArray *durations = recording->durations[kind];
    report_table_add_row(table, recording->name);
    report_table_add_cell(table, "%ss", delay_names[kind]);
    report_table_add_cell(table, "%u", durations->len);
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++)
        report_table_add_quantity(table, get_percentile(durations, percents[i]), UNIT_NANOSECONDS);
    report_table_add_quantity(table, sum_durations(durations), UNIT_NANOSECONDS);
}

static void plot_delays(struct chart *chart, const struct recording *recording, enum delay kind,
                        unsigned style) {
    const GArray *durations = recording->durations[kind];
    g_autofree char *name = g_strdup_printf("%s: %ss", recording->name, delay_names[kind]);
    struct layer *layer = chart_add_layer(chart, name, LAYER_CURVE, style);
    for (unsigned step = 0; step < 20 * log10(durations->len) + 2; step++) {
        double nines = step / 20.0;
        chart_add_point(chart, layer, nines,
                        get_percentile(durations, 100 - 100 * pow(10, -nines)));
    }
    chart_add_point(chart, layer, INFINITY, get_percentile(durations, 100));
}

static void plot_utilisation(struct chart *chart, const struct recording *recording,
                             const struct curve *others, unsigned style) {
    g_autofree char *name =
        g_strdup_printf("%s: %s", recording->name, others->count ? "all delays" : "pauses");
    struct curve curve =
        utilisation_compute_curve(&recording->pauses, others, get_duration(recording));
    struct layer *layer = chart_add_layer(chart, name, LAYER_CURVE, style);
    for (size_t i = 0; i < curve.count; i++)
        chart_add_point(chart, layer, curve.points[i].x, curve.points[i].y);
    free(curve.points);
}

static void describe_delays(struct section *section, const GPtrArray *with_pauses) {
    struct report_table *table =
        section_add_table(section, "Pauses and other delays", "", 2,
                          "process,kind,count,p50,p90,p99,p99.9,p99.99,max,total");
    struct chart *duration_chart =
        section_add_chart(section, &delay_chart, "Pauses by percentile",
                          "The share of delays that were no longer than this");
    struct chart *utilisation = section_add_chart(
        section, &utilisation_chart, "Minimum mutator utilisation",
        "\"All delays\" adds the assists, sweeps and stalls of the most delayed thread. A log has "
        "only pauses");
    unsigned next_style = with_pauses->len;
    for (unsigned i = 0; i < with_pauses->len; i++) {
        const struct recording *recording = with_pauses->pdata[i];
        plot_utilisation(utilisation, recording, &(struct curve){0}, i);
        if (recording->thread_delays.count)
            plot_utilisation(utilisation, recording, &recording->thread_delays, next_style);
        for (enum delay kind = 0; kind < DELAY_COUNT; kind++) {
            if (recording->durations[kind]->len) {
                add_delay_row(table, recording, kind);
                plot_delays(duration_chart, recording, kind,
                            kind == DELAY_PAUSE ? i : next_style++);
            }
        }
    }
}

constexpr int RATIO_COUNT = 6;

static void compute_ratio_metrics(const struct recording *recording, double values[RATIO_COUNT]) {
    const GArray *pauses = recording->durations[DELAY_PAUSE];
    values[0] = get_percentile(pauses, 50);
    values[1] = get_percentile(pauses, 99);
    values[2] = get_percentile(pauses, 100);
    values[3] = sum_durations(pauses) / get_duration(recording);
    values[4] = (recording->assist_cpu_ns + recording->background_cpu_ns) / get_duration(recording);
    values[5] = get_peak(&recording->gauges[GAUGE_HEAP]);
}

static void describe_ratios(struct section *section, const GPtrArray *with_pauses) {
    const struct recording *first = with_pauses->pdata[0];
    g_autofree char *caption = g_strdup_printf("Each metric divided by that of %s, which is the "
                                               "better where a ratio is above 1. Time stopped "
                                               "and marking are for each second of the run.",
                                               first->name);
    struct report_table *table =
        section_add_table(section, "Ratios", caption, 1,
                          "process,p50 pause,p99 pause,max pause,stopped,marking,peak heap");
    double reference[RATIO_COUNT], values[RATIO_COUNT];
    compute_ratio_metrics(first, reference);
    for (unsigned i = 1; i < with_pauses->len; i++) {
        const struct recording *recording = with_pauses->pdata[i];
        compute_ratio_metrics(recording, values);
        report_table_add_row(table, recording->name);
        for (unsigned index = 0; index < RATIO_COUNT; index++)
            report_table_add_quantity(table, values[index] / reference[index], UNIT_COUNT);
    }
}

void recording_section_add(GPtrArray *document, const GPtrArray *recordings,
                           const GPtrArray *warnings) {
    struct section *section = document_add_section(document, "Logs and traces");
    section->tables_first = true;
    for (unsigned i = 0; i < warnings->len; i++)
        section_add_note(section, "%s", (char *)warnings->pdata[i]);
    g_autoptr(GPtrArray) with_pauses = g_ptr_array_new();
    for (unsigned i = 0; i < recordings->len; i++) {
        struct recording *recording = recordings->pdata[i];
        recording_sort(recording);
        if (recording->pauses.count)
            g_ptr_array_add(with_pauses, recording);
    }
    describe_cycles(section, recordings);
    describe_pages(section, recordings);
    if (with_pauses->len > 0)
        describe_delays(section, with_pauses);
    if (with_pauses->len > 1)
        describe_ratios(section, with_pauses);
    for (unsigned i = 0; i < recordings->len; i++)
        timeline_chart_add(section, recordings->pdata[i]);
}
