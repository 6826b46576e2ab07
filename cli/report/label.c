#include "cli/report/label.h"

char *label_new_va(const char *format, va_list arguments) {
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    GString *label = g_string_new(nullptr);
    for (const char *cursor = valid; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        g_string_append_unichar(label, g_unichar_isprint(character) ? character : 0xFFFD);
    }
    return g_string_free(label, false);
}

char *label_new(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *label = label_new_va(format, arguments);
    va_end(arguments);
    return label;
}

unsigned label_get_width(const char *label) {
    unsigned width = 0;
    for (; *label; label = g_utf8_next_char(label)) {
        gunichar character = g_utf8_get_char(label);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

char *label_shorten(const char *label, long max_length) {
    long length = g_utf8_strlen(label, -1), head = max_length / 3, tail = max_length - head - 1;
    if (length <= max_length)
        return g_strdup(label);
    return g_strdup_printf("%.*s…%s", (int)(g_utf8_offset_to_pointer(label, head) - label), label,
                           g_utf8_offset_to_pointer(label, length - tail));
}
