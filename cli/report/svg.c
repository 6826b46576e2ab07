#include "cli/report/svg.h"

#include <math.h>

#include "cli/report/markup.h"

#define TEXT_COLOUR "#1f2328"
#define MUTED_TEXT_COLOUR "#59636e"

constexpr int WIDTH = 880;
constexpr int MARGIN = 20;
constexpr int LEFT = 100;
constexpr int RIGHT = WIDTH - 36;
constexpr int LEGEND_TOP = 78;
constexpr int LEGEND_ROW = 22;
constexpr int KEY_WIDTH = 30;
constexpr int CHARACTER_WIDTH = 7;
constexpr int PANEL_HEIGHT = 300;
constexpr int LOWER_HEIGHT = 120;
constexpr int PANEL_GAP = 28;

struct position {
    double x, y;
};

struct panel {
    struct axis *x, *y;
    double top, height;
};

struct drawing {
    GString *out;
    GArray *label_positions; /* the positions of the labels drawn so far */
};

/* The Okabe-Ito palette without yellow, which is distinguishable under the common kinds of
 * colour blindness. Markers and dash patterns encode the same information without colour. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};
static const char *const dashes[] = {"none", "8 4", "2 4", "10 3 2 3"};
static const char *const markers[] = {
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.7 8.5h-9.4z",
    "m0-5l5 5-5 5-5-5z",
    "m0 5l4.7-8.5h-9.4z",
    "m-1.7-5h3.4v3.3h3.3v3.4h-3.3v3.3h-3.4v-3.3h-3.3v-3.4h3.3z",
    "m-4.5-4.5h9l-9 9h9z",
};

static struct position get_position(const struct panel *panel, double x, double y) {
    return (struct position){LEFT + axis_get_position(panel->x, x) * (RIGHT - LEFT),
                             panel->top + (1 - axis_get_position(panel->y, y)) * panel->height};
}

static void draw_ticks(GString *out, const struct panel *panel, const struct ticks *x_ticks) {
    struct ticks y_ticks = axis_compute_ticks(panel->y, (unsigned)panel->height / 50 + 1);
    for (const struct tick *tick = y_ticks.items; tick < y_ticks.items + y_ticks.count; tick++) {
        double y = get_position(panel, 0, tick->value).y;
        markup_append(out,
                      "<path d='M%d %.1fH%d' stroke='#e4e7eb'/>"
                      "<text class='y' x='%d' y='%.1f' text-anchor='end'>%s</text>\n",
                      LEFT, y, RIGHT, LEFT - 8, y + 4, tick->label.text);
    }
    for (const struct tick *tick = x_ticks->items; tick < x_ticks->items + x_ticks->count; tick++)
        markup_append(out, "<path d='M%.1f %.0fv%.0f' stroke='#e4e7eb'/>\n",
                      get_position(panel, tick->value, 0).x, panel->top, panel->height + 5);
    markup_append(
        out,
        "<path d='M%d %.0fv%.0fH%d' fill='none' stroke='#8c959f'/>"
        "<text transform='translate(%d %.0f)rotate(-90)' text-anchor='middle'>%s</text>\n",
        LEFT, panel->top, panel->height, RIGHT, MARGIN + 8, panel->top + panel->height / 2,
        panel->y->title);
}

static void draw_x_labels(GString *out, const struct panel *panel, const struct ticks *ticks) {
    double bottom = panel->top + panel->height;
    for (const struct tick *tick = ticks->items; tick < ticks->items + ticks->count; tick++)
        markup_append(out, "<text class='x' x='%.1f' y='%.0f' text-anchor='middle'>%s</text>\n",
                      get_position(panel, tick->value, 0).x, bottom + 20, tick->label.text);
    markup_append(out, "<text x='%d' y='%.0f' text-anchor='middle'>%s</text>\n", (LEFT + RIGHT) / 2,
                  bottom + 42, panel->x->title);
}

static bool has_markers(const struct layer *layer) {
    return layer->type == LAYER_CURVE || layer->type == LAYER_POINTS;
}

static bool is_filled(const struct layer *layer) {
    return layer->type == LAYER_AREA || layer->type == LAYER_GREY_AREA;
}

static void draw_marker(GString *out, const struct layer *layer, struct position position,
                        const char *tooltip) {
    /* When the palette wraps around, each colour gets a different marker. */
    size_t shape = layer->style + layer->style / G_N_ELEMENTS(colours) * 3;
    markup_append(out,
                  "<path d='M%.1f %.1f%s' stroke='#fff' stroke-width='.7'><title>%s</title></path>",
                  position.x, position.y, markers[shape % G_N_ELEMENTS(markers)], tooltip);
}

