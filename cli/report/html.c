#include "cli/report/html.h"

#include "cli/report/markup.h"
#include "cli/report/svg.h"

static const char head[] = "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
                           "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
                           "<meta http-equiv='Content-Security-Policy' "
                           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                           "<title>dusk report</title>\n<style>\n";

static const char stylesheet[] = {
#embed "report.css"
};

static void write_table(GString *out, const struct report_table *table) {
    markup_append(out, "<figure><h3>%s</h3><div><table>\n", table->title);
    for (unsigned i = 0; i < table->rows->len; i++) {
        const GPtrArray *row = table->rows->pdata[i];
        const char *tag = i ? "td" : "th";
        markup_append(out, "<tr>");
        for (unsigned column = 0; column < row->len; column++)
            markup_append(
                out, column < table->name_column_count ? "<%s class='name'>%s</%s>" : "<%s>%s</%s>",
                tag, (char *)row->pdata[column], tag);
        markup_append(out, "</tr>\n");
    }
    markup_append(out, "</table></div><figcaption>%s</figcaption></figure>\n", table->caption);
}

static void write_charts(GString *out, const struct section *section, bool is_collapsed) {
    for (unsigned i = 0; i < section->charts->len; i++) {
        struct chart *chart = section->charts->pdata[i];
        if (chart->is_collapsed != is_collapsed)
            continue;
        if (is_collapsed)
            markup_append(out, "<details><summary>%s: %s</summary>\n", chart->title,
                          chart->subtitle);
        markup_append(out, "<figure id='%s'><div>\n", chart->id);
        svg_draw(out, chart);
        markup_append(out, "</div><figcaption>%s <code>--plot %s</code></figcaption></figure>\n",
                      chart->caption, chart->id);
        if (is_collapsed)
            markup_append(out, "</details>\n");
    }
}

static void write_section(GString *out, const struct section *section, unsigned number) {
    markup_append(out, "<section id='section-%u'>\n<h2>%s</h2>\n", number, section->title);
    for (unsigned i = 0; i < section->notes->len; i++)
        markup_append(out, "<p>%s</p>\n", (char *)section->notes->pdata[i]);
    if (!section->tables_first)
        write_charts(out, section, false);
    for (unsigned i = 0; i < section->tables->len; i++)
        write_table(out, section->tables->pdata[i]);
    if (section->tables_first)
        write_charts(out, section, false);
    write_charts(out, section, true);
    markup_append(out, "</section>\n");
}

void html_write(GString *out, const GPtrArray *document) {
    g_ptr_array_unref(document_list_charts(document));
    g_string_append(out, head);
    g_string_append_len(out, stylesheet, sizeof stylesheet);
    markup_append(out, "</style>\n<h1>dusk report</h1>\n<nav>\n");
    for (unsigned i = 0; document->len > 1 && i < document->len; i++)
        markup_append(out, "<a href='#section-%u'>%s</a>\n", i + 1,
                      ((struct section *)document->pdata[i])->title);
    markup_append(out, "</nav>\n");
    for (unsigned i = 0; i < document->len; i++)
        write_section(out, document->pdata[i], i + 1);
    markup_append(out, "</html>\n");
}
