/* The parser of settings: keywords, numbers with units, and lists. Nothing here allocates, prints
 * or depends on the locale. */
#pragma once

#include "base/common.h"

/* A substring, without a terminating NUL. */
struct option_text {
    const char *start;
    size_t length;
};

/* A keyword and its value, or a unit and its multiplier. An array ends with a null name. */
struct option_keyword {
    const char *name;
    size_t value;
};

struct option_syntax {
    const char *description;               /* of the valid values, for warnings */
    const struct option_keyword *keywords; /* may be nullptr */
    const struct option_keyword *units;    /* nullptr if numbers are invalid */
    size_t min_value, max_value;
};

#define OPTION_KEYWORDS(...) ((const struct option_keyword[]){__VA_ARGS__, {}})
#define OPTION_NO_UNIT OPTION_KEYWORDS({"", 1})
#define OPTION_BOOLEAN_KEYWORDS {"off", 0}, {"on", 1}, {"false", 0}, {"true", 1}

extern const struct option_keyword option_byte_units[];

/* Removes surrounding white space and quotes. A null string is empty. */
struct option_text option_text_trim(const char *string);

/* Consumes the next "name=value" of *list, which may be nullptr. Returns false at the end. */
[[nodiscard]] bool option_text_next(const char **list, struct option_text *name,
                                    struct option_text *value);

/* Ignores letter case. */
bool option_text_equals(struct option_text text, const char *keyword);

[[nodiscard]] bool option_text_parse(const struct option_syntax *syntax, struct option_text text,
                                     size_t *value);
