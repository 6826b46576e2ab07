/* Prints one suite's results to standard output. */
#pragma once

#include "cli/bench/catalog.h"
#include "cli/formats/result_file.h"

struct table {
    const struct suite *suite;
    const char *implementations[MAX_IMPLEMENTATIONS]; /* the first is the reference */
    unsigned implementation_count;
    unsigned runs;
};

void table_print_heading(const struct table *table);
void table_print_row(const struct table *table, const struct series *row, size_t length);

/* Prints the geometric means, the suite's detail metrics and the cycle counts by marking mode. */
void table_print_summary(const struct table *table, const struct series *series, size_t count);
