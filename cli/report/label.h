/* Sanitised display strings, which may contain names from the input. */
#pragma once

#include <glib.h>

/* Formats a string as valid UTF-8 without control characters, which is safe to print to a
 * terminal. Markup must still escape it. Free it with g_free. */
char *label_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
char *label_new_va(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

/* Returns the width in terminal columns. */
unsigned label_get_width(const char *label);

/* Returns a copy of at most max_length characters, with an ellipsis in the middle if `label` is
 * longer. */
char *label_shorten(const char *label, long max_length);
