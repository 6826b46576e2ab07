#include "cli/report/terminal.h"

constexpr int LINE_WIDTH = 100;

static void write_wrapped(GString *out, const char *text) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    unsigned line_width = 0;
    for (char **word = words; *word; word++) {
        bool fits = line_width + 1 + label_get_width(*word) <= LINE_WIDTH;
        g_string_append_printf(out, "%s%s", !line_width ? "" : fits ? " " : "\n", *word);
        line_width = (line_width && fits ? line_width + 1 : 0) + label_get_width(*word);
    }
    if (line_width)
        g_string_append_c(out, '\n');
}

static void write_table(GString *out, const struct report_table *table) {
    unsigned column_count = ((GPtrArray *)table->rows->pdata[0])->len;
    unsigned *widths = g_new0(unsigned, column_count);
    for (unsigned i = 0; i < table->rows->len; i++) {
        const GPtrArray *row = table->rows->pdata[i];
        for (unsigned column = 0; column < column_count; column++)
            widths[column] = MAX(widths[column], label_get_width(row->pdata[column]));
    }
    g_string_append_printf(out, "\n%s\n", table->title);
    for (unsigned i = 0; i < table->rows->len; i++) {
        const GPtrArray *row = table->rows->pdata[i];
        for (unsigned column = 0; column < column_count; column++) {
            const char *cell = row->pdata[column];
            int padding = (int)(widths[column] - label_get_width(cell));
            int after = column < table->name_column_count ? padding : 0;
            g_string_append_printf(out, "  %*s%s%*s", padding - after, "", cell, after, "");
        }
        g_string_append_c(out, '\n');
    }
    g_free(widths);
    write_wrapped(out, table->caption);
}

void terminal_write(GString *out, const GPtrArray *document) {
    for (unsigned i = 0; i < document->len; i++) {
        const struct section *section = document->pdata[i];
        g_string_append_printf(out, "%s== %s ==\n", i ? "\n" : "", section->title);
        for (unsigned note = 0; note < section->notes->len; note++)
            write_wrapped(out, section->notes->pdata[note]);
        for (unsigned table = 0; table < section->tables->len; table++)
            write_table(out, section->tables->pdata[table]);
    }
}
