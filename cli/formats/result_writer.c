#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/formats/result_file.h"

/* JSON strings must be valid UTF-8, and a file name or an environment variable need not be. */
static json_t *encode_string(const char *text) {
    json_t *string = json_string(text);
    if (!string) {
        char *ascii = check_allocation(strdup(text));
        for (char *byte = ascii; *byte; byte++)
            if (*byte & 0x80)
                *byte = '?';
        string = json_string(ascii);
        free(ascii);
    }
    return check_allocation(string);
}

static json_t *encode_number(double value) {
    bool is_integer = value == floor(value) && fabs(value) < 0x1p53;
    return check_allocation(is_integer ? json_integer((json_int_t)value) : json_real(value));
}

static void set_member(json_t *object, const char *key, json_t *value) {
    check_allocation(json_object_set_new(object, key, value) ? nullptr : object);
}

static void append_element(json_t *array, json_t *value) {
    check_allocation(json_array_append_new(array, value) ? nullptr : array);
}

static json_t *encode_metric_keys(const bool selected[METRIC_COUNT]) {
    json_t *keys = json_array();
    for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++)
        if (selected[metric])
            append_element(keys, json_string(metric_formats[metric].key));
    return keys;
}

static json_t *encode_sample(const struct sample *sample) {
    json_t *metrics = json_object();
    for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++)
        if (isfinite(sample->values[metric]))
            set_member(metrics, metric_formats[metric].key, encode_number(sample->values[metric]));
    return metrics;
}

static json_t *encode_curve(const struct curve *curve) {
    json_t *points = json_array();
    for (size_t i = 0; i < curve->count; i++)
        append_element(points, json_pack("[oo]", encode_number(curve->points[i].x),
                                         encode_number(curve->points[i].y)));
    return points;
}

static json_t *encode_series(const struct series *series) {
    json_t *runs = json_array();
    for (size_t run = 0; run < series->run_count; run++)
        append_element(runs, encode_sample(&series->runs[run]));
    json_t *object = json_pack("{ss ss ss ss ss ss so so so}", "suite", series->suite, "workload",
                               series->workload, "contender", series->implementation, "gogc",
                               series->gogc, "conditions", series->conditions, "cycles",
                               series->cycles, "shown", encode_metric_keys(series->shown),
                               "compared", encode_metric_keys(series->compared), "runs", runs);
    if (series->is_excluded_from_mean)
        set_member(object, "apart", json_true());
    for (enum curve_kind kind = 0; kind < CURVE_COUNT; kind++)
        if (series->curves[kind].count)
            set_member(object, curve_names[kind], encode_curve(&series->curves[kind]));
    return object;
}

static void write_value(FILE *stream, json_t *value) {
    json_dumpf(check_allocation(value), stream, JSON_REAL_PRECISION(15));
    json_decref(value);
}

/* Writes one line per metadata group and per series, so that grep and diff work on the file. */
bool result_file_write(const struct result_file *file, FILE *stream) {
    fprintf(stream, "{\"format\": \"%s\", \"version\": %d,\n", RESULT_FORMAT, RESULT_VERSION);
    for (enum metadata_group group = 0; group < METADATA_GROUP_COUNT; group++) {
        const struct metadata *metadata = &file->metadata[group];
        json_t *object = json_object();
        for (size_t i = 0; i < metadata->count; i++)
            set_member(object, metadata->items[i].name, encode_string(metadata->items[i].value));
        fprintf(stream, "\"%s\": ", metadata_group_names[group]);
        write_value(stream, object);
        fputs(",\n", stream);
    }
    fputs("\"series\": [", stream);
    for (size_t i = 0; i < file->series_count; i++) {
        fputs(i ? ",\n" : "\n", stream);
        write_value(stream, encode_series(&file->series[i]));
    }
    fputs("\n]}\n", stream);
    return fflush(stream) == 0 && !ferror(stream);
}
