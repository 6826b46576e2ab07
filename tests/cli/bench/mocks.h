/* A copy of the command in the scratch directory, for which a test writes mock workload programs
 * and peers. */
#pragma once

#include "cli/scratch.h"

#define bench(...) child_run(.argv = STRINGS("cli/dusk", "bench", "--peers", "peers", __VA_ARGS__))
#define SCRIPT "#!/bin/sh\n"

/* Creates the copy. Mock scripts get the directory in $SCRATCH. */
void mocks_set_up(void);

void expect_file(const char *path, const char *expected);

/* Asserts each jq condition on the file. In a condition, of("go") is that implementation's first
 * series, and run("go") the metrics of its first run. */
#define expect_json(path, ...) expect_conditions(path, STRINGS(__VA_ARGS__))
void expect_conditions(const char *path, const char *const *conditions);
