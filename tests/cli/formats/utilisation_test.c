#include <criterion/criterion.h>
#include <math.h>

#include "cli/formats/utilisation.h"
#include "support/rng.h"

constexpr int TICK_COUNT = 2000;
constexpr int TICK_NS = 1000;

static struct curve generate_delays(struct rng *rng, bool is_delayed[TICK_COUNT]) {
    struct curve delays = {0};
    for (size_t start = 0; (start += rng_next_below(rng, 150)) < TICK_COUNT - 40;) {
        size_t length = rng_next_below(rng, 40);
        curve_add(&delays, (double)start * TICK_NS, (double)length * TICK_NS);
        memset(is_delayed + start, true, length);
    }
    return delays;
}

static double compute_min_utilisation(const bool is_delayed[TICK_COUNT], size_t window) {
    size_t max_count = 0, count = 0;
    for (size_t tick = 0; tick < TICK_COUNT; tick++) {
        count += is_delayed[tick] - (tick >= window && is_delayed[tick - window]);
        max_count = count > max_count ? count : max_count;
    }
    return 1 - (double)max_count / (double)window;
}

Test(utilisation, matches_a_brute_force_search) {
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct rng rng = {seed};
        bool is_delayed[TICK_COUNT] = {0};
        struct curve pauses = generate_delays(&rng, is_delayed),
                     others = generate_delays(&rng, is_delayed);
        struct curve curve = utilisation_compute_curve(&pauses, &others, TICK_COUNT * TICK_NS);
        cr_assert_eq(curve.points[curve.count - 1].x, TICK_COUNT * TICK_NS);
        for (const struct point *point = curve.points; point < curve.points + curve.count; point++)
            cr_assert(fabs(point->y -
                           compute_min_utilisation(is_delayed, (size_t)point->x / TICK_NS)) < 1e-9,
                      "seed %d, window %g", (int)seed, point->x);
        free(curve.points);
        free(pauses.points);
        free(others.points);
    }
}
