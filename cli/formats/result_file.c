#include "cli/formats/result_file.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"

const char *const metadata_group_names[METADATA_GROUP_COUNT] = {"invocation", "machine", "versions",
                                                                "settings"};

static struct metadata_entry *find_entry(const struct metadata *metadata, const char *name) {
    for (size_t i = 0; i < metadata->count; i++)
        if (strcmp(metadata->items[i].name, name) == 0)
            return &metadata->items[i];
    return nullptr;
}

void metadata_set(struct metadata *metadata, const char *name, const char *value) {
    struct metadata_entry *entry =
        find_entry(metadata, name) ?: APPEND(metadata->items, metadata->count);
    entry->name = entry->name ?: check_allocation(strdup(name));
    free(entry->value);
    entry->value = check_allocation(strdup(value));
}

const char *metadata_get(const struct metadata *metadata, const char *name) {
    const struct metadata_entry *entry = find_entry(metadata, name);
    return entry ? entry->value : nullptr;
}

struct series *result_file_add_series(struct result_file *file) {
    return APPEND(file->series, file->series_count);
}

static void series_free(struct series *series) {
    free(series->suite);
    free(series->workload);
    free(series->implementation);
    free(series->gogc);
    free(series->conditions);
    free(series->cycles);
    free(series->runs);
    curves_free(series->curves);
}

void result_file_free(struct result_file *file) {
    for (struct metadata *metadata = file->metadata;
         metadata < file->metadata + METADATA_GROUP_COUNT; metadata++) {
        for (size_t i = 0; i < metadata->count; i++) {
            free(metadata->items[i].name);
            free(metadata->items[i].value);
        }
        free(metadata->items);
    }
    for (size_t i = 0; i < file->series_count; i++)
        series_free(&file->series[i]);
    free(file->series);
    *file = (struct result_file){0};
}
