#include "base/options/option_text.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"

const struct option_keyword option_byte_units[] = {
    {"", 1}, {"B", 1}, {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}, {"TiB", 1024 * GIB}, {}};

/* Quotes count as padding, because environment files often pass them through. */
static bool is_padding(char character) {
    return character && strchr(" \t\r\n\"'", character);
}

static struct option_text trim_padding(const char *start, size_t length) {
    while (length && is_padding(*start))
        start++, length--;
    while (length && is_padding(start[length - 1]))
        length--;
    return (struct option_text){start, length};
}

struct option_text option_text_trim(const char *string) {
    return trim_padding(string ? string : "", string ? strlen(string) : 0);
}

/* Not tolower: in a Turkish locale, the lower case of I is not i. */
static int to_ascii_lower(char character) {
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

bool option_text_equals(struct option_text text, const char *keyword) {
    size_t i = 0;
    for (; i < text.length && keyword[i]; i++)
        if (to_ascii_lower(text.start[i]) != to_ascii_lower(keyword[i]))
            return false;
    return i == text.length && !keyword[i];
}

static bool find_keyword(const struct option_keyword *keywords, struct option_text text,
                         size_t *value) {
    for (; keywords && keywords->name; keywords++)
        if (option_text_equals(text, keywords->name)) {
            *value = keywords->value;
            return true;
        }
    return false;
}

bool option_text_parse(const struct option_syntax *syntax, struct option_text text, size_t *value) {
    if (find_keyword(syntax->keywords, text, value))
        return true;
    if (!syntax->units || !text.length || *text.start < '0' || *text.start > '9')
        return false;
    char *end = nullptr;
    size_t number = PRESERVE_ERRNO(strtoul(text.start, &end, 10));
    struct option_text unit = trim_padding(end, text.length - (size_t)(end - text.start));
    size_t multiplier = 0;
    return find_keyword(syntax->units, unit, &multiplier) && !ckd_mul(value, number, multiplier) &&
           *value >= syntax->min_value && *value <= syntax->max_value;
}

bool option_text_next(const char **list, struct option_text *name, struct option_text *value) {
    while (*list && **list) {
        const char *item = *list;
        size_t length = strcspn(item, ",\n");
        size_t name_length = strcspn(item, "=,\n");
        size_t value_offset = min_size(name_length + 1, length);
        *list += length + (item[length] != '\0');
        *name = trim_padding(item, name_length);
        *value = trim_padding(item + value_offset, length - value_offset);
        if (trim_padding(item, length).length)
            return true;
    }
    return false;
}
