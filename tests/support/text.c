#include "text.h"

#include <stdarg.h>
#include <string.h>

#include "require.h"

char *text_format(const char *format, ...) {
    char *text = nullptr;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0);
    return text;
}

char *text_read_stream(FILE *stream) {
    char *text = nullptr;
    size_t size = 0;
    FILE *copy = open_memstream(&text, &size);
    REQUIRE(copy);
    char buffer[4096];
    while (!feof(stream) && !ferror(stream))
        fwrite(buffer, 1, fread(buffer, 1, sizeof buffer, stream), copy);
    REQUIRE(fclose(copy) == 0 && !ferror(stream));
    return text;
}

char *text_read_file(const char *path) {
    FILE *file = fopen(path, "r");
    REQUIRE_THAT(file, "%s: %m", path);
    char *text = text_read_stream(file);
    fclose(file);
    return text;
}

size_t text_count_matches(const char *text, const char *substring) {
    size_t count = 0;
    for (; (text = strstr(text, substring)); text += strlen(substring))
        count++;
    return count;
}
