/* The command line of dusk bench. */
#pragma once

#include "cli/bench/request.h"

struct bench_arguments {
    struct request request;
    bool compare; /* compare `files` instead of measuring */
    const char *files[2];
    double tolerance_percent;
};

/* Exits on an invalid argument, and after --help or --list. */
void bench_parse_arguments(int argc, char **argv, struct bench_arguments *arguments);
