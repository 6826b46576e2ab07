#include "cli/formats/curve.h"

#include <stdlib.h>

#include "cli/allocation.h"

const char *const curve_names[CURVE_COUNT] = {"latency", "utilisation", "heap", "goal", "pauses"};

void curve_add(struct curve *curve, double x, double y) {
    *APPEND(curve->points, curve->count) = (struct point){x, y};
}

static int compare_points(const void *a, const void *b) {
    const struct point *p = a, *q = b;
    return p->x != q->x ? (p->x > q->x) - (p->x < q->x) : (p->y < q->y) - (p->y > q->y);
}

void curve_sort(struct curve *curve) {
    if (curve->count)
        qsort(curve->points, curve->count, sizeof *curve->points, compare_points);
}

void curves_free(struct curve curves[CURVE_COUNT]) {
    for (enum curve_kind kind = 0; kind < CURVE_COUNT; kind++) {
        free(curves[kind].points);
        curves[kind] = (struct curve){0};
    }
}
