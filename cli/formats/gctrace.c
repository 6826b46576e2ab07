#include "cli/formats/gctrace.h"

#include <stdlib.h>
#include <string.h>

/* Each consume_ function advances *cursor past the text that it matches. */

static bool consume_text(const char **cursor, const char *text) {
    for (; *text; text++) {
        size_t length = *text == ' ' ? strspn(*cursor, " \t") : **cursor == *text;
        if (!length)
            return false;
        *cursor += length;
    }
    return true;
}

static bool consume_number(const char **cursor, double *number, double unit,
                           const char *terminator) {
    char *end = nullptr;
    size_t length = strspn(*cursor, "0123456789.");
    if (length == 0 || length > 24)
        return false;
    *number = strtod(*cursor, &end) * unit;
    bool is_decimal = end == *cursor + length;
    *cursor = end;
    return is_decimal && consume_text(cursor, terminator);
}

static bool consume_header(const char **cursor, struct gctrace_cycle *cycle) {
    return consume_text(cursor, "gc ") && consume_number(cursor, &cycle->number, 1, " @");
}

static bool consume_fields(const char **cursor, struct gctrace_cycle *cycle) {
    const double ms = 1e6, mib = 1 << 20;
    double unused;
    if (!consume_number(cursor, &cycle->start_ns, 1e9, "s ") ||
        !consume_number(cursor, &unused, 1, "%"))
        return false;
    *cursor += strcspn(*cursor, ":"); /* Go may insert a remark here */
    return consume_text(cursor, ": ") && consume_number(cursor, &cycle->first_pause_ns, ms, "+") &&
           consume_number(cursor, &cycle->concurrent_ns, ms, "+") &&
           consume_number(cursor, &cycle->last_pause_ns, ms, " ms clock, ") &&
           consume_number(cursor, &unused, ms, "+") &&
           consume_number(cursor, &cycle->assist_cpu_ns, ms, "/") &&
           consume_number(cursor, &cycle->background_cpu_ns, ms, "/") &&
           consume_number(cursor, &cycle->idle_cpu_ns, ms, "+") &&
           consume_number(cursor, &unused, ms, " ms cpu, ") &&
           consume_number(cursor, &cycle->start_heap_bytes, mib, "->") &&
           consume_number(cursor, &cycle->end_heap_bytes, mib, "->") &&
           consume_number(cursor, &cycle->live_bytes, mib, " MB, ") &&
           consume_number(cursor, &cycle->goal_bytes, mib, " MB goal");
}

static void copy_suffix(const char *cursor, struct gctrace_cycle *cycle) {
    cursor += strspn(cursor, ", \t0123456789MBstackglobP");
    size_t length = *cursor == '(' ? strspn(cursor, "() \tabcdefghijklmnopqrstuvwxyz-") : 0;
    while (length && (length >= sizeof cycle->suffix || cursor[length - 1] != ')'))
        length--;
    memcpy(cycle->suffix, cursor, length);
    cycle->suffix[length] = '\0';
}

enum gctrace_line gctrace_parse(const char *line, struct gctrace_cycle *cycle) {
    enum gctrace_line kind = GCTRACE_OTHER;
    for (const char *cursor = line; (cursor = strstr(cursor, "gc"));) {
        if (!consume_header(&cursor, cycle))
            continue;
        if (consume_fields(&cursor, cycle)) {
            copy_suffix(cursor, cycle);
            return GCTRACE_CYCLE;
        }
        kind = GCTRACE_DAMAGED;
    }
    return kind;
}
