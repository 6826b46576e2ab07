/* The content of a report, which html.c and terminal.c render. All its strings are sanitised by
 * label_new. */
#pragma once

#include "cli/report/chart.h"

struct report_table {
    char *title, *caption;
    unsigned name_column_count; /* the leading columns, which are left-aligned */
    GPtrArray *rows;            /* of GPtrArrays of cells; the first has the headings */
};

struct section {
    char *title;
    GPtrArray *notes; /* lines under the title */
    GPtrArray *tables;
    GPtrArray *charts;
    bool tables_first; /* in HTML, tables precede charts */
};

/* A document is an array of sections. */
GPtrArray *document_new(void);
struct section *document_add_section(GPtrArray *document, const char *title);

/* Assigns each chart its id and returns all charts in order. The document retains ownership. */
GPtrArray *document_list_charts(const GPtrArray *document);

void section_add_note(struct section *section, const char *format, ...) G_GNUC_PRINTF(2, 3);
struct chart *section_add_chart(struct section *section, const struct chart *prototype,
                                const char *title, const char *subtitle);

/* `headings` is comma-separated. Until the first row is added, report_table_add_cell appends a
 * heading. */
struct report_table *section_add_table(struct section *section, const char *title,
                                       const char *caption, unsigned name_column_count,
                                       const char *headings);

void report_table_add_row(struct report_table *table, const char *first_cell);
void report_table_add_cell(struct report_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void report_table_add_quantity(struct report_table *table, double value, enum unit unit);
