/* dusk bench: measures and saves results, or compares two saved results. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/bench/arguments.h"
#include "cli/bench/compare.h"
#include "cli/bench/measure.h"
#include "cli/bench/metadata.h"
#include "cli/commands.h"
#include "cli/layout.h"

constexpr int EXIT_USAGE = 2;
constexpr int EXIT_INCONCLUSIVE = 3;

/* Prints every setting that differs from the defaults, above the tables. */
static void print_conditions(const struct request *request, const struct metadata *settings) {
    for (size_t i = 0; i < settings->count; i++)
        printf("%s=%s\n", settings->items[i].name, settings->items[i].value);
    if (request->scale != 1)
        printf("Scale: %g\n", request->scale);
    if (request->threads)
        printf("Threads: %u\n", request->threads);
    if (request->cores)
        printf("Cores: %u\n", request->cores);
    if (request->live_mib)
        printf("Live heap: %u MiB\n", request->live_mib);
    if (request->rate)
        printf("Requests a second: %u\n", request->rate);
    if (request->duration_seconds)
        printf("Duration: %g s\n", request->duration_seconds);
    if (request->parked)
        printf("Parked goroutines: %u\n", request->parked);
}

/* Opens without truncating, so that an invalid path fails before any measurement and an existing
 * result survives until the new one is complete. With "-", the tables go to standard error. */
static int open_json(const char *path) {
    bool is_stdout = strcmp(path, "-") == 0;
    int descriptor = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        err(EXIT_USAGE, "--json '%s'", path);
    if (is_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return descriptor;
}

static void save_results(const struct result_file *results, int descriptor, const char *path) {
    struct stat status;
    bool must_truncate =
        strcmp(path, "-") != 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    FILE *stream = fdopen(descriptor, "w");
    if (!stream || (must_truncate && ftruncate(descriptor, 0) != 0) ||
        !result_file_write(results, stream) || fclose(stream) != 0)
        err(1, "cannot write %s", path);
}

/* The workloads are packaged separately from the command. */
static void check_workloads_installed(void) {
    const char *directory = layout_get_path(LAYOUT_BENCH_PROGRAMS);
    if (access(directory, F_OK) != 0)
        errx(1,
             "the workloads are not installed in %s: install the dusk-bench package, or run 'meson "
             "install --tags bench' in dusk's build directory",
             directory);
}

static int measure_suites(const struct request *request, struct result_file *results) {
    check_workloads_installed();
    int json = request->json ? open_json(request->json) : -1;
    print_conditions(request, &results->metadata[METADATA_SETTINGS]);
    bool passed = true;
    for (const struct suite *suite = suites; suite->name; suite++)
        if (request_selects_suite(request, suite))
            passed &= measure_suite(request, suite, results);
    if (request->json)
        save_results(results, json, request->json);
    return !passed;
}

static int compare_files(const struct bench_arguments *arguments) {
    struct result_file files[2];
    char error[RESULT_ERROR_SIZE];
    for (size_t i = 0; i < 2; i++)
        if (!result_file_read(&files[i], arguments->files[i], error))
            errx(EXIT_USAGE, "%s", error);
    struct comparison comparison =
        compare_results(&files[0], &files[1], arguments->tolerance_percent);
    result_file_free(&files[0]);
    result_file_free(&files[1]);
    if (!comparison.metric_count)
        errx(EXIT_USAGE, "%s and %s have nothing that can be compared", arguments->files[0],
             arguments->files[1]);
    if (comparison.verdict_counts[VERDICT_WORSE])
        return EXIT_FAILURE;
    bool is_inconclusive =
        comparison.verdict_counts[VERDICT_INCONCLUSIVE] || comparison.uncompared_count;
    return is_inconclusive ? EXIT_INCONCLUSIVE : EXIT_SUCCESS;
}

int bench_main(int argc, char **argv) {
    struct result_file results = {0};
    struct bench_arguments arguments;
    metadata_collect(&results, argv); /* before parsing reorders them */
    bench_parse_arguments(argc, argv, &arguments);
    setlinebuf(stdout);
    int status = arguments.compare ? compare_files(&arguments)
                                   : measure_suites(&arguments.request, &results);
    request_free(&arguments.request);
    result_file_free(&results);
    if (ferror(stdout))
        errx(1, "cannot write the results");
    return status;
}
