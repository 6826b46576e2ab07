/* An input file being read, and the results so far. */
#pragma once

#include <glib.h>
#include <stdio.h>

struct source {
    const char *name;
    FILE *stream;
    GString *text;         /* read from `stream` but not yet consumed */
    GPtrArray *recordings; /* one for each process */
    GPtrArray *warnings;   /* labels prefixed with `name` */
    char *error;           /* the first error, in the same form, or nullptr */
};

/* Discards the first consumed_bytes of source->text and appends the next chunk. Returns false at
 * end of file or on an error. */
bool source_advance(struct source *source, size_t consumed_bytes);

/* Sets source->error unless it is already set, and returns false. A `line` of 0 omits the line
 * number. */
bool source_fail(struct source *source, size_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);
