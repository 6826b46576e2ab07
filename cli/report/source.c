#include "cli/report/source.h"

#include <errno.h>

#include "cli/report/label.h"

constexpr size_t CHUNK_SIZE = 64 << 10;

bool source_advance(struct source *source, size_t consumed_bytes) {
    GString *text = g_string_erase(source->text, 0, (gssize)consumed_bytes);
    size_t retained_bytes = text->len;
    g_string_set_size(text, retained_bytes + CHUNK_SIZE);
    g_string_set_size(text, retained_bytes +
                                fread(text->str + retained_bytes, 1, CHUNK_SIZE, source->stream));
    if (ferror(source->stream))
        return source_fail(source, 0, "%s", g_strerror(errno));
    return text->len > retained_bytes;
}

bool source_fail(struct source *source, size_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = label_new_va(format, arguments);
    va_end(arguments);
    if (!source->error)
        source->error = line ? label_new("%s:%zu: %s", source->name, line, cause)
                             : label_new("%s: %s", source->name, cause);
    return false;
}
