#include "cli/report/quantity.h"

#include <math.h>
#include <stdio.h>

struct multiple {
    double size;
    const char *name;
};

static const struct multiple *find_multiple(double value, enum unit unit) {
    static const struct multiple multiples[][6] = {
        [UNIT_COUNT] = {{1, ""}},
        [UNIT_NANOSECONDS] = {{1, " ns"}, {1e3, " µs"}, {1e6, " ms"}, {1e9, " s"}, {3600e9, " h"}},
        [UNIT_BYTES] =
            {{1, " B"}, {0x1p10, " KiB"}, {0x1p20, " MiB"}, {0x1p30, " GiB"}, {0x1p40, " TiB"}},
        [UNIT_FRACTION] = {{0.01, "%"}},
        [UNIT_NINES] = {{1, ""}},
    };
    const struct multiple *multiple = multiples[unit];
    while (multiple[1].name && fabs(value) >= multiple[1].size * 0.9995)
        multiple++;
    return multiple;
}

double quantity_get_multiple(double value, enum unit unit) {
    return find_multiple(value, unit)->size;
}

struct quantity quantity_format_scaled(double value, double reference, enum unit unit) {
    const struct multiple *multiple = find_multiple(reference, unit);
    struct quantity result;
    if (unit == UNIT_NINES)
        snprintf(result.text, sizeof result.text, "p%.*g", (int)fmin(value, 12) + 2,
                 100 - 100 * pow(10, -value));
    else
        snprintf(result.text, sizeof result.text, "%.9g%s", value / multiple->size, multiple->name);
    return result;
}

struct quantity quantity_format(double value, enum unit unit) {
    if (!isfinite(value))
        return (struct quantity){"-"};
    if (unit == UNIT_NINES)
        return quantity_format_scaled(value, value, unit);
    double size = quantity_get_multiple(value, unit), scaled = fabs(value / size);
    double precision = scaled < 10 ? 100 : scaled < 100 ? 10 : 1;
    while (scaled * precision < 10 && precision < 1e6)
        precision *= 10;
    return quantity_format_scaled(round(value / size * precision) / precision * size, value, unit);
}
