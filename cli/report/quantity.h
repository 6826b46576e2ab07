/* Formats numbers with units. */
#pragma once

enum unit {
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_FRACTION, /* 0 to 1 */
    UNIT_NINES,    /* of a percentile: 1 is p90, and 2 is p99 */
};

struct quantity {
    char text[32];
};

/* Formats two or three significant digits, scaled to the most readable multiple of `unit`. NAN
 * gives "-". */
struct quantity quantity_format(double value, enum unit unit);

/* Formats in the multiple that quantity_format would use for `reference`, with the digits that a
 * tick label needs. */
struct quantity quantity_format_scaled(double value, double reference, enum unit unit);

/* Returns the multiple that quantity_format uses for `value`: 1024 for 5000 bytes. */
double quantity_get_multiple(double value, enum unit unit);
