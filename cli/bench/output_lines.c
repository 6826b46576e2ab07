#include "cli/bench/output_lines.h"

#include <stdlib.h>
#include <string.h>

const char *output_find_field(const char *text, const char *name) {
    size_t length = strlen(name);
    for (const char *line = text; *line; line += strspn(line, "\n")) {
        if (strncmp(line, name, length) == 0 && line[length] == ' ')
            return line + length + 1;
        line = strchrnul(line, '\n');
    }
    return nullptr;
}

bool output_parse_line(const char *line, const char *name, size_t count, double numbers[]) {
    if (strncmp(line, name, strlen(name)) != 0)
        return false;
    char *rest = (char *)line + strlen(name);
    for (size_t i = 0; i < count; i++) {
        if (*rest != ' ')
            return false;
        numbers[i] = (double)strtoll(rest, &rest, 10);
    }
    return *rest == '\n';
}
