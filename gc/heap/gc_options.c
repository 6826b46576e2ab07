/* Linked with the lower layers, so it must reference no collector code: see base/options/options.h.
 */
#include "gc/heap/gc_options.h"

#include <dusk/settings.h>
#include <limits.h>

static const struct option_syntax percentage_syntax = {
    "a whole percentage, or off", OPTION_KEYWORDS({"off", OPTION_OFF}, {"-1", OPTION_OFF}),
    OPTION_KEYWORDS({"", 1}, {"%", 1}), 0, INT_MAX};
static const struct option_syntax collector_syntax = {
    .description = "hybrid, insertion, deletion or stw",
    .keywords = OPTION_KEYWORDS({"hybrid", COLLECTOR_HYBRID}, {"insertion", COLLECTOR_INSERTION},
                                {"deletion", COLLECTOR_DELETION}, {"stw", COLLECTOR_STW})};
static const struct option_syntax finalizers_syntax = {
    .description = "thread or queue",
    .keywords = OPTION_KEYWORDS({"thread", FINALIZERS_THREAD}, {"queue", FINALIZERS_QUEUE})};
static const struct option_syntax marker_count_syntax = {"0 to 1024, or auto",
                                                         OPTION_KEYWORDS({"auto", OPTION_OFF}),
                                                         OPTION_NO_UNIT, 0, OPTION_MAX_PROC_COUNT};
static const struct option_syntax size_syntax = {"a whole number of B, KiB, MiB, GiB or TiB",
                                                 nullptr, option_byte_units, 0, PTRDIFF_MAX};
static const struct option_syntax roots_syntax = {
    .description = "auto or explicit",
    .keywords = OPTION_KEYWORDS({"auto", ROOTS_AUTOMATIC}, {"explicit", ROOTS_EXPLICIT})};
static const struct option_syntax boolean_or_auto_syntax = {
    "0, 1 or auto", OPTION_KEYWORDS({"auto", OPTION_OFF}, OPTION_BOOLEAN_KEYWORDS), OPTION_NO_UNIT,
    0, 1};

OPTION_DEFINE(option_gc_percent, "GOGC", &percentage_syntax, .value = 100, .variable_position = 1);
OPTION_DEFINE(option_collector, "collector", &collector_syntax);
OPTION_DEFINE(option_finalizers, "finalizers", &finalizers_syntax);
OPTION_DEFINE(option_gctrace, "gctrace", &option_boolean_syntax);
OPTION_DEFINE(option_generational, "generational", &option_boolean_syntax, .value = true);
OPTION_DEFINE(option_idle_cycle, "idle_cycle", &option_duration_syntax, .value = 120 * SECOND);
OPTION_DEFINE(option_markers, "markers", &marker_count_syntax, .value = OPTION_OFF);
OPTION_DEFINE(option_min_heap, "min_heap", &size_syntax);
OPTION_DEFINE(option_roots, "roots", &roots_syntax);
OPTION_DEFINE(option_stress, "stress", &option_boolean_syntax);
OPTION_DEFINE(option_track_writes, "track_writes", &boolean_or_auto_syntax, .value = OPTION_OFF);

int dusk_set_gc_percent(int percent) {
    size_t previous =
        option_replace(&option_gc_percent, percent < 0 ? OPTION_OFF : (size_t)percent);
    return previous == OPTION_OFF ? -1 : (int)previous;
}
