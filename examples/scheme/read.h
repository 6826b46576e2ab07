/* The reader, from text to forms. */
#pragma once

#include <stdio.h>

#include "value.h"

struct reader {
    FILE *file;
    int line;      /* counts from 1, or stays 0 for the prelude */
    int form_line; /* where the latest form began */
    bool in_mid_line;
};

/* The reader's pairs are cells: pairs that also record the line on which their car begins. */
struct cell {
    struct pair pair;
    int line;
};

static inline int get_line(value cell) {
    return ((const struct cell *)get_pair(cell))->line;
}

/* A list of one cell, which holds the next form, or NIL at the end of the file. */
value read_form(struct reader *reader);

void skip_rest_of_line(struct reader *reader);

/* Parses all of `text` as an integer, or returns FALSE. Raises an error on overflow. */
value parse_integer(int line, const char *text, size_t length);
