#include "cli/report/input.h"

#include "cli/formats/trace_reader.h"
#include "cli/report/log_input.h"
#include "cli/report/recording.h"
#include "cli/report/recording_section.h"
#include "cli/report/result_section.h"
#include "cli/report/trace_input.h"
#include "profile/heap_profile.h"

constexpr int MAX_PROCESSES = 8;
constexpr size_t MAX_RESULT_SIZE = 64 << 20;

struct input input_new(void) {
    return (struct input){document_new(), g_ptr_array_new_with_free_func(recording_free),
                          g_ptr_array_new_with_free_func(g_free)};
}

void input_free(struct input *input) {
    g_ptr_array_unref(input->document);
    g_ptr_array_unref(input->recordings);
    g_ptr_array_unref(input->warnings);
}

/* Searches for the "format" member anywhere in the text: a log may also be JSON, and a tool may
 * have reordered the keys. */
static bool is_result(struct source *source) {
    const GString *text = source->text;
    while (text->len < MAX_RESULT_SIZE && source_advance(source, 0))
        continue;
    const char *name = strstr(text->str, "\"" RESULT_FORMAT "\""), *key = name;
    while (key && key > text->str && (key[-1] == ':' || g_ascii_isspace(key[-1])))
        key--;
    return key && g_str_has_prefix(MAX(key - strlen("\"format\""), text->str), "\"format\"");
}

static void read_result(struct source *source, GPtrArray *document) {
    struct result_file file;
    char error[RESULT_ERROR_SIZE];
    if (!result_file_parse(&file, source->name, source->text->str, source->text->len, error)) {
        source->error = source->error ?: label_new("%s", error);
        return;
    }
    result_section_add(document, source->name, &file);
    result_file_free(&file);
}

static size_t get_activity(const struct recording *recording) {
    return recording->cycles << 24 | MIN(recording->gauges[GAUGE_PAGES].count, 0xffffff);
}

static int compare_activity_descending(const void *a, const void *b) {
    size_t x = get_activity(*(struct recording *const *)a),
           y = get_activity(*(struct recording *const *)b);
    return (x < y) - (x > y);
}

/* Keeps the MAX_PROCESSES most active recordings: a shell script or a build starts many
 * processes that barely allocate. */
static void limit_process_count(struct source *source) {
    GPtrArray *recordings = source->recordings;
    if (recordings->len <= MAX_PROCESSES)
        return;
    g_ptr_array_add(source->warnings,
                    label_new("%s: showing the %d of its %u processes that had the most cycles",
                              source->name, MAX_PROCESSES, recordings->len));
    g_ptr_array_sort(recordings, compare_activity_descending);
    g_ptr_array_set_size(recordings, MAX_PROCESSES);
}

char *input_read(struct input *input, const char *name, FILE *stream) {
    char header[TRACE_HEADER_SIZE];
    size_t size = fread(header, 1, sizeof header, stream);
    struct source source = {name, stream, g_string_new_len(header, (gssize)size),
                            g_ptr_array_new_with_free_func(recording_free),
                            .warnings = input->warnings};
    if (trace_has_signature(header, size))
        trace_input_read(&source);
    else if (is_result(&source))
        read_result(&source, input->document);
    else if (heap_profile_matches_header(source.text->str, source.text->len))
        source_fail(&source, 0, "this is a heap profile: read it with go tool pprof");
    else
        log_input_read(&source);
    limit_process_count(&source);
    g_ptr_array_extend_and_steal(input->recordings, source.recordings);
    g_string_free(source.text, true);
    return source.error;
}

void input_finish(struct input *input) {
    if (input->recordings->len || input->warnings->len)
        recording_section_add(input->document, input->recordings, input->warnings);
}
