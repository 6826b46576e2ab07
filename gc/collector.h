/* The collector's initialization, and its handling of fork and of changed settings. */
#pragma once

/* Does nothing after the first call. Until then the collector has no handler, thread or memory. */
void collector_start(void);
