#include "print.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

constexpr size_t MAX_DESCRIPTION_LENGTH = 60;

struct printer {
    struct text *text;
    int line;
    bool quoted;
};

void text_append(struct text *text, const char *bytes, size_t length) {
    if (!text->bytes || text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 16;
        char *new_bytes = dusk_new_bytes(text->capacity);
        text->bytes = text->bytes ? memcpy(new_bytes, text->bytes, text->length) : new_bytes;
    }
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

static void append_string(struct text *text, const char *string) {
    text_append(text, string, strlen(string));
}

static bool is_full(const struct text *text) {
    return text->limit && text->length > text->limit;
}

static void append_quoted(struct text *text, const struct string *string) {
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    append_string(text, "\"");
    for (size_t i = 0; i < string->length && !is_full(text); i++) {
        const char *found = memchr(special, string->bytes[i], sizeof special - 1);
        if (found)
            append_string(text, "\\");
        text_append(text, found ? &letters[found - special] : &string->bytes[i], 1);
    }
    append_string(text, "\"");
}

static void append_atom(struct text *text, value v, bool quoted) {
    static const char *const constants[] = {"#f", "#t", "()", "#<nothing>", "#<eof>"};
    if (is_integer(v)) {
        char digits[24];
        text_append(text, digits, snprintf(digits, sizeof digits, "%" PRIdPTR, get_integer(v)));
    } else if ((v & TAG_MASK) == TAG_CONSTANT) {
        append_string(text, constants[v >> 3]);
    } else if (is_kind(v, SYMBOL)) {
        append_string(text, get_symbol_name(v));
    } else if (is_kind(v, STRING) && quoted) {
        append_quoted(text, get_string(v));
    } else if (is_kind(v, STRING)) {
        text_append(text, get_string(v)->bytes, get_string(v)->length);
    } else {
        append_string(text, is_kind(v, PORT)      ? "#<file>"
                            : is_kind(v, CHANNEL) ? "#<channel>"
                                                  : "#<procedure>");
    }
}

static void append_value(const struct printer *printer, value v, int depth) {
    struct text *text = printer->text;
    size_t length;
    if (depth > MAX_NESTING_DEPTH || (!text->limit && find_list_end(v, &length) == UNSET))
        raise_error(printer->line, "cannot print a value that is circular, or nested over %d deep",
                    MAX_NESTING_DEPTH);
    if (is_pair(v)) {
        append_string(text, "(");
        for (const char *separator = ""; is_pair(v) && !is_full(text);
             v = cdr(v), separator = " ") {
            append_string(text, separator);
            append_value(printer, car(v), depth + 1);
        }
        if (v != NIL && !is_full(text)) {
            append_string(text, " . ");
            append_value(printer, v, depth + 1);
        }
        append_string(text, ")");
    } else if (is_kind(v, VECTOR)) {
        append_string(text, "#(");
        for (size_t i = 0; i < get_vector(v)->length && !is_full(text); i++) {
            append_string(text, i ? " " : "");
            append_value(printer, get_vector(v)->items[i], depth + 1);
        }
        append_string(text, ")");
    } else {
        append_atom(text, v, printer->quoted);
    }
}

void print_value(int line, struct text *text, value v, bool quoted) {
    append_value(&(struct printer){text, line, quoted}, v, 0);
}

const char *describe_value(value v) {
    struct text text = {.limit = MAX_DESCRIPTION_LENGTH};
    print_value(0, &text, v, true);
    if (is_full(&text)) {
        text.length = MAX_DESCRIPTION_LENGTH;
        append_string(&text, "...");
    }
    return text.bytes;
}
