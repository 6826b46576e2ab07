#include "read.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "list.h"
#include "print.h"
#include "symbol.h"

DUSK_TYPE(cell_type, struct cell, pair.car, pair.cdr);

/* The results of read_datum for tokens that are valid only in a list. */
constexpr value CLOSE = CONSTANT(6);
constexpr value DOT = CONSTANT(7);

static value read_datum(struct reader *reader, int depth);

static value cell_create(int line, value first, value rest) {
    struct cell *cell = DUSK_NEW(cell_type);
    cell->line = line;
    DUSK_SET(cell, pair.car, first);
    DUSK_SET(cell, pair.cdr, rest);
    return (value)cell + TAG_PAIR;
}

static int peek_character(const struct reader *reader) {
    int c = getc(reader->file);
    if (c == EOF && ferror(reader->file))
        raise_error(reader->line, "cannot read: %s", strerror(errno));
    return ungetc(c, reader->file);
}

/* LF, CRLF and CR are all returned as LF. */
static int read_character(struct reader *reader) {
    int c = getc(reader->file);
    if (c == '\r' && peek_character(reader) == '\n')
        getc(reader->file);
    reader->in_mid_line = c != '\r' && c != '\n' && c != EOF;
    if (reader->in_mid_line || c == EOF)
        return c;
    reader->line += reader->line != 0;
    return '\n';
}

void skip_rest_of_line(struct reader *reader) {
    while (reader->in_mid_line)
        read_character(reader);
}

/* Returns the line number of the next token. */
static int skip_space(struct reader *reader) {
    while (isspace(peek_character(reader)) || peek_character(reader) == ';')
        if (read_character(reader) == ';')
            skip_rest_of_line(reader);
    return reader->line;
}

static value read_string(struct reader *reader) {
    static const char escape_letters[] = "\"\\nrt", escaped_characters[] = "\"\\\n\r\t";
    struct text text = {};
    for (int line = reader->line, c; (c = read_character(reader)) != '"';) {
        if (c == EOF)
            raise_error(line, "this string is never closed");
        if (c == '\\') {
            const char *found =
                memchr(escape_letters, read_character(reader), sizeof escape_letters - 1);
            if (!found)
                raise_error(reader->line, "a \\ in a string must come before one of %s",
                            escape_letters);
            c = (unsigned char)escaped_characters[found - escape_letters];
        }
        text_append(&text, &(char){(char)c}, 1);
    }
    return string_create(text.bytes, text.length);
}

value parse_integer(int line, const char *text, size_t length) {
    size_t sign = text[0] == '-' || text[0] == '+';
    if (length == sign || strspn(text + sign, "0123456789") != length - sign)
        return FALSE;
    long number = strtol(text, nullptr, 10);
    if (number < INTEGER_MIN || number > INTEGER_MAX)
        raise_error(line, "integer overflow: %.40s", text);
    return make_integer(number);
}

static value read_atom(struct reader *reader, int c) {
    struct text text = {};
    for (;; c = read_character(reader)) {
        if (iscntrl(c) || strchr("[]{}`,|\\", c))
            raise_error(reader->line, isprint(c) ? "unexpected %c" : "unexpected byte 0x%02x", c);
        text_append(&text, &(char){(char)c}, 1);
        int next = peek_character(reader);
        if (next == EOF || isspace(next) || (next && strchr("()\";'", next)))
            break;
    }
    value number = parse_integer(reader->line, text.bytes, text.length);
    if (number != FALSE)
        return number;
    if (strcmp(text.bytes, "#t") == 0 || strcmp(text.bytes, "#f") == 0)
        return make_boolean(text.bytes[1] == 't');
    if (text.bytes[0] == '#')
        raise_error(reader->line, "unknown syntax: %.40s", text.bytes);
    return strcmp(text.bytes, ".") == 0 ? DOT : intern_symbol(text.bytes, text.length);
}

static value require_datum(const struct reader *reader, value datum) {
    if (datum == CLOSE || datum == DOT || datum == END_OF_FILE)
        raise_error(reader->line, "unexpected %s",
                    datum == CLOSE ? ")"
                    : datum == DOT ? "."
                                   : "end");
    return datum;
}

static value read_list(struct reader *reader, int depth) {
    int opening_line = reader->line;
    value head = cons(NIL, NIL), last = head;
    for (bool has_ended = false;;) {
        int line = skip_space(reader);
        value item = read_datum(reader, depth);
        if (item == CLOSE)
            return cdr(head);
        if (item == END_OF_FILE)
            raise_error(opening_line, "this ( is never closed");
        if (has_ended)
            raise_error(line, "only one item may follow a dot");
        has_ended = item == DOT && last != head;
        value rest = require_datum(reader, has_ended ? read_datum(reader, depth) : item);
        DUSK_SET(get_pair(last), cdr, has_ended ? rest : cell_create(line, rest, NIL));
        last = cdr(last);
    }
}

static value read_datum(struct reader *reader, int depth) {
    int line = skip_space(reader), c = read_character(reader);
    if (depth > MAX_NESTING_DEPTH)
        raise_error(line, "nested over %d deep", MAX_NESTING_DEPTH);
    if (c == '#' && peek_character(reader) == '(')
        return vector_from_list(line, read_datum(reader, depth));
    switch (c) {
    case EOF:
        return END_OF_FILE;
    case '(':
        return read_list(reader, depth + 1);
    case ')':
        return CLOSE;
    case '"':
        return read_string(reader);
    case '\'': {
        value quoted = require_datum(reader, read_datum(reader, depth + 1));
        return cell_create(line, intern_symbol("quote", strlen("quote")),
                           cell_create(line, quoted, NIL));
    }
    default:
        return read_atom(reader, c);
    }
}

/* Some editors start a file with one. */
static void skip_byte_order_mark(struct reader *reader) {
    if (peek_character(reader) != 0xef)
        return;
    for (const char *byte = "\xef\xbb\xbf"; *byte; byte++)
        if (read_character(reader) != (unsigned char)*byte)
            raise_error(reader->line, "unexpected byte 0xef");
}

value read_form(struct reader *reader) {
    if (reader->line == 1 && !reader->in_mid_line)
        skip_byte_order_mark(reader);
    reader->form_line = skip_space(reader);
    value datum = read_datum(reader, 0);
    return datum == END_OF_FILE ? NIL
                                : cell_create(reader->form_line, require_datum(reader, datum), NIL);
}
