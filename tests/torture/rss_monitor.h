/* Detects RSS growth over a run. */
#pragma once

/* Call once per round. `progress` is the elapsed fraction of the run's duration. Prints a line at
 * the end of each tenth of the run. */
void rss_monitor_add_sample(double progress);

/* Fails if the mean RSS of the last three tenths significantly exceeds that of the third to the
 * fifth. A run with too few samples is not checked. */
void rss_monitor_check_growth(void);