static void draw_stroke(GString *out, const struct layer *layer, const char *path) {
    const char *dash = dashes[layer->type == LAYER_DASHES
                                  ? 1
                                  : layer->style / G_N_ELEMENTS(colours) % G_N_ELEMENTS(dashes)];
    markup_append(out, "<path d='%s' fill='none' stroke-width='%g' stroke-dasharray='%s'/>\n", path,
                  has_markers(layer) ? 2
                  : is_filled(layer) ? 1
                                     : 1.5,
                  dash);
}

static void draw_fill(GString *out, const char *path, double bottom, double left) {
    markup_append(out, "<path d='%sV%.1fH%.1fz' stroke='none' fill-opacity='.16'/>\n", path, bottom,
                  left);
}

/* Omits a label that would overlap another; the marker's tooltip still shows it. */
static void draw_label(struct drawing *drawing, struct position position, const char *label) {
    for (unsigned i = 0; i < drawing->label_positions->len; i++) {
        struct position other = g_array_index(drawing->label_positions, struct position, i);
        if (fabs(other.x - position.x) < 30 && fabs(other.y - position.y) < 16)
            return;
    }
    g_array_append_val(drawing->label_positions, position);
    markup_append(drawing->out,
                  "<text x='%.1f' y='%.1f' font-size='11' fill='" TEXT_COLOUR
                  "' stroke='#fff' stroke-width='3' "
                  "paint-order='stroke'>%s</text>",
                  position.x + 5, position.y - 6, label);
}

static void draw_markers(struct drawing *drawing, const struct panel *panel,
                         const struct layer *layer) {
    double next = 0;
    for (unsigned i = 0; i < layer->points->len; i++) {
        const struct chart_point *point = &g_array_index(layer->points, struct chart_point, i);
        struct position position = get_position(panel, point->x, point->y);
        if (layer->type == LAYER_CURVE && position.x < next && i + 1 < layer->points->len)
            continue;
        next = position.x + 50;
        struct quantity x = quantity_format(point->x, panel->x->unit);
        g_autofree char *tooltip = g_strdup_printf(
            "%s%s%s: %s, %s", layer->name, point->label ? " at " : "", point->label ?: "",
            isinf(point->x) ? "max" : x.text, quantity_format(point->y, panel->y->unit).text);
        draw_marker(drawing->out, layer, position, tooltip);
        if (point->label)
            draw_label(drawing, position, point->label);
    }
}

static void draw_data(struct drawing *drawing, const struct panel *panel,
                      const struct layer *layer) {
    g_autoptr(GString) path = g_string_new(nullptr);
    double bottom = panel->top + panel->height, left = LEFT;
    for (unsigned i = 0; i < layer->points->len; i++) {
        const struct chart_point *point = &g_array_index(layer->points, struct chart_point, i);
        struct position position = get_position(panel, point->x, point->y);
        g_string_append_printf(path, "%c%.1f %.1f", i && layer->type != LAYER_STEMS ? 'L' : 'M',
                               position.x, position.y);
        if (layer->type == LAYER_STEMS)
            g_string_append_printf(path, "V%.0f", bottom + 1);
        left = i ? left : position.x;
    }
    if (is_filled(layer))
        draw_fill(drawing->out, path->str, bottom, left);
    draw_stroke(drawing->out, layer, path->str);
    if (has_markers(layer))
        draw_markers(drawing, panel, layer);
}

