#include "cli/report/timeline_chart.h"

#include <math.h>

static const struct chart timeline_chart = {
    .kind = "timeline",
    .caption = "The heap grows towards its goal, and each cycle reduces it. Each stroke below "
               "is a pause.",
    .x = {"Time into the run", UNIT_NANOSECONDS, .is_fixed = true},
    .y = {"Memory", .unit = UNIT_BYTES},
};

static const struct {
    const char *name;
    enum layer_type type;
    unsigned style;
    bool is_step; /* keeps its value until the next point */
} gauges[GAUGE_COUNT] = {
    [GAUGE_PAGES] = {"pages in use", LAYER_GREY_AREA, 0, true},
    [GAUGE_HEAP] = {"heap", LAYER_AREA, 0, false},
    [GAUGE_GOAL] = {"goal", LAYER_DASHES, 6, true},
    [GAUGE_LIVE] = {"live", LAYER_LINE, 2, true},
};

/* A goal derived from a memory limit can be far above the heap, and would compress the other
 * curves. */
static double get_max_shown_goal(const struct recording *recording) {
    double peak = 4 << 20;
    for (size_t i = 0; i < recording->gauges[GAUGE_HEAP].count; i++)
        peak = fmax(peak, recording->gauges[GAUGE_HEAP].points[i].y);
    return 20 * peak;
}

static void add_gauge(struct chart *chart, const struct recording *recording, enum gauge gauge) {
    const struct curve *curve = &recording->gauges[gauge];
    struct layer *layer =
        chart_add_layer(chart, gauges[gauge].name, gauges[gauge].type, gauges[gauge].style);
    double max_value = gauge == GAUGE_GOAL ? get_max_shown_goal(recording) : INFINITY;
    for (size_t i = 0; i < curve->count; i++) {
        struct point point = curve->points[i];
        double next_time = i + 1 < curve->count ? curve->points[i + 1].x : recording->end;
        if (point.y > max_value)
            continue;
        chart_add_point(chart, layer, point.x - recording->origin, point.y);
        if (gauges[gauge].is_step)
            chart_add_point(chart, layer, next_time - recording->origin, point.y);
    }
}

struct chart *timeline_chart_add(struct section *section, const struct recording *recording) {
    bool is_malloc_only = recording_has_only_pages(recording);
    struct chart *chart =
        section_add_chart(section, &timeline_chart,
                          is_malloc_only ? "Memory" : "Heap, goal and pauses", recording->name);
    if (is_malloc_only)
        chart->caption = "The pages that hold malloc's blocks. This process ran no collector.";
    chart->x.low = recording->begin - recording->origin;
    chart->x.high = recording->end - recording->origin;
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        add_gauge(chart, recording, gauge);
    if (!recording->pauses.count)
        return chart;
    chart->lower =
        (struct axis){.title = "Pause", .unit = UNIT_NANOSECONDS, .is_logarithmic = true};
    struct layer *layer = chart_add_layer(chart, "pause", LAYER_STEMS, 1);
    layer->lower = true;
    for (size_t i = 0; i < recording->pauses.count; i++) {
        struct point pause = recording->pauses.points[i];
        chart_add_point(chart, layer, pause.x - recording->origin, pause.y);
    }
    return chart;
}
