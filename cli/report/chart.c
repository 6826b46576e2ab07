#include "cli/report/chart.h"

#include <math.h>

constexpr int PIXEL_COLUMNS = 1000;

const struct chart utilisation_chart = {
    .kind = "utilisation",
    .caption = "The smallest fraction of any window of each length that the program could use. "
               "Higher is better.",
    .x = {"Length of the window", UNIT_NANOSECONDS, .is_logarithmic = true},
    .y = {"Time left to the program", UNIT_FRACTION, .is_fixed = true, .high = 1},
};

static void point_clear(void *point) {
    g_free(((struct chart_point *)point)->label);
}

static void layer_free(void *pointer) {
    struct layer *layer = pointer;
    g_free(layer->name);
    g_array_unref(layer->points);
    g_free(layer);
}

struct chart *chart_new(const struct chart *prototype, const char *title, const char *subtitle) {
    struct chart *chart = g_memdup2(prototype, sizeof *prototype);
    chart->title = label_new("%s", title);
    chart->subtitle = label_new("%s", subtitle);
    chart->layers = g_ptr_array_new_with_free_func(layer_free);
    return chart;
}

void chart_free(void *pointer) {
    struct chart *chart = pointer;
    g_free(chart->id);
    g_free(chart->title);
    g_free(chart->subtitle);
    g_ptr_array_unref(chart->layers);
    g_free(chart);
}

struct layer *chart_add_layer(struct chart *chart, const char *name, enum layer_type type,
                              unsigned style) {
    struct layer *layer = g_new(struct layer, 1);
    *layer = (struct layer){label_new("%s", name), type, style,
                            .points = g_array_new(false, false, sizeof(struct chart_point))};
    g_array_set_clear_func(layer->points, point_clear);
    g_ptr_array_add(chart->layers, layer);
    return layer;
}

/* A full pixel column holds four points: the first, the two extremes in x order, and the last. */
static bool merge_into_column(const struct axis *x, GArray *points, struct chart_point point) {
    if (!x->is_fixed || x->is_logarithmic || points->len < 4)
        return false;
    struct chart_point *column = &g_array_index(points, struct chart_point, points->len - 4);
    if ((int)(axis_get_position(x, column[0].x) * PIXEL_COLUMNS) !=
        (int)(axis_get_position(x, point.x) * PIXEL_COLUMNS))
        return false;
    int low = column[1].y <= column[2].y ? 1 : 2, high = 3 - low;
    int replaced = column[3].y < column[low].y ? low : column[3].y > column[high].y ? high : 0;
    if (replaced) {
        column[1] = column[3 - replaced];
        column[2] = column[3];
    }
    column[3] = point;
    return true;
}

void chart_add_labelled_point(struct chart *chart, struct layer *layer, double x, double y,
                              const char *label) {
    struct chart_point point = {x, y, nullptr};
    if (isnan(x) || !isfinite(y))
        return;
    axis_include(&chart->x, x);
    /* A background area far below the other layers is clipped instead of extending the y axis. */
    if (layer->type != LAYER_GREY_AREA || y > chart->y.low)
        axis_include(layer->lower ? &chart->lower : &chart->y, y);
    if (merge_into_column(&chart->x, layer->points, point))
        return;
    point.label = label ? label_new("%s", label) : nullptr;
    g_array_append_val(layer->points, point);
}

void chart_add_point(struct chart *chart, struct layer *layer, double x, double y) {
    chart_add_labelled_point(chart, layer, x, y, nullptr);
}