static void draw_key(GString *out, const struct layer *layer, struct position key) {
    g_autofree char *name = label_shorten(layer->name, 50);
    g_autofree char *path =
        layer->type == LAYER_STEMS
            ? g_strdup_printf("M%.0f %.0fv-8m7 8v-12m7 12v-6", key.x + 8, key.y + 6)
            : g_strdup_printf("M%.0f %.0fh%d", key.x, key.y - 5 * is_filled(layer), KEY_WIDTH);
    if (is_filled(layer))
        draw_fill(out, path, key.y + 6, key.x);
    draw_stroke(out, layer, path);
    if (has_markers(layer))
        draw_marker(out, layer, (struct position){key.x + KEY_WIDTH / 2.0, key.y}, layer->name);
    markup_append(
        out, "<text class='key' x='%.0f' y='%.0f' fill='" TEXT_COLOUR "' stroke='none'>%s</text>",
        key.x + KEY_WIDTH + 6, key.y + 4, name);
}

/* Stores each layer's legend position in `keys`, and returns the y coordinate of the legend's
 * bottom. */
static double lay_out_legend(const struct chart *chart, struct position *keys) {
    unsigned max_name_width = 0, count = 0;
    for (unsigned i = 0; i < chart->layers->len; i++)
        max_name_width =
            MAX(max_name_width, label_get_width(((struct layer *)chart->layers->pdata[i])->name));
    unsigned width = KEY_WIDTH + 26 + CHARACTER_WIDTH * MIN(max_name_width, 50);
    unsigned columns = (WIDTH - MARGIN) / width, row = 0;
    for (unsigned i = 0; i < chart->layers->len; i++) {
        if (((struct layer *)chart->layers->pdata[i])->points->len == 0)
            continue;
        row = count / columns;
        keys[i] =
            (struct position){MARGIN + count++ % columns * width, LEGEND_TOP + row * LEGEND_ROW};
    }
    return LEGEND_TOP + (row + 1) * LEGEND_ROW;
}

static void draw_layer(struct drawing *drawing, const struct panel *panel,
                       const struct layer *layer, struct position key) {
    const char *colour =
        layer->type >= LAYER_GREY_AREA ? "#8c959f" : colours[layer->style % G_N_ELEMENTS(colours)];
    markup_append(drawing->out, "<g class='layer' fill='%s' stroke='%s'><title>%s</title>\n",
                  colour, colour, layer->name);
    draw_data(drawing, panel, layer);
    draw_key(drawing->out, layer, key);
    markup_append(drawing->out, "</g>\n");
}

void svg_draw(GString *out, struct chart *chart) {
    struct position *keys = g_new0(struct position, chart->layers->len);
    struct panel upper = {&chart->x, &chart->y, lay_out_legend(chart, keys) + 6, PANEL_HEIGHT};
    struct panel lower = {&chart->x, &chart->lower, upper.top + PANEL_HEIGHT + PANEL_GAP,
                          LOWER_HEIGHT};
    const struct panel *last = chart->lower.title ? &lower : &upper;
    double height = last->top + last->height + 56;
    g_autofree char *subtitle = label_shorten(chart->subtitle, 120);
    markup_append(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %.0f' width='%d' "
        "height='%.0f' role='img' aria-label='%s: %s' font-size='13' fill='" MUTED_TEXT_COLOUR "' "
        "font-family='system-ui,Helvetica,Arial,sans-serif' stroke-linejoin='round'>\n"
        "<rect width='100%%' height='100%%' rx='8' fill='#fff'/>\n"
        "<text x='%d' y='31' font-size='17' font-weight='600' fill='" TEXT_COLOUR "'>%s</text>\n"
        "<text x='%d' y='52'>%s</text>\n",
        WIDTH, height, WIDTH, height, chart->title, chart->subtitle, MARGIN, chart->title, MARGIN,
        subtitle);
    struct ticks x_ticks = axis_compute_ticks(&chart->x, 9);
    draw_ticks(out, &upper, &x_ticks);
    if (last == &lower)
        draw_ticks(out, &lower, &x_ticks);
    draw_x_labels(out, last, &x_ticks);

    struct drawing drawing = {out, g_array_new(false, false, sizeof(struct position))};
    /* Areas are drawn before lines, and the first layer is drawn last. */
    for (int filled = true; filled >= false; filled--) {
        for (unsigned i = chart->layers->len; i-- > 0;) {
            const struct layer *layer = chart->layers->pdata[i];
            if (layer->points->len && is_filled(layer) == filled)
                draw_layer(&drawing, layer->lower ? &lower : &upper, layer, keys[i]);
        }
    }
    g_array_unref(drawing.label_positions);
    g_free(keys);
    markup_append(out, "</svg>\n");
}
