/* The settings of malloc, its statistics and its sampler. docs/settings.md describes them. */
#pragma once

#include "base/options/options.h"

enum stats_report_format { REPORT_NONE, REPORT_TEXT, REPORT_JSON };

OPTION_DECLARE(option_checks);
OPTION_DECLARE(option_heap_profile);
OPTION_DECLARE(option_heap_sample);
OPTION_DECLARE(option_leaks);
OPTION_DECLARE(option_leak_status);
OPTION_DECLARE(option_stats); /* an enum stats_report_format */
OPTION_DECLARE(option_stats_file);
OPTION_DECLARE(option_stats_interval);
