#include "cli/layout.h"

#include <err.h>
#include <libgen.h>
#include <stdlib.h>

#include "cli/exec_status.h"
#include "cli/path.h"

static const char *const relative_directories[LAYOUT_COUNT] = {
    [LAYOUT_LIBRARY] = TO_LIBRARIES,
    [LAYOUT_MALLOC_LIBRARY] = TO_LIBRARIES,
    [LAYOUT_LIBGC] = TO_LIBGC,
    [LAYOUT_BENCH_PROGRAMS] = TO_BENCH_PROGRAMS,
    [LAYOUT_BENCH_SOURCES] = TO_BENCH_SOURCES,
    [LAYOUT_PEERS] = TO_PEERS,
};

static const char *const file_names[LAYOUT_COUNT] = {
    [LAYOUT_LIBRARY] = "/" LIBRARY,
    [LAYOUT_MALLOC_LIBRARY] = "/" MALLOC_LIBRARY,
    [LAYOUT_LIBGC] = "/libgc.so.1",
};

const char *layout_get_path(enum layout_item item) {
    static char paths[LAYOUT_COUNT][PATH_MAX];
    char executable[PATH_MAX], directory[PATH_MAX], canonical[PATH_MAX];
    if (!realpath("/proc/self/exe", executable))
        err(EXIT_INTERNAL_ERROR, "cannot resolve /proc/self/exe to locate dusk's libraries");
    path_format(directory, "%s/%s", *relative_directories[item] == '/' ? "" : dirname(executable),
                relative_directories[item]);
    return path_format(paths[item], "%s%s", realpath(directory, canonical) ?: directory,
                       file_names[item] ?: "");
}
