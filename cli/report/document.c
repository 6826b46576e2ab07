#include "cli/report/document.h"

static void row_free(void *row) {
    g_ptr_array_unref(row);
}

static void table_free(void *pointer) {
    struct report_table *table = pointer;
    g_free(table->title);
    g_free(table->caption);
    g_ptr_array_unref(table->rows);
    g_free(table);
}

static void section_free(void *pointer) {
    struct section *section = pointer;
    g_free(section->title);
    g_ptr_array_unref(section->notes);
    g_ptr_array_unref(section->tables);
    g_ptr_array_unref(section->charts);
    g_free(section);
}

GPtrArray *document_new(void) {
    return g_ptr_array_new_with_free_func(section_free);
}

struct section *document_add_section(GPtrArray *document, const char *title) {
    struct section *section = g_new(struct section, 1);
    *section = (struct section){
        .title = label_new("%s", title),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .tables = g_ptr_array_new_with_free_func(table_free),
        .charts = g_ptr_array_new_with_free_func(chart_free),
    };
    g_ptr_array_add(document, section);
    return section;
}

GPtrArray *document_list_charts(const GPtrArray *document) {
    GPtrArray *charts = g_ptr_array_new();
    for (unsigned i = 0; i < document->len; i++)
        g_ptr_array_extend(charts, ((struct section *)document->pdata[i])->charts, nullptr,
                           nullptr);
    for (unsigned i = 0; i < charts->len; i++) {
        struct chart *chart = charts->pdata[i];
        unsigned number = 1;
        for (unsigned earlier = 0; earlier < i; earlier++)
            number += g_str_equal(chart->kind, ((struct chart *)charts->pdata[earlier])->kind);
        g_free(chart->id);
        chart->id = number > 1 ? label_new("%s-%u", chart->kind, number) : g_strdup(chart->kind);
    }
    return charts;
}

void section_add_note(struct section *section, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(section->notes, label_new_va(format, arguments));
    va_end(arguments);
}

struct chart *section_add_chart(struct section *section, const struct chart *prototype,
                                const char *title, const char *subtitle) {
    struct chart *chart = chart_new(prototype, title, subtitle);
    g_ptr_array_add(section->charts, chart);
    return chart;
}

struct report_table *section_add_table(struct section *section, const char *title,
                                       const char *caption, unsigned name_column_count,
                                       const char *headings) {
    struct report_table *table = g_new(struct report_table, 1);
    *table = (struct report_table){label_new("%s", title), label_new("%s", caption),
                                   name_column_count, g_ptr_array_new_with_free_func(row_free)};
    g_auto(GStrv) names = g_strsplit(headings, ",", -1);
    report_table_add_row(table, names[0]);
    for (char **heading = names + 1; *heading; heading++)
        report_table_add_cell(table, "%s", *heading);
    g_ptr_array_add(section->tables, table);
    return table;
}

void report_table_add_row(struct report_table *table, const char *first_cell) {
    g_ptr_array_add(table->rows, g_ptr_array_new_with_free_func(g_free));
    report_table_add_cell(table, "%s", first_cell);
}

void report_table_add_cell(struct report_table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(table->rows->pdata[table->rows->len - 1], label_new_va(format, arguments));
    va_end(arguments);
}

void report_table_add_quantity(struct report_table *table, double value, enum unit unit) {
    report_table_add_cell(table, "%s", quantity_format(value, unit).text);
}
