/* Renders a chart as SVG. */
#pragma once

#include "cli/report/chart.h"

/* Appends an svg element, valid as a file or inside HTML. Finalises the chart's axes. */
void svg_draw(GString *out, struct chart *chart);
