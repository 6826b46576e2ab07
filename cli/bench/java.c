#include "cli/bench/java.h"

#include <err.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>

#include "cli/layout.h"
#include "cli/path.h"

static char class_directory[PATH_MAX];

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
    return remove(path);
}

static void remove_classes(void) {
    nftw(class_directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

bool java_compile(const char *javac, unsigned timeout_seconds, struct process_result *result) {
    if (!*class_directory) {
        if (!mkdtemp(path_format(class_directory, "%s/dusk-java-XXXXXX", P_tmpdir)))
            err(1, "cannot create a directory for Java's classes in %s", P_tmpdir);
        atexit(remove_classes);
    }
    struct command build = {
        .argv = {javac, "--release", "25", "-d", class_directory, "-sourcepath", "java",
                 "java/Main.java"},
        .directory = layout_get_path(LAYOUT_BENCH_SOURCES),
        .timeout_seconds = timeout_seconds,
        .captures_stderr = true,
    };
    return process_run(&build, result);
}

/* The heap size is fixed near Go's peak, which includes the per-request timestamps of a schedule
 * and the parked threads. */
static double get_heap_mib(const struct configuration *configuration) {
    double growth = *configuration->gogc ? strtod(configuration->gogc, nullptr) / 100 : 1;
    double overhead_bytes =
        configuration->rate * configuration->duration_seconds * 16 + configuration->parked * 1024.0;
    return floor((configuration->live_mib + floor(overhead_bytes / 0x1p20)) * (1.25 + growth)) + 16;
}

void java_add_options(const char **argv, const char *collector,
                      const struct configuration *configuration) {
    static char min_heap_option[32], max_heap_option[32];
    snprintf(min_heap_option, sizeof min_heap_option, "-Xms%.0fm", get_heap_mib(configuration));
    snprintf(max_heap_option, sizeof max_heap_option, "-Xmx%.0fm", get_heap_mib(configuration));
    const char *options[] = {collector,
                             min_heap_option,
                             max_heap_option,
                             "-XX:+AlwaysPreTouch",
                             "-XX:+UseTransparentHugePages",
                             "-XX:+UseCompactObjectHeaders",
                             configuration->suite->is_scheduled
                                 ? "-Xlog:gc,safepoint:stderr:timenanos"
                                 : "-Xlog:gc=warning",
                             "-cp",
                             class_directory,
                             "Main"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        *argv++ = options[i];
}
