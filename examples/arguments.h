/* Parses a command-line argument, or exits with an error message. */
#pragma once

#include <err.h>
#include <stdlib.h>
#include <string.h>

static inline long parse_integer_argument(const char *name, const char *text, long minimum,
                                          long maximum) {
    char *end = nullptr;
    long value = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || value < minimum || value > maximum)
        errx(2, "%s takes a whole number from %ld to %ld, not \"%s\"", name, minimum, maximum,
             text);
    return value;
}
