#include "cli/report/result_section.h"

#include "cli/formats/series.h"
#include "cli/report/result_charts.h"

constexpr size_t MAX_METRIC_COLUMNS = 8;

struct suite {
    struct section *section;
    const struct series *first, *end;
    bool has_gogc;
};

static enum unit get_metric_unit(enum metric metric) {
    const struct metric_format *format = &metric_formats[metric];
    return g_str_has_suffix(format->key, "_ns")      ? UNIT_NANOSECONDS
           : g_str_has_suffix(format->key, "_bytes") ? UNIT_BYTES
           : strchr(format->unit, '%')               ? UNIT_FRACTION
                                                     : UNIT_COUNT;
}

static struct report_table *add_table(const struct suite *suite, const char *title,
                                      const char *caption) {
    return section_add_table(suite->section, title, caption, 2 + suite->has_gogc,
                             suite->has_gogc ? "workload,GOGC,contender" : "workload,contender");
}

static void add_row(const struct suite *suite, struct report_table *table, const char *workload,
                    const struct series *series) {
    report_table_add_row(table, workload);
    if (suite->has_gogc)
        report_table_add_cell(table, "%s", series->gogc);
    report_table_add_cell(table, "%s", series->implementation);
}

static void describe_metrics(const struct suite *suite, const enum metric *metrics, size_t count,
                             const char *title) {
    size_t runs = suite->first->run_count;
    g_autoptr(GString) caption = g_string_new(nullptr);
    g_string_printf(caption, "Medians of %zu run%s.", runs, runs == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        if (metric_formats[metrics[i]].shows_maximum)
            g_string_append_printf(caption, " %s is the worst.", metric_formats[metrics[i]].name);
    struct report_table *table = add_table(suite, title, caption->str);
    for (size_t i = 0; i < count; i++)
        report_table_add_cell(table, "%s", metric_formats[metrics[i]].name);
    for (const struct series *series = suite->first; series < suite->end; series++) {
        add_row(suite, table, series->workload, series);
        for (size_t i = 0; i < count; i++)
            report_table_add_quantity(table, series_get_summary(series, metrics[i]),
                                      get_metric_unit(metrics[i]));
    }
}

static void add_ratio(struct report_table *table, struct spread ratio, size_t runs) {
    char text[RATIO_TEXT_SIZE];
    report_table_add_cell(table, "%s", ratio_format(text, ratio, runs));
}

static struct report_table *add_ratio_table(const struct suite *suite, const char *title,
                                            const enum metric *metrics, size_t count) {
    struct report_table *table = add_table(suite, title,
                                           "The first implementation's value divided by the "
                                           "second's, per round: the median and the range.");
    report_table_add_cell(table, "over");
    table->name_column_count++;
    for (size_t i = 0; i < count; i++)
        report_table_add_cell(table, "%s", metric_formats[metrics[i]].name);
    return table;
}

static void describe_ratios(const struct suite *suite, const enum metric *metrics, size_t count) {
    struct report_table *table = nullptr;
    for (const struct series *row = suite->first; row < suite->end;) {
        const struct series *reference = row;
        row = row_find_end(row, suite->end);
        for (const struct series *series = reference + 1; series < row; series++) {
            if (series_is_noise(series))
                continue;
            table = table ?: add_ratio_table(suite, "Ratios", metrics, count);
            add_row(suite, table, series->workload, series);
            report_table_add_cell(table, "%s", reference->implementation);
            for (size_t i = 0; i < count; i++)
                add_ratio(table, series_compute_ratio(series, reference, metrics[i]),
                          series->run_count);
        }
    }
}

/* Adds the geometric means over the workloads in [first, end), which have one GOGC value. */
static void add_means(const struct suite *suite, struct report_table **table,
                      const struct series *first, const struct series *end,
                      const enum metric *metrics, size_t count) {
    size_t row_count = 0;
    for (const struct series *row = first; row < end; row = row_find_end(row, end))
        row_count += !row->is_excluded_from_mean;
    for (const struct series *series = first + 1;
         row_count > 1 && series < row_find_end(first, end); series++) {
        if (series_is_noise(series))
            continue;
        *table = *table ?: add_ratio_table(suite, "Geometric means of the ratios", metrics, count);
        g_autofree char *label = g_strdup_printf("%zu workloads", row_count);
        add_row(suite, *table, label, series);
        report_table_add_cell(*table, "%s", first->implementation);
        for (size_t i = 0; i < count; i++)
            add_ratio(*table,
                      rows_compute_mean_ratio(first, end, series->implementation, metrics[i]),
                      series->run_count);
    }
}

static void describe_means(const struct suite *suite, const enum metric *metrics, size_t count) {
    struct report_table *table = nullptr;
    for (const struct series *first = suite->first, *end = first; first < suite->end; first = end) {
        while (end < suite->end && g_str_equal(end->gogc, first->gogc))
            end++;
        add_means(suite, &table, first, end, metrics, count);
    }
}

static void describe_cycles(const struct suite *suite) {
    struct report_table *table = nullptr;
    for (const struct series *series = suite->first; series < suite->end; series++) {
        if (!*series->cycles)
            continue;
        if (!table) {
            table = add_table(suite, "Cycles by marking mode", "");
            report_table_add_cell(table, "cycles");
            table->name_column_count++;
        }
        add_row(suite, table, series->workload, series);
        report_table_add_cell(table, "%s", series->cycles);
    }
}

static size_t list_metrics(const bool selected[METRIC_COUNT], enum metric list[METRIC_COUNT]) {
    size_t count = 0;
    for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++)
        if (selected[metric])
            list[count++] = metric;
    return count;
}

