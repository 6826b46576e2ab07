/* dusk report: argument parsing, and file input and output. */
#include <argp.h>
#include <err.h>

#include "cli/commands.h"
#include "cli/formats/extension.h"
#include "cli/report/html.h"
#include "cli/report/input.h"
#include "cli/report/svg.h"
#include "cli/report/terminal.h"

struct arguments {
    char **files;
    const char *output;
    char *plot;
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0,
     "Write an HTML page with charts to FILE, or to standard output for '-'. FILE.svg gets the "
     "first chart alone, and FILE.txt the summary. The extension of any other format is an error",
     0},
    {"plot", 'p', "CHART", 0,
     "Write this chart alone, as SVG: latency, utilisation, gogc, timeline or pauses. The second "
     "of a kind is latency-2, and so on",
     0},
    {0},
};

#define TEXT_EXTENSIONS "txt text"

/* Guards against `dusk report -o *.log`, which makes the first log the output. */
static bool is_input_format(const char *path) {
    FILE *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : nullptr;
    if (!stream)
        return false;
    struct input input = input_new();
    g_autofree char *error = input_read(&input, path, stream);
    input_free(&input);
    fclose(stream);
    return !error;
}

static void check_output(struct argp_state *state, const char *output, const char *plot) {
    if (is_input_format(output))
        argp_error(state, "the output would overwrite '%s', which is a result, a trace or a log",
                   output);
    const char *extension =
        extension_find_conflict(output, plot ? "svg" : "html htm svg " TEXT_EXTENSIONS);
    if (extension && plot)
        argp_error(state, "--plot writes SVG, but '%s' ends in %s: name it FILE.svg", output,
                   extension);
    if (extension)
        argp_error(
            state,
            "cannot write the %s format to '%s': name the output FILE.html, FILE.svg or FILE.txt",
            extension, output);
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    struct arguments *arguments = state->input;
    switch (key) {
    case 'o':
        arguments->output = argument;
        return 0;
    case 'p':
        arguments->plot = g_strstrip(argument);
        return 0;
    case ARGP_KEY_ARGS:
        arguments->files = state->argv + state->next;
        if (arguments->output)
            check_output(state, arguments->output, arguments->plot);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name a result, a trace or a gctrace log, or '-' for standard input");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool read_file(struct input *input, const char *path) {
    bool is_stdio = g_str_equal(path, "-");
    FILE *stream = is_stdio ? stdin : fopen(path, "re");
    g_autofree char *error = stream ? input_read(input, is_stdio ? "stdin" : path, stream)
                                    : label_new("%s: %s", path, g_strerror(errno));
    if (stream && !is_stdio)
        fclose(stream);
    if (error)
        warnx("%s", error);
    return !error;
}

static bool draw_plot(GString *out, const GPtrArray *document, const char *id) {
    g_autoptr(GPtrArray) charts = document_list_charts(document);
    g_autoptr(GString) ids = g_string_new(nullptr);
    for (unsigned i = 0; i < charts->len; i++) {
        struct chart *chart = charts->pdata[i];
        if (!id || g_ascii_strcasecmp(id, chart->id) == 0) {
            svg_draw(out, chart);
            return true;
        }
        g_string_append_printf(ids, "\n  %-16s%s", chart->id, chart->subtitle);
    }
    if (charts->len)
        warnx("there is no chart '%s'. These files give:%s", id, ids->str);
    else
        warnx("these files give only tables, and no chart");
    return false;
}

static bool write_file(const char *path, const GString *text) {
    bool is_stdio = !path || g_str_equal(path, "-");
    FILE *stream = is_stdio ? stdout : fopen(path, "we");
    bool written = stream && fwrite(text->str, 1, text->len, stream) == text->len;
    if (stream && fclose(stream) == 0 && written)
        return true;
    warn("cannot write %s", is_stdio ? "the report" : path);
    return false;
}

static bool write_report(const struct arguments *arguments, const GPtrArray *document) {
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *output = arguments->output;
    if (arguments->plot || (output && extension_is_one_of(output, "svg")))
        return draw_plot(text, document, arguments->plot) && write_file(output, text);
    if (!output || extension_is_one_of(output, TEXT_EXTENSIONS))
        terminal_write(text, document);
    else
        html_write(text, document);
    return write_file(output, text);
}

int report_main(int argc, char **argv) {
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "FILE...",
        .doc =
            "Summarise results, traces and gctrace logs, or draw them on one page.\v"
            "A FILE comes from 'dusk bench --json' or 'dusk run --trace', or holds the output of "
            "a program that ran with gctrace=1, on dusk or on Go. '-' is standard input. The "
            "exit status is 1 if a file cannot be read or written.\n\n"
            "Examples:\n"
            "  dusk report gc.log                        the summary, in the terminal\n"
            "  dusk report dusk.log go.log -o gc.html    two programs on one page\n"
            "  dusk report lab.json -p gogc -o gogc.svg  one chart\n"
            "  journalctl -u app | dusk report -         a service's log",
    };
    struct arguments arguments = {0};
    if (argp_parse(&parser, argc, argv, 0, nullptr, &arguments))
        return argp_err_exit_status;
    struct input input = input_new();
    bool succeeded = true;
    for (char **file = arguments.files; *file; file++)
        succeeded &= read_file(&input, *file);
    for (unsigned i = 0; (arguments.output || arguments.plot) && i < input.warnings->len; i++)
        warnx("%s", (char *)input.warnings->pdata[i]);
    if (succeeded) {
        input_finish(&input);
        succeeded = write_report(&arguments, input.document);
    }
    input_free(&input);
    return !succeeded;
}
