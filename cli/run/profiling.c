#include "cli/run/profiling.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/exec_status.h"
#include "cli/formats/extension.h"
#include "cli/formats/trace_reader.h"
#include "cli/path.h"
#include "profile/heap_profile.h"

enum { KEY_TRACE = 0x200, KEY_HEAP_PROFILE, KEY_LEAKS, KEY_LEAK_STATUS };

static struct {
    const char *trace, *heap_profile;
    bool leaks;
    char leak_status[4];
} selected;

static void parse_leak_status(const char *text, const struct argp_state *state) {
    char *end = nullptr;
    long status = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || status < 0 || status > 255)
        argp_error(state, "--leak-status takes a number from 0 to 255, not '%s'", text);
    snprintf(selected.leak_status, sizeof selected.leak_status, "%u", (unsigned char)status);
}

static void check_output_name(const struct argp_state *state, const char *option, const char *path,
                              const char *suggested_extension, const char *accepted_extensions) {
    if (!*path || strcmp(path, "--") == 0)
        argp_error(state, "--%s takes the name of a file", option);
    const char *extension = extension_find_conflict(path, accepted_extensions);
    if (extension)
        argp_error(
            state,
            "--%s writes an uncompressed protocol buffer, but '%s' ends in %s: name it FILE.%s",
            option, path, extension, suggested_extension);
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    if (key == KEY_TRACE) {
        check_output_name(state, "trace", argument, "trace",
                          "trace pftrace perfetto-trace pb proto");
        selected.trace = argument;
    } else if (key == KEY_HEAP_PROFILE) {
        check_output_name(state, "heap-profile", argument, "pprof", "pprof pb proto");
        selected.heap_profile = argument;
    } else if (key == KEY_LEAKS) {
        selected.leaks = true;
    } else if (key == KEY_LEAK_STATUS) {
        parse_leak_status(argument, state);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp profiling_parser = {
    .options =
        (const struct argp_option[]){
            {"trace", KEY_TRACE, "FILE",
             .doc = "Record cycles, pauses, the heap's size and "
                    "goroutines, for Perfetto or `dusk report`"},
            {"heap-profile", KEY_HEAP_PROFILE, "FILE",
             .doc = "Sample allocations and their stacks, for `go tool pprof`. FILE is written at "
                    "exit, and %p in it stands for the process ID"},
            {"leaks", KEY_LEAKS, .doc = "At exit, list the malloc blocks that nothing reaches"},
            {"leak-status", KEY_LEAK_STATUS, "N",
             .doc = "As --leaks, and exit with status N if there are any"},
            {0}},
    .parser = parse_option,
};

/* If DUSK_OPTIONS names a setting twice, the last value applies. */
static void add_setting(const char *name, const char *value) {
    const char *existing = getenv("DUSK_OPTIONS") ?: "";
    char *list;
    if (asprintf(&list, "%s%s%s=%s", existing, *existing ? "," : "", name, value) < 0 ||
        setenv("DUSK_OPTIONS", list, 1) != 0)
        err(EXIT_INTERNAL_ERROR, "cannot set DUSK_OPTIONS");
    free(list);
}

/* The path is made absolute, because child processes may have another working directory. */
static void add_path_setting(const char *name, const char *user_path) {
    char directory[PATH_MAX] = "", path[PATH_MAX];
    if (*user_path != '/' && !getcwd(directory, sizeof directory))
        err(EXIT_INTERNAL_ERROR, "cannot get the working directory");
    path_format(path, "%s%s%s", directory, *directory ? "/" : "", user_path);
    if (strpbrk(path, ",\n") || strchr(" \t\r\"'", path[strlen(path) - 1]))
        errx(EXIT_INTERNAL_ERROR,
             "cannot use '%s': a path in DUSK_OPTIONS must have no comma or newline, and must not "
             "end in a space or a quote",
             path);
    add_setting(name, path);
}

/* An omitted option argument makes the next argument the output path, so only a file that
 * already has the output's format may be overwritten. */
static void check_existing_format(const char *format_name, const char *path,
                                  bool (*has_signature)(const char *, size_t)) {
    struct stat existing_file;
    if (stat(path, &existing_file) != 0 || !S_ISREG(existing_file.st_mode) ||
        !existing_file.st_size)
        return;
    char header[HEAP_PROFILE_HEADER_BYTES];
    FILE *file = fopen(path, "re");
    if (!file)
        err(EXIT_INTERNAL_ERROR, "cannot write the %s '%s'", format_name, path);
    size_t size = fread(header, 1, sizeof header, file);
    fclose(file);
    if (!has_signature(header, size))
        errx(EXIT_INTERNAL_ERROR, "cannot write the %s '%s': it exists, and is not a %s",
             format_name, path, format_name);
}

/* Unlinks an existing trace instead of truncating it, because another process may have it
 * mapped. */
static void create_trace_file(const char *user_path) {
    char target[PATH_MAX];
    struct stat existing_file;
    bool exists = realpath(user_path, target) && stat(target, &existing_file) == 0;
    if (exists && !S_ISREG(existing_file.st_mode))
        errx(EXIT_INTERNAL_ERROR, "cannot write the trace '%s': it exists, and is not a trace",
             user_path);
    check_existing_format("trace", user_path, trace_has_signature);
    int file = exists && (access(target, W_OK) != 0 || unlink(target) != 0)
                   ? -1
                   : open(user_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        err(EXIT_INTERNAL_ERROR, "cannot write the trace '%s'", user_path);
    close(file);
}

/* The profile is written at exit, so validate its path before the program runs. */
static void check_profile_path(const char *user_path) {
    char directory[PATH_MAX];
    struct stat existing_file;
    if (stat(user_path, &existing_file) == 0 && S_ISDIR(existing_file.st_mode))
        errx(EXIT_INTERNAL_ERROR, "cannot write the heap profile '%s': it is a directory",
             user_path);
    check_existing_format("heap profile", user_path, heap_profile_matches_header);
    bool exists = lstat(user_path, &existing_file) == 0;
    if ((exists && access(user_path, W_OK) != 0) ||
        ((!exists || S_ISREG(existing_file.st_mode)) &&
         access(dirname(path_format(directory, "%s", user_path)), W_OK) != 0))
        err(EXIT_INTERNAL_ERROR, "cannot write the heap profile '%s'", user_path);
}

/* A killed program writes no profile, and the previous run's would be mistaken for its output. */
static void truncate_old_profile(const char *user_path) {
    struct stat existing_file;
    if (stat(user_path, &existing_file) == 0 && S_ISREG(existing_file.st_mode) &&
        truncate(user_path, 0) != 0)
        err(EXIT_INTERNAL_ERROR, "cannot write the heap profile '%s'", user_path);
}

bool profiling_checks_leaks(void) {
    return selected.leaks || *selected.leak_status;
}

void profiling_apply(void) {
    if (selected.heap_profile) {
        add_path_setting("heap_profile", selected.heap_profile);
        check_profile_path(selected.heap_profile);
    }
    if (selected.trace) {
        add_path_setting("trace", selected.trace);
        create_trace_file(selected.trace);
    }
    if (selected.heap_profile)
        truncate_old_profile(selected.heap_profile);
    if (profiling_checks_leaks())
        add_setting("leaks", "1");
    if (*selected.leak_status)
        add_setting("leak_status", selected.leak_status);
}
