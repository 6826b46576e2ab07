/* The scheduler's settings. docs/settings.md describes them. */
#pragma once

#include "base/options/options.h"

OPTION_DECLARE(option_max_threads);
OPTION_DECLARE(option_stack_size);
OPTION_DECLARE(option_sysmon);
OPTION_DECLARE(option_trace_goroutines);
