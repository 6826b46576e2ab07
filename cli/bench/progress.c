#include "cli/bench/progress.h"

#include <stdio.h>
#include <unistd.h>

void progress_clear(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void progress_show(const char *workload, unsigned run, unsigned run_count, unsigned position,
                   const char *implementation) {
    progress_clear();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s: round %u of %u, %s ", workload, run + 1, run_count, implementation);
    else if (!position)
        fprintf(stderr, "%s: round %u of %u\n", workload, run + 1, run_count);
}
