/* The only function that writes text into HTML or SVG. */
#pragma once

#include <glib.h>

/* `format` is copied as markup, and every argument is escaped. */
static inline G_GNUC_PRINTF(2, 3) void markup_append(GString *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, text);
}
