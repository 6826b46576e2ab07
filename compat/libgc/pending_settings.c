#include "compat/libgc/pending_settings.h"

#include <dusk/settings.h>
#include <stdio.h>

#include "base/options/options.h"

static constexpr size_t PERCENT_TIMES_DIVISOR = 200;

/* Atomic. */
static AO_t values[SETTING_COUNT] = {[SETTING_DIVISOR] = DEFAULT_DIVISOR};
static AO_t changed_mask; /* a bit for each pending setting */

size_t pending_settings_get(enum setting setting) {
    return AO_load(&values[setting]);
}

void pending_settings_set(enum setting setting, size_t value) {
    AO_store(&values[setting], value);
    AO_or_full(&changed_mask, 1U << setting);
}

static void set_option(const char *option_name, size_t value) {
    char text[24];
    snprintf(text, sizeof text, "%zu", min_size(value, PTRDIFF_MAX));
    dusk_set_option(option_name, value == OPTION_OFF ? "off" : text);
}

void pending_settings_apply(void) {
    size_t mask = UNLIKELY(AO_load(&changed_mask)) ? AO_swap_full(&changed_mask, 0) : 0;
    if (mask & 1U << SETTING_INITIAL_HEAP)
        set_option("min_heap", AO_load(&values[SETTING_INITIAL_HEAP]));
    if (mask & 1U << SETTING_MAXIMUM_HEAP)
        set_option("heap_limit", AO_load(&values[SETTING_MAXIMUM_HEAP]) ?: OPTION_OFF);
    if (mask & 1U << SETTING_DIVISOR)
        set_option("GOGC", max_size(PERCENT_TIMES_DIVISOR / AO_load(&values[SETTING_DIVISOR]), 1));
    if (mask & 1U << SETTING_MARKERS)
        set_option("markers", AO_load(&values[SETTING_MARKERS]) - 1);
}
