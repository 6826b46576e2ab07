/* String helpers. The caller frees each returned string. A failure exits the process. */
#pragma once

#include <stdio.h>

[[gnu::format(printf, 1, 2)]] char *text_format(const char *format, ...);
char *text_read_stream(FILE *stream);
char *text_read_file(const char *path);

/* Counts the non-overlapping occurrences of `substring`. */
size_t text_count_matches(const char *text, const char *substring);
