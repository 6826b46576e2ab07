#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/formats/result_file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
    const char *name;
    const char *text;
    size_t size;
    char *error;
    const char *key;       /* the key being read, for error messages */
    size_t key_occurrence; /* how many keys of that name precede it */
};

/* jansson records no source positions, so search the text for reader->key. Returns 1 if the key
 * is absent. */
static int find_key_line(const struct reader *reader) {
    const char *end = reader->text + reader->size;
    size_t length = strlen(reader->key), key_occurrence = reader->key_occurrence;
    int line = 1;
    for (const char *cursor = reader->text; (size_t)(end - cursor) > length + 2; cursor++) {
        line += *cursor == '\n';
        if (*cursor == '"' && memcmp(cursor + 1, reader->key, length) == 0 &&
            memcmp(cursor + 1 + length, "\":", 2) == 0 && !key_occurrence--)
            return line;
    }
    return 1;
}

__attribute__((format(printf, 2, 3))) static bool set_error(const struct reader *reader,
                                                            const char *format, ...) {
    char cause[RESULT_ERROR_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    snprintf(reader->error, RESULT_ERROR_SIZE, "%s:%d: %s", reader->name, find_key_line(reader),
             cause);
    return false;
}

static bool read_metadata(const struct reader *reader, json_t *object, struct metadata *metadata) {
    const char *name;
    json_t *value;
    if (object && !json_is_object(object))
        return set_error(reader, "\"%s\" is not an object", reader->key);
    json_object_foreach(object, name, value) {
        if (!json_is_string(value))
            return set_error(reader, "a value of \"%s\" is not a string", reader->key);
        metadata_set(metadata, name, json_string_value(value));
    }
    return true;
}

static bool read_string(const struct reader *reader, const json_t *object, const char *key,
                        char **text) {
    const char *value = json_string_value(json_object_get(object, key));
    if (!value)
        return set_error(reader, "a series has no string \"%s\"", key);
    *text = check_allocation(strdup(value));
    return true;
}

static void read_metrics(const json_t *keys, bool selected[METRIC_COUNT]) {
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i)) ?: "";
        for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++)
            selected[metric] |= strcmp(key, metric_formats[metric].key) == 0;
    }
}

static bool is_valid_number(const json_t *value) {
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= 0x1p64;
}

static bool read_runs(const struct reader *reader, const json_t *runs, struct series *series) {
    for (size_t run = 0; run < json_array_size(runs); run++) {
        const json_t *metrics = json_array_get(runs, run);
        if (!json_is_object(metrics))
            return set_error(reader, "run %zu of a series is not an object", run + 1);
        struct sample *sample = APPEND(series->runs, series->run_count);
        for (enum metric metric = METRIC_NONE + 1; metric < METRIC_COUNT; metric++) {
            const json_t *value = json_object_get(metrics, metric_formats[metric].key);
            if (value && !is_valid_number(value))
                return set_error(reader, "\"%s\" is not a number from 0 to 2^64",
                                 metric_formats[metric].key);
            sample->values[metric] = value ? json_number_value(value) : NAN;
        }
    }
    return series->run_count || set_error(reader, "a series has no \"runs\"");
}

static bool read_curve(const json_t *points, struct curve *curve) {
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        const json_t *x = json_array_get(point, 0), *y = json_array_get(point, 1);
        if (!is_valid_number(x) || !is_valid_number(y) ||
            (i && json_number_value(x) < curve->points[i - 1].x))
            return false;
        curve_add(curve, json_number_value(x), json_number_value(y));
    }
    return !points || json_is_array(points);
}

static bool read_series(const struct reader *reader, const json_t *object, struct series *series) {
    for (enum curve_kind kind = 0; kind < CURVE_COUNT; kind++)
        if (!read_curve(json_object_get(object, curve_names[kind]), &series->curves[kind]))
            return set_error(reader,
                             "\"%s\" is not an ordered list of pairs of numbers from 0 to 2^64",
                             curve_names[kind]);
    series->is_excluded_from_mean = json_is_true(json_object_get(object, "apart"));
    read_metrics(json_object_get(object, "shown"), series->shown);
    read_metrics(json_object_get(object, "compared"), series->compared);
    return read_string(reader, object, "suite", &series->suite) &&
           read_string(reader, object, "workload", &series->workload) &&
           read_string(reader, object, "contender", &series->implementation) &&
           read_string(reader, object, "gogc", &series->gogc) &&
           read_string(reader, object, "conditions", &series->conditions) &&
           read_string(reader, object, "cycles", &series->cycles) &&
           read_runs(reader, json_object_get(object, "runs"), series);
}

static json_t *select_key(struct reader *reader, const json_t *root, const char *key) {
    reader->key = key;
    return json_object_get(root, key);
}

static bool read_root(struct reader *reader, const json_t *root, struct result_file *file) {
    if (strcmp(json_string_value(select_key(reader, root, "format")) ?: "", RESULT_FORMAT) != 0)
        return set_error(reader, "this is JSON, but not a result of dusk bench");
    json_int_t version = json_integer_value(select_key(reader, root, "version"));
    if (version < 1)
        return set_error(reader, "\"version\" is not a positive integer");
    if (version > RESULT_VERSION)
        return set_error(reader,
                         "a result of version %lld needs a later dusk: this one reads up to %d",
                         version, RESULT_VERSION);
    for (enum metadata_group group = 0; group < METADATA_GROUP_COUNT; group++)
        if (!read_metadata(reader, select_key(reader, root, metadata_group_names[group]),
                           &file->metadata[group]))
            return false;
    const json_t *series = select_key(reader, root, "series");
    if (!json_is_array(series))
        return set_error(reader, "there is no list of \"series\"");
    for (reader->key = "suite"; reader->key_occurrence < json_array_size(series);
         reader->key_occurrence++)
        if (!read_series(reader, json_array_get(series, reader->key_occurrence),
                         result_file_add_series(file)))
            return false;
    return true;
}

bool result_file_parse(struct result_file *file, const char *name, const char *text, size_t size,
                       char error[RESULT_ERROR_SIZE]) {
    size_t bom_size = strlen(BYTE_ORDER_MARK);
    bom_size = size >= bom_size && memcmp(text, BYTE_ORDER_MARK, bom_size) == 0 ? bom_size : 0;
    *file = (struct result_file){0};
    json_error_t parse_error;
    json_t *root = json_loadb(text + bom_size, size - bom_size, 0, &parse_error);
    if (!root) {
        snprintf(error, RESULT_ERROR_SIZE, "%s:%d: not a result of dusk bench: %s", name,
                 parse_error.line, parse_error.text);
        return false;
    }
    bool succeeded = read_root(&(struct reader){name, text, size, .error = error}, root, file);
    json_decref(root);
    if (!succeeded)
        result_file_free(file);
    return succeeded;
}

/* JSON contains no NUL byte, so reading up to the first NUL gets all of a result file and little
 * of a binary file. */
bool result_file_read(struct result_file *file, const char *path, char error[RESULT_ERROR_SIZE]) {
    char *text = nullptr;
    size_t capacity = 0;
    FILE *stream = fopen(path, "re");
    ssize_t size = stream ? getdelim(&text, &capacity, '\0', stream) : -1;
    bool succeeded = size >= 0 || (stream && feof(stream));
    if (succeeded)
        succeeded = result_file_parse(file, path, text ?: "", size < 0 ? 0 : (size_t)size, error);
    else
        snprintf(error, RESULT_ERROR_SIZE, "%s: %s", path, strerror(errno));
    if (stream)
        fclose(stream);
    free(text);
    return succeeded;
}
