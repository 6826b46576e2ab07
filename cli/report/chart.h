/* The data model of a chart. svg.c renders it. */
#pragma once

#include "cli/report/axis.h"
#include "cli/report/label.h"

enum layer_type {
    LAYER_CURVE,  /* a line with a few markers that identify it */
    LAYER_POINTS, /* a line, with a marker and a label at each point */
    LAYER_AREA,
    LAYER_LINE,
    LAYER_DASHES,
    LAYER_STEMS,
    LAYER_GREY_AREA,
    LAYER_GREY_LINE,
};

struct chart_point {
    double x, y;
    char *label; /* or nullptr */
};

struct layer {
    char *name;
    enum layer_type type;
    unsigned style; /* selects the colour, marker and dash pattern */
    bool lower;     /* drawn in the lower panel */
    GArray *points;
};

struct chart {
    const char *kind; /* as --plot names it */
    char *id;         /* `kind`, with a numeric suffix after the first chart of that kind */
    char *title, *subtitle;
    const char *caption;
    bool is_collapsed; /* initially collapsed in HTML */
    struct axis x, y;
    struct axis lower; /* of a second panel on the same x axis, if it has a title */
    GPtrArray *layers;
};

/* Copies the kind, caption and axes from `prototype`. */
struct chart *chart_new(const struct chart *prototype, const char *title, const char *subtitle);
void chart_free(void *chart);

struct layer *chart_add_layer(struct chart *chart, const char *name, enum layer_type type,
                              unsigned style);

/* Ignores a point whose x is NAN or whose y is not finite. If the x axis is fixed and linear,
 * points must be added in ascending x, and only the extremes of each pixel column are kept. */
void chart_add_point(struct chart *chart, struct layer *layer, double x, double y);
void chart_add_labelled_point(struct chart *chart, struct layer *layer, double x, double y,
                              const char *label);

/* The prototype shared by results and recordings. */
extern const struct chart utilisation_chart;
