/* Parses arbitrary bytes as a list of settings. This file stubs out the rest of base/. */
#include <ctype.h>
#include <dusk/settings.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "base/metadata.h"
#include "base/options/option_text.h"
#include "base/options/options.h"
#include "base/os.h"
#include "support/require.h"

static unsigned message_count;

void print_line_to(int, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    REQUIRE_THAT(length < (int)sizeof line, "the message is truncated: %s", line);
    message_count++;
}

void *metadata_alloc(size_t size) {
    static char path[PATH_MAX];
    REQUIRE(size == sizeof path);
    return memset(path, 0, size);
}

unsigned os_get_cpu_count(void) {
    return 2;
}

static char *copy_text(struct option_text text, bool is_quoted_uppercase) {
    char *copy = nullptr;
    REQUIRE(asprintf(&copy, is_quoted_uppercase ? " '%.*s'\r\n" : "%.*s", (int)text.length,
                     text.start) >= 0);
    for (char *character = copy; is_quoted_uppercase && *character; character++)
        *character = (char)toupper((unsigned char)*character);
    return copy;
}

/* A setting is either accepted without a message, or rejected with one message and no change.
 * Repeating it in uppercase and in quotes changes no value either. */
static bool check_set_option(struct option_text name, struct option_text value,
                             bool is_quoted_uppercase) {
    size_t option_count =
        ((uintptr_t)options_end - (uintptr_t)options_begin) / sizeof *options_begin;
    AO_t old_values[64];
    REQUIRE(option_count <= COUNT_OF(old_values));
    for (size_t i = 0; i < option_count; i++)
        old_values[i] = option_get(&options_begin[i]);
    char *name_copy = copy_text(name, is_quoted_uppercase),
         *value_copy = copy_text(value, is_quoted_uppercase);
    message_count = 0;
    bool is_accepted = dusk_set_option(name_copy, value_copy);
    REQUIRE(message_count == !is_accepted);
    if (!is_accepted || is_quoted_uppercase)
        for (size_t i = 0; i < option_count; i++)
            REQUIRE(old_values[i] == option_get(&options_begin[i]));
    free(name_copy);
    free(value_copy);
    return is_accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    REQUIRE(clearenv() == 0);
    char *string = strndup((const char *)data, size);
    REQUIRE(string);
    struct option_text name, value;
    for (const char *list = string; option_text_next(&list, &name, &value);) {
        bool is_accepted = check_set_option(name, value, false);
        REQUIRE(check_set_option(name, value, true) == is_accepted);
    }
    free(string);
    return 0;
}
