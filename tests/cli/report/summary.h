/* Helpers for the tests of dusk report. */
#pragma once

#include "cli/scratch.h"

/* Enters a scratch directory that contains the samples. */
void samples_enter(void);

/* Asserts that `child` succeeded, frees it, and returns its output with runs of spaces
 * collapsed. */
char *normalise_output(struct child child);
#define run_report(...) normalise_output(dusk("report", __VA_ARGS__))

/* Expects each of the strings in `summary`, and frees it. */
#define expect_rows(summary, ...) expect_substrings(summary, STRINGS(__VA_ARGS__))
void expect_substrings(char *summary, const char *const *rows);
