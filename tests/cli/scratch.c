#include "scratch.h"

#include <stdlib.h>
#include <unistd.h>

char scratch[] = "/tmp/dusk-cli-XXXXXX";

void scratch_enter(void) {
    unsetenv("LD_LIBRARY_PATH"); /* Meson points it at the build directory */
    cr_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

void scratch_leave(void) {
    shell("rm -rf \"$1\"", scratch);
}

void scratch_shell(const char *const *argv) {
    struct child child = child_run(.argv = argv);
    assert_child_succeeded(&child);
    child_free(&child);
}

void scratch_write(const char *path, const char *text) {
    shell("mkdir -p \"$(dirname \"$1\")\"; printf %s \"$2\" >\"$1\"; chmod +x \"$1\"", path, text);
}

void expect_output(struct child child, const char *text) {
    assert_child_succeeded(&child);
    cr_assert(strstr(child.out, text), "expected \"%s\" in \"%s\" from %s", text, child.out,
              child.summary);
    child_free(&child);
}

void expect_failure(struct child child, int status, const char *text) {
    cr_assert_eq(child.status, status, "%s", child.summary);
    assert_child_stderr_contains(&child, text);
    child_free(&child);
}
