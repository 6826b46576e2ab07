#include "cli/bench/implementation.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/bench/java.h"
#include "cli/bench/process.h"
#include "cli/layout.h"
#include "cli/path.h"
#include "cli/run/preload.h"

constexpr unsigned PREPARE_TIMEOUT_SECONDS = 600;

#define FAIL_RESOLVE(resolved, status, ...) \
    (snprintf((resolved)->error, sizeof(resolved)->error, __VA_ARGS__), status)

/* Stores PEERS/DIRECTORY/NAME in `path` if it exists, and otherwise `name`, for the system's
 * search path. */
static void find_peer(char path[PATH_MAX], const char *peers, const char *directory,
                      const char *name) {
    if (!peers || access(path_format(path, "%s/%s/%s", peers, directory, name), F_OK) != 0)
        path_format(path, "%s", name);
}

/* `go tool -n` builds the tool in Go's cache and prints its path. */
static enum resolve_status resolve_go(struct resolved_implementation *resolved, const char *peers) {
    char sources[PATH_MAX];
    find_peer(resolved->go, peers, "bin", "go");
    struct command build = {
        .argv = {resolved->go, "tool", "-n", resolved->implementation->go_package},
        .settings = {"GOTOOLCHAIN=local", "GOPROXY=off", "GOWORK=off", "CGO_ENABLED=0"},
        .directory = path_format(sources, "%s/go", layout_get_path(LAYOUT_BENCH_SOURCES)),
        .timeout_seconds = PREPARE_TIMEOUT_SECONDS,
        .captures_stderr = true,
    };
    struct process_result result;
    bool built = process_run(&build, &result);
    int length = (int)strcspn(result.output, "\n");
    if (result.not_found)
        return FAIL_RESOLVE(resolved, RESOLVE_MISSING, "there is no go command");
    if (!built && strstr(result.output, "requires go"))
        return FAIL_RESOLVE(resolved, RESOLVE_MISSING, "%.*s", length, result.output);
    if (!built)
        return FAIL_RESOLVE(resolved, RESOLVE_BROKEN, "go %s:\n%.2000s", result.failure,
                            result.output);
    path_format(resolved->program, "%.*s", length, result.output);
    return RESOLVE_READY;
}

static enum resolve_status resolve_java(struct resolved_implementation *resolved,
                                        const char *peers) {
    static bool built; /* compiled once for all JVM collectors */
    char javac[PATH_MAX];
    struct process_result result;
    find_peer(javac, peers, "bin", "javac");
    find_peer(resolved->program, peers, "bin", "java");
    built = built || java_compile(javac, PREPARE_TIMEOUT_SECONDS, &result);
    if (built)
        return RESOLVE_READY;
    if (result.not_found || strstr(result.output, "release version"))
        return FAIL_RESOLVE(resolved, RESOLVE_MISSING, "there is no javac of release 25 or later");
    return FAIL_RESOLVE(resolved, RESOLVE_BROKEN, "javac %s:\n%.2000s", result.failure,
                        result.output);
}

static bool run_query(const struct resolved_implementation *resolved, const char *program,
                      const char *argument, struct process_result *result) {
    struct command command = {
        .argv = {program, argument},
        .settings = {*resolved->preload ? resolved->preload : nullptr},
        .directory = "/",
        .timeout_seconds = PREPARE_TIMEOUT_SECONDS,
        .captures_stderr = true,
    };
    return process_run(&command, result);
}

bool implementation_query_version(struct resolved_implementation *resolved) {
    const struct implementation *implementation = resolved->implementation;
    const char *argument = implementation->jvm_option ? "--version"
                           : *resolved->go            ? "version"
                                                      : "identify";
    const char *field_name = implementation->jvm_option ? "openjdk"
                             : *resolved->go            ? "go version"
                                                        : "version";
    struct process_result result;
    return implementation->package_name &&
           run_query(resolved, *resolved->go ? resolved->go : resolved->program, argument,
                     &result) &&
           process_get_output_field(&result, field_name, resolved->version,
                                    sizeof resolved->version);
}

static enum resolve_status check_malloc(struct resolved_implementation *resolved) {
    const struct implementation *implementation = resolved->implementation;
    struct process_result result;
    char provider[1024], preloaded[8];
    if (!run_query(resolved, resolved->program, "identify", &result) ||
        !process_get_output_field(&result, "malloc", provider, sizeof provider) ||
        !process_get_output_field(&result, "preloaded", preloaded, sizeof preloaded))
        return FAIL_RESOLVE(resolved, RESOLVE_BROKEN, "the identification run %s:\n%.2000s",
                            *result.failure ? result.failure
                                            : "printed no malloc and preloaded fields",
                            result.output);
    if (implementation->preload && strcmp(preloaded, "1") != 0)
        return FAIL_RESOLVE(resolved, RESOLVE_MISSING, "%s cannot be loaded",
                            implementation->preload);
    if (strncmp(basename(provider), implementation->malloc_provider,
                strlen(implementation->malloc_provider)) != 0)
        return FAIL_RESOLVE(resolved, RESOLVE_BROKEN, "%s does not provide malloc: %s does",
                            implementation->malloc_provider, provider);
    return RESOLVE_READY;
}

enum resolve_status implementation_resolve(struct resolved_implementation *resolved,
                                           const struct implementation *implementation,
                                           const struct request *request) {
    *resolved = (struct resolved_implementation){.implementation = implementation};
    if (implementation->go_package)
        return resolve_go(resolved, request->peers);
    if (implementation->jvm_option)
        return resolve_java(resolved, request->peers);
    path_format(resolved->program, "%s/%s", layout_get_path(LAYOUT_BENCH_PROGRAMS),
                implementation->program);
    if (access(resolved->program, X_OK) != 0)
        return FAIL_RESOLVE(resolved, RESOLVE_MISSING, "%s was not built", implementation->program);
    if (implementation->preload) {
        char library[PATH_MAX];
        if (implementation->package_name)
            find_peer(library, request->peers, "lib", implementation->preload);
        else
            path_format(library, "%s",
                        layout_get_path(implementation->is_libgc_compat ? LAYOUT_LIBGC
                                                                        : LAYOUT_MALLOC_LIBRARY));
        const char *preload_error = preload_check_path(library);
        if (preload_error)
            return FAIL_RESOLVE(resolved, RESOLVE_BROKEN, "cannot preload %.2000s: %s", library,
                                preload_error);
        path_format(resolved->preload,
                    implementation->is_libgc_compat ? "LD_PRELOAD=%s:%s" : "LD_PRELOAD=%s", library,
                    layout_get_path(LAYOUT_LIBRARY));
    }
    return implementation->malloc_provider ? check_malloc(resolved) : RESOLVE_READY;
}
