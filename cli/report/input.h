/* The input files of a report: detects each file's format from its content and reads it. */
#pragma once

#include <glib.h>
#include <stdio.h>

struct input {
    GPtrArray *document;
    GPtrArray *recordings;
    GPtrArray *warnings; /* labels */
};

struct input input_new(void);
void input_free(struct input *input);

/* Returns nullptr, or an error message prefixed with `name`, to be freed with g_free. `stream`
 * may be a pipe. */
[[nodiscard]] char *input_read(struct input *input, const char *name, FILE *stream);

/* Completes the document. Call it after the last input_read. */
void input_finish(struct input *input);
