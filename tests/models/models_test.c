/* Spin finds no fault in any model, and finds one as soon as a step is taken out. A model names
 * each step that it can do without by a macro, WITHOUT_SOMETHING. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <glob.h>

#include "cli/scratch.h"
#include "support/require.h"

#define STEP "def WITHOUT_"

enum { MAX_CHECK_COUNT = 128 };

struct check {
    char model[256];
    char macro[64]; /* empty for the whole model */
};

static size_t add_checks(const char *model, struct check *checks, size_t count) {
    char *text = text_read_file(model);
    REQUIRE_THAT(strstr(text, STEP), "%s has no step to take out", model);
    for (const char *step = text; step; step = strstr(step + 1, STEP), count++) {
        REQUIRE(count < MAX_CHECK_COUNT);
        snprintf(checks[count].model, sizeof checks->model, "%s", model);
        REQUIRE(step == text || sscanf(step, "def %63s", checks[count].macro) == 1);
    }
    free(text);
    return count;
}

TestSuite(models, .init = scratch_enter, .fini = scratch_leave);

ParameterizedTestParameters(models, hold_and_need_each_step) {
    static struct check checks[MAX_CHECK_COUNT];
    size_t count = 0;
    glob_t models;
    REQUIRE(glob(MODELS "/*.pml", 0, nullptr, &models) == 0);
    for (size_t i = 0; i < models.gl_pathc; i++)
        count = add_checks(models.gl_pathv[i], checks, count);
    globfree(&models);
    return cr_make_param_array(struct check, checks, count);
}

ParameterizedTest(struct check *check, models, hold_and_need_each_step) {
    bool is_whole = !*check->macro;
    /* A fault is found soon, so there optimising would take longer than it saves. */
    shell("cp \"$1\" model.pml; spin -a ${2:+-D$2} model.pml; cc $3 -w -DSAFETY -o pan pan.c",
          check->model, check->macro, is_whole ? "-O1" : "-O0");
    struct child child =
        child_run(.argv = STRINGS("./pan", "-m100000", "-w22"), .timeout_seconds = 300);
    assert_child_succeeded(&child);
    bool as_expected = is_whole
                           ? strstr(child.out, "errors: 0") && !strstr(child.out, "too small") &&
                                 !strstr(child.out, "not completed")
                           : strstr(child.out, "pan:1: assertion violated") ||
                                 strstr(child.out, "pan:1: invalid end state");
    cr_assert(as_expected, "%s %s\n%s", check->model, check->macro, child.out);
    child_free(&child);
}
