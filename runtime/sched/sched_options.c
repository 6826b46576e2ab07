/* Linked with the lower layers, so it must reference no scheduler code: see base/options/options.h.
 */
#include "runtime/sched/sched_options.h"

static const struct option_syntax thread_count_syntax = {"1 to 1000000", nullptr, OPTION_NO_UNIT, 1,
                                                         1000000};
static const struct option_syntax stack_size_syntax = {"16KiB to 1GiB", nullptr, option_byte_units,
                                                       16 * KIB, GIB};

OPTION_DEFINE(option_max_threads, "max_threads", &thread_count_syntax, .value = 10000);
OPTION_DEFINE(option_stack_size, "stack_size", &stack_size_syntax, .value = 256 * KIB);
OPTION_DEFINE(option_sysmon, "sysmon", &option_boolean_syntax, .value = true);
OPTION_DEFINE(option_trace_goroutines, "trace_goroutines", &option_boolean_syntax, .value = true);
