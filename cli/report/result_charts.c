#include "cli/report/result_charts.h"

#include <math.h>

#include "cli/formats/series.h"
#include "cli/report/timeline_chart.h"

static const struct chart latency_chart = {
    .kind = "latency",
    .caption = "Latency counts from when a request was due. The noise floor is what the machine "
               "gave requests that do no work. Lower is better.",
    .x = {"Percentile of requests", .unit = UNIT_NINES},
    .y = {"Latency", UNIT_NANOSECONDS, .is_logarithmic = true},
};

static const struct chart gogc_chart = {
    .kind = "gogc",
    .caption = "Each point is labelled with its GOGC. Down and to the left is better.",
    .x = {"Peak resident memory", .unit = UNIT_BYTES},
    .y = {"Time", .unit = UNIT_NANOSECONDS},
};

struct suite {
    struct section *section;
    GPtrArray *implementations; /* an implementation's index here is its style in every chart */
};

static struct layer *add_implementation_layer(struct suite *suite, struct chart *chart,
                                              const struct series *series, enum layer_type type) {
    if (series_is_noise(series))
        return chart_add_layer(chart, "noise floor",
                               chart->y.unit == UNIT_FRACTION ? LAYER_GREY_LINE : LAYER_GREY_AREA,
                               0);
    unsigned style = suite->implementations->len;
    if (!g_ptr_array_find_with_equal_func(suite->implementations, series->implementation,
                                          g_str_equal, &style))
        g_ptr_array_add(suite->implementations, series->implementation);
    return chart_add_layer(chart, series->implementation, type, style);
}

static char *format_subtitle(const struct series *series, const char *gogc) {
    return g_strconcat(series->workload, *series->conditions ? ": " : "", series->conditions,
                       *gogc ? ", GOGC=" : "", gogc, nullptr);
}

static void add_curves(struct suite *suite, const struct series *first, const struct series *end,
                       enum curve_kind kind) {
    bool is_latency = kind == CURVE_LATENCY;
    g_autofree char *subtitle = format_subtitle(first, first->gogc);
    struct chart *chart = nullptr;
    for (const struct series *series = first; series < end; series++) {
        const struct curve *curve = &series->curves[kind];
        if (!curve->count)
            continue;
        if (!chart)
            chart = section_add_chart(
                suite->section, is_latency ? &latency_chart : &utilisation_chart,
                is_latency ? "Latency by percentile" : "Minimum mutator utilisation", subtitle);
        struct layer *layer = add_implementation_layer(suite, chart, series, LAYER_CURVE);
        for (const struct point *point = curve->points; point < curve->points + curve->count;
             point++)
            chart_add_point(chart, layer, is_latency ? -log10(1 - point->x / 100) : point->x,
                            point->y);
    }
}

static double parse_gogc_label(const void *point) {
    const char *label = ((const struct chart_point *)point)->label;
    return g_ascii_isdigit(*label) ? g_ascii_strtod(label, nullptr) : INFINITY;
}

static int compare_gogc(const void *a, const void *b) {
    return (parse_gogc_label(a) > parse_gogc_label(b)) -
           (parse_gogc_label(a) < parse_gogc_label(b));
}

/* In a scheduled suite every run has the same duration, so the y axis is the collector's CPU
 * time. */
static void add_gogc_chart(struct suite *suite, const struct series *first,
                           const struct series *end) {
    bool is_scheduled = first->shown[METRIC_GC_CPU];
    g_autofree char *subtitle = format_subtitle(first, "");
    struct chart *chart =
        section_add_chart(suite->section, &gogc_chart, "Time against memory across GOGC", subtitle);
    chart->y.title = is_scheduled ? "CPU time of the collector" : chart->y.title;
    g_autoptr(GHashTable) layers = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct series *series = first; series < end; series++) {
        if (series_is_noise(series) || !g_str_equal(series->workload, first->workload))
            continue;
        struct layer *layer = g_hash_table_lookup(layers, series->implementation)
                                  ?: add_implementation_layer(suite, chart, series, LAYER_POINTS);
        g_hash_table_insert(layers, series->implementation, layer);
        chart_add_labelled_point(
            chart, layer, series_get_summary(series, METRIC_RSS),
            series_get_summary(series, is_scheduled ? METRIC_GC_CPU : METRIC_TIME), series->gogc);
    }
    for (unsigned i = 0; i < chart->layers->len; i++)
        g_array_sort(((struct layer *)chart->layers->pdata[i])->points, compare_gogc);
}

static bool is_first_of_gogc_range(const struct series *row, const struct series *first,
                                   const struct series *end) {
    bool has_other_gogc = false;
    for (const struct series *series = first; series < end; series++) {
        if (g_str_equal(series->workload, row->workload)) {
            if (series < row)
                return false;
            has_other_gogc |= !g_str_equal(series->gogc, row->gogc);
        }
    }
    return has_other_gogc;
}

static struct chart *add_timeline(struct section *section, const struct series *series) {
    g_autofree char *subtitle = format_subtitle(series, series->gogc);
    g_autofree char *name = g_strconcat(series->implementation, " on ", subtitle, nullptr);
    struct recording run = {
        .name = name,
        .gauges = {[GAUGE_HEAP] = series->curves[CURVE_HEAP],
                   [GAUGE_GOAL] = series->curves[CURVE_GOAL]},
        .pauses = series->curves[CURVE_PAUSES],
    };
    for (enum curve_kind kind = CURVE_HEAP; kind <= CURVE_PAUSES; kind++)
        for (size_t i = 0; i < series->curves[kind].count; i++)
            recording_extend(&run, series->curves[kind].points[i].x);
    return timeline_chart_add(section, &run);
}

void result_charts_add(struct section *section, const struct series *first,
                       const struct series *end) {
    g_autoptr(GPtrArray) implementations = g_ptr_array_new();
    struct suite suite = {section, implementations};
    for (const struct series *row = first; row < end; row = row_find_end(row, end)) {
        add_curves(&suite, row, row_find_end(row, end), CURVE_LATENCY);
        add_curves(&suite, row, row_find_end(row, end), CURVE_UTILISATION);
    }
    for (const struct series *row = first; row < end; row = row_find_end(row, end))
        if (is_first_of_gogc_range(row, first, end))
            add_gogc_chart(&suite, row, end);
    unsigned timeline_count = 0;
    for (const struct series *series = first; series < end; series++)
        if (series->curves[CURVE_HEAP].count || series->curves[CURVE_PAUSES].count)
            add_timeline(section, series)->is_collapsed = timeline_count++ > 0;
}
