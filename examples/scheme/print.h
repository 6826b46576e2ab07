/* The printer. */
#pragma once

#include "value.h"

/* A growable buffer in collected memory, so that an error has nothing to free. The struct starts
 * zeroed, and is kept on a stack. */
struct text {
    char *bytes;
    size_t length, capacity;
    size_t limit; /* printing stops soon after this length, unless it is 0 */
};

void text_append(struct text *text, const char *bytes, size_t length);

/* A `quoted` string is printed so that it can be read back. */
void print_value(int line, struct text *text, value v, bool quoted);

/* A prefix of the value's text, for an error message. */
const char *describe_value(value v);
