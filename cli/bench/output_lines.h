/* Parsing of workload output, in which each line is a name followed by values. */
#pragma once

#include <stddef.h>

/* Returns the text after "NAME " on the first line with that prefix, or nullptr. */
const char *output_find_field(const char *text, const char *name);

/* Returns whether `line` consists of `name`, `count` integers and a newline, and stores the
 * integers in `numbers`. */
bool output_parse_line(const char *line, const char *name, size_t count, double numbers[]);
