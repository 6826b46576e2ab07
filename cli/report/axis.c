#include "cli/report/axis.h"

#include <math.h>

void axis_include(struct axis *axis, double value) {
    if (axis->is_fixed || !isfinite(value))
        return;
    axis->high = fmax(axis->high, value);
    if (axis->is_logarithmic && value > 0 && (value < axis->low || axis->low == 0))
        axis->low = value;
}

static void add_tick(struct ticks *ticks, double value, struct quantity label) {
    if (ticks->count < MAX_TICKS)
        ticks->items[ticks->count++] = (struct tick){value, label};
}

static void add_percentile_ticks(struct axis *axis, struct ticks *ticks) {
    int nines = (int)fmin(fmax(ceil(axis->high - 1e-6), 1), 9);
    add_tick(ticks, log10(2), quantity_format(log10(2), UNIT_NINES));
    for (int nine = 1; nine <= nines; nine++)
        add_tick(ticks, nine, quantity_format(nine, UNIT_NINES));
    axis->high = nines * 1.15;
    add_tick(ticks, axis->high, (struct quantity){"max"});
}

static void add_logarithmic_ticks(struct axis *axis, struct ticks *ticks, unsigned target_count) {
    int first = (int)floor(log10(fmax(axis->low, 1)) + 1e-9);
    int last = (int)fmax(ceil(log10(fmax(axis->high, 1)) - 1e-9), first + 1);
    axis->low = pow(10, first);
    axis->high = pow(10, last);
    for (int power = first; power <= last; power += 1 + (last - first) / (int)(target_count + 4))
        add_tick(ticks, pow(10, power), quantity_format(pow(10, power), axis->unit));
}

static void add_linear_ticks(struct axis *axis, struct ticks *ticks, unsigned target_count) {
    if (!(axis->high - axis->low > 1e-3))
        axis->high = axis->low + 1;
    double reference = axis->high, size = quantity_get_multiple(reference, axis->unit);
    double min_step = (axis->high - axis->low) / size / target_count;
    double power = pow(10, floor(log10(min_step))), digit = min_step / power;
    double step = size * power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
    if (!axis->is_fixed)
        axis->high = ceil(axis->high / step - 1e-9) * step;
    for (unsigned i = 0; i < MAX_TICKS; i++) {
        double value = (ceil(axis->low / step) + i) * step;
        if (value <= axis->high + step * 1e-6)
            add_tick(ticks, value, quantity_format_scaled(value, reference, axis->unit));
    }
}

struct ticks axis_compute_ticks(struct axis *axis, unsigned target_count) {
    struct ticks ticks = {0};
    if (axis->unit == UNIT_NINES)
        add_percentile_ticks(axis, &ticks);
    else if (axis->is_logarithmic)
        add_logarithmic_ticks(axis, &ticks, target_count);
    else
        add_linear_ticks(axis, &ticks, target_count);
    return ticks;
}

double axis_get_position(const struct axis *axis, double value) {
    double position = axis->is_logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                           : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(position, 0), 1);
}
