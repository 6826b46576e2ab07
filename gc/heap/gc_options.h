/* The collector's settings. docs/settings.md describes them. */
#pragma once

#include "alloc/pages/page_options.h"
#include "base/options/options.h"

enum collector { COLLECTOR_HYBRID, COLLECTOR_INSERTION, COLLECTOR_DELETION, COLLECTOR_STW };
enum finalizers { FINALIZERS_THREAD, FINALIZERS_QUEUE };
enum roots { ROOTS_AUTOMATIC, ROOTS_EXPLICIT };

OPTION_DECLARE(option_gc_percent);
OPTION_DECLARE(option_collector);  /* an enum collector */
OPTION_DECLARE(option_finalizers); /* an enum finalizers */
OPTION_DECLARE(option_gctrace);
OPTION_DECLARE(option_generational);
OPTION_DECLARE(option_idle_cycle);
OPTION_DECLARE(option_markers);
OPTION_DECLARE(option_min_heap);
OPTION_DECLARE(option_roots); /* an enum roots */
OPTION_DECLARE(option_stress);
OPTION_DECLARE(option_track_writes);
