/* A saved result of `dusk bench`, with the only reader and writer of its JSON.
 * docs/benchmarks.md specifies the format. Times are in nanoseconds and sizes in bytes.
 *
 * A release may add keys without changing RESULT_VERSION, so the reader ignores unknown keys. */
#pragma once

#include <stdio.h>

#include "cli/formats/curve.h"
#include "cli/formats/metric.h"

#define RESULT_FORMAT "dusk-bench"
constexpr int RESULT_VERSION = 1;
constexpr size_t RESULT_ERROR_SIZE = 512;

/* The name of the implementation whose requests do no work. */
#define RESULT_NOISE_FLOOR "noise"

struct metadata_entry {
    char *name;
    char *value;
};

struct metadata {
    struct metadata_entry *items;
    size_t count;
};

enum metadata_group {
    METADATA_INVOCATION,
    METADATA_MACHINE,
    METADATA_VERSIONS,
    METADATA_SETTINGS,
    METADATA_GROUP_COUNT
};
extern const char *const metadata_group_names[METADATA_GROUP_COUNT];

/* The runs of one workload on one implementation. Series with equal suite, workload and gogc
 * form a row: they are adjacent, ratios are relative to the first, and runs with equal index
 * belong to one round. */
struct series {
    char *suite;
    char *workload;
    char *implementation;
    char *gogc;       /* an integer or "off" with --gogc, otherwise "" */
    char *conditions; /* such as "1 thread, 150 MiB live" */
    char *cycles; /* cycle counts by marking mode over all runs, such as "12 hybrid, 9 minor", or ""
                   */
    bool shown[METRIC_COUNT];    /* the metrics that the suite's tables show */
    bool compared[METRIC_COUNT]; /* the metrics that have ratio columns */
    bool is_excluded_from_mean;  /* excluded from geometric means over workloads */
    struct sample *runs;
    size_t run_count; /* at least 1 */
    struct curve curves[CURVE_COUNT];
};

/* Owns all memory that it references. No string is null, and every curve coordinate is finite. */
struct result_file {
    struct metadata metadata[METADATA_GROUP_COUNT];
    struct series *series;
    size_t series_count;
};

/* On failure `error` is "NAME:LINE: cause", and `file` needs no result_file_free. */
[[nodiscard]] bool result_file_parse(struct result_file *file, const char *name, const char *text,
                                     size_t size, char error[RESULT_ERROR_SIZE]);
[[nodiscard]] bool result_file_read(struct result_file *file, const char *path,
                                    char error[RESULT_ERROR_SIZE]);

/* Returns false and sets errno on a write error. */
[[nodiscard]] bool result_file_write(const struct result_file *file, FILE *stream);

void result_file_free(struct result_file *file);

/* Appends a zeroed series. The next call invalidates the returned pointer. */
struct series *result_file_add_series(struct result_file *file);

/* Copies `name` and `value`, replacing any entry with that name. */
void metadata_set(struct metadata *metadata, const char *name, const char *value);

/* Returns nullptr if no entry has that name. */
const char *metadata_get(const struct metadata *metadata, const char *name);
