/* Takes any bytes for a log, a result or a trace, all the way to the page and the summary. */
#include <stdint.h>

#include "cli/report/html.h"
#include "cli/report/input.h"
#include "cli/report/terminal.h"
#include "support/require.h"

static void check_element(GMarkupParseContext *context, const char *name, const char **attributes,
                          const char **values, void *unused, GError **error) {
    static const char *const elements[] = {"svg", "rect", "text", "path", "g", "title", nullptr};
    (void)context, (void)unused, (void)error;
    REQUIRE_THAT(g_strv_contains(elements, name), "an element named %s", name);
    for (; *attributes; attributes++, values++)
        if (!g_str_equal(*attributes, "aria-label"))
            REQUIRE_THAT(!strstr(*values, "nan") && !strstr(*values, "inf"), "%s", *values);
}

static void check_charts(const char *page) {
    static const GMarkupParser parser = {.start_element = check_element};
    for (const char *end = page, *start; (start = strstr(end, "<svg"));) {
        end = strstr(start, "</svg>") + strlen("</svg>");
        g_autoptr(GMarkupParseContext) context =
            g_markup_parse_context_new(&parser, 0, nullptr, nullptr);
        REQUIRE(g_markup_parse_context_parse(context, start, end - start, nullptr));
    }
}

static void check_text(const char *text) {
    REQUIRE(g_utf8_validate(text, -1, nullptr));
    for (; *text; text++)
        REQUIRE((unsigned char)*text >= ' ' || *text == '\n');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *stream = fmemopen((void *)data, size, "r");
    REQUIRE(stream);
    struct input input = input_new();
    g_autofree char *error = input_read(&input, "name", stream);
    g_autoptr(GString) out = g_string_new(error);
    if (error) {
        REQUIRE(g_str_has_prefix(error, "name:"));
    } else {
        input_finish(&input);
        html_write(out, input.document);
        check_charts(out->str);
        terminal_write(out, input.document);
    }
    check_text(out->str);
    input_free(&input);
    fclose(stream);
    return 0;
}
