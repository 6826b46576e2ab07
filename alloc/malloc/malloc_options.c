#include "alloc/malloc/malloc_options.h"

static const struct option_syntax sample_size_syntax = {"1B to 1GiB", nullptr, option_byte_units, 1,
                                                        GIB};
static const struct option_syntax exit_status_syntax = {"0 to 255", nullptr, OPTION_NO_UNIT, 0,
                                                        255};
static const struct option_syntax report_format_syntax = {
    "text, json or off",
    OPTION_KEYWORDS({"text", REPORT_TEXT}, {"json", REPORT_JSON}, {"off", REPORT_NONE},
                    {"on", REPORT_TEXT}),
    OPTION_NO_UNIT, REPORT_NONE, REPORT_TEXT};

OPTION_DEFINE(option_checks, "checks", &option_boolean_syntax);
OPTION_DEFINE(option_heap_profile, "heap_profile", &option_path_syntax);
OPTION_DEFINE(option_heap_sample, "heap_sample", &sample_size_syntax, .value = 512 * KIB);
OPTION_DEFINE(option_leaks, "leaks", &option_boolean_syntax);
OPTION_DEFINE(option_leak_status, "leak_status", &exit_status_syntax);
OPTION_DEFINE(option_stats, "stats", &report_format_syntax);
OPTION_DEFINE(option_stats_file, "stats_file", &option_path_syntax);
OPTION_DEFINE(option_stats_interval, "stats_interval", &option_duration_syntax,
              .value = OPTION_OFF);
