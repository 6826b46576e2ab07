/* Statistics as text and as JSON. Every value is a number, so nothing needs quoting. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/malloc/stats/snapshot.h"
#include "base/os.h"

struct output {
    char *buffer;
    size_t size;
    size_t length; /* may exceed size */
};

struct metric {
    const char *name;
    size_t value;
    int depth;
    const char *description;
};

__attribute__((format(printf, 2, 3))) static void append_format(struct output *output,
                                                                const char *format, ...) {
    size_t capacity = saturating_sub(output->size, output->length);
    va_list arguments;
    va_start(arguments, format);
    output->length += (size_t)vsnprintf(capacity ? output->buffer + output->length : nullptr,
                                        capacity, format, arguments);
    va_end(arguments);
}

/* 0 without /proc. */
static size_t read_rss_bytes(void) {
    char text[128];
    const char *rss_field =
        os_read_file("/proc/self/statm", text, sizeof text) ? strchr(text, ' ') : nullptr;
    return rss_field ? strtoul(rss_field, nullptr, 10) * os_get_page_size() : 0;
}

static void format_text(struct output *output, const struct metric *metrics,
                        const struct heap_snapshot *snapshot) {
    append_format(output, "dusk heap of process %d, in bytes\n", getpid());
    for (; metrics->name; metrics++)
        append_format(output, "%*s%-*s %14zu  %s\n", 2 * metrics->depth, "",
                      14 - 2 * metrics->depth, metrics->name, metrics->value, metrics->description);
    append_format(output, "\n%6s %12s %10s %10s %8s %14s\n", "size", "allocated", "cached", "free",
                  "spans", "span bytes");
    for (unsigned i = 1; i <= CLASS_COUNT; i++) {
        const struct dusk_size_class_stats *counts = &snapshot->classes[i % CLASS_COUNT];
        if (!counts->spans)
            continue;
        if (counts->size)
            append_format(output, "%6zu", counts->size);
        else
            append_format(output, "%6s", "large");
        append_format(output, " %12zu %10zu %10zu %8zu %14zu\n", counts->allocated, counts->cached,
                      counts->free, counts->spans, counts->span_bytes);
    }
}

static void format_json(struct output *output, const struct metric *metrics,
                        const struct heap_snapshot *snapshot) {
    append_format(output, "{\"pid\":%d", getpid());
    for (; metrics->name; metrics++)
        append_format(output, ",\"%s\":%zu", metrics->name, metrics->value);
    append_format(output, ",\"size_classes\":[");
    const char *separator = "";
    for (unsigned i = 0; i < CLASS_COUNT; i++) {
        const struct dusk_size_class_stats *counts = &snapshot->classes[i];
        if (!counts->spans)
            continue;
        append_format(output,
                      "%s{\"size\":%zu,\"allocated\":%zu,\"cached\":%zu,\"free\":%zu,\"spans\":%zu,"
                      "\"span_bytes\":%zu}",
                      separator, counts->size, counts->allocated, counts->cached, counts->free,
                      counts->spans, counts->span_bytes);
        separator = ",";
    }
    append_format(output, "]}\n");
}

size_t dusk_format_heap_stats(char *buffer, size_t size, enum dusk_stats_format format) {
    struct heap_snapshot snapshot;
    heap_snapshot_take(&snapshot);
    const struct dusk_heap_stats *heap = &snapshot.heap;
    const struct metric metrics[] = {
        {"mapped", heap->mapped, 0, "address space"},
        {"in_use", heap->in_use, 1, "in spans and large blocks"},
        {"allocated", heap->allocated, 2, "the program's blocks"},
        {"cached", heap->cached, 2, "free, in the caches of threads and CPUs"},
        {"unused", heap->unused, 2, "free, in spans that hold other blocks"},
        {"collected", heap->collected, 2, "the collector's"},
        {"retained", heap->retained, 1, "free pages that are still resident"},
        {"released", heap->released, 1, "free pages that are not resident"},
        {"metadata", heap->metadata, 0, "mapped for dusk's own records"},
        {"peak_in_use", heap->peak_in_use, 0, "the most that was in use"},
        {"rss", read_rss_bytes(), 0, "the whole process, as the kernel counts it"},
        {0},
    };
    struct output output = {buffer, size, 0};
    (format == DUSK_STATS_JSON ? format_json : format_text)(&output, metrics, &snapshot);
    return output.length;
}
