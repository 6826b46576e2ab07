#include "linkage.h"

#include <stdlib.h>

char *linkage_get_path(enum linkage linkage, const char *program) {
    static const char *const names[] = {"preloaded", "shared", "static"};
    return text_format("%s/%s-%s", PROGRAMS, program ? program : "contract", names[linkage]);
}

/* The shell does not use dusk, so it prints no statistics of its own. */
struct child linkage_run(enum linkage linkage, struct scenario_run run) {
    char *path = linkage_get_path(linkage, run.program);
    char *script = text_format("%s\nexec env \"$@\"", run.setup_command ? run.setup_command : "");
    struct child child =
        child_run(.argv = STRINGS("sh", "-ec", script, "sh",
                                  linkage == LINKAGE_PRELOADED ? PRELOAD : "LD_PRELOAD=",
                                  run.setting ? run.setting : "DUSK_OPTIONS=", path, run.scenario,
                                  run.argument),
                  .timeout_seconds = 120);
    free(script);
    free(path);
    return child;
}

void linkage_assert_passes(struct scenario_run run) {
    FOR_EACH_LINKAGE(linkage) {
        struct child child = linkage_run(linkage, run);
        assert_child_succeeded(&child);
        cr_assert(!strstr(child.err, "dusk: "), "%s", child.summary);
        child_free(&child);
    }
}

char *create_scratch_directory(void) {
    char *directory = text_format("%s/scratch.XXXXXX", PROGRAMS);
    cr_assert(mkdtemp(directory));
    return directory;
}

void remove_scratch_directory(char *directory) {
    struct child child = child_run(.argv = STRINGS("rm", "-r", directory));
    assert_child_succeeded(&child);
    child_free(&child);
    free(directory);
}
