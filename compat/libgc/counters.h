/* The counters that depend on cycles. The caller of these holds the lock. */
#pragma once

void counters_begin_cycle(void);

/* Before each pause, and after the one that has ended marking. */
void counters_begin_pause(void);
void counters_end_cycle(void);