static void describe_suite(const struct suite *suite) {
    enum metric metrics[METRIC_COUNT];
    size_t count = list_metrics(suite->first->compared, metrics);
    if (count) {
        describe_means(suite, metrics, count);
        describe_ratios(suite, metrics, count);
    }
    count = list_metrics(suite->first->shown, metrics);
    for (size_t first_index = 0; first_index < count; first_index += MAX_METRIC_COLUMNS)
        describe_metrics(suite, metrics + first_index, MIN(count - first_index, MAX_METRIC_COLUMNS),
                         first_index ? "More metrics" : "Metrics");
    describe_cycles(suite);
    result_charts_add(suite->section, suite->first, suite->end);
}

static void describe_metadata(struct section *section, const struct result_file *file) {
    for (enum metadata_group group = 0; group < METADATA_GROUP_COUNT; group++) {
        const struct metadata *metadata = &file->metadata[group];
        g_autoptr(GString) line = g_string_new(nullptr);
        for (size_t i = 0; i < metadata->count; i++)
            g_string_append_printf(line, "%s%s: %s", i ? "; " : "", metadata->items[i].name,
                                   metadata->items[i].value);
        if (metadata->count)
            section_add_note(section, "%c%s. %s", g_ascii_toupper(*metadata_group_names[group]),
                             metadata_group_names[group] + 1, line->str);
    }
}

void result_section_add(GPtrArray *document, const char *name, const struct result_file *file) {
    if (!file->series_count)
        section_add_note(document_add_section(document, name), "This result has no runs.");
    for (size_t next = 0; next < file->series_count;) {
        const struct series *first = &file->series[next];
        g_autofree char *title = g_strdup_printf("%s: %s", name, first->suite);
        struct suite suite = {.section = document_add_section(document, title), .first = first};
        if (next == 0)
            describe_metadata(suite.section, file);
        for (; next < file->series_count && g_str_equal(file->series[next].suite, first->suite);
             next++)
            suite.has_gogc |= *file->series[next].gogc != '\0';
        suite.end = file->series + next;
        describe_suite(&suite);
    }
}
