/* Progress output: one overwritten line on a terminal, otherwise one line per round. */
#pragma once

/* `run` and `position`, the index within the round, count from 0. */
void progress_show(const char *workload, unsigned run, unsigned run_count, unsigned position,
                   const char *implementation);
void progress_clear(void);
