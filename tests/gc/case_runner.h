/* Runs each case of a program as a Criterion test. See case.h. */
#pragma once

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <regex.h>
#include <signal.h>

#include "support/child.h"
#include "support/platform.h"
#include "support/require.h"
#include "support/text.h"

enum { MAX_CASE_COUNT = 256 };

/* Criterion copies these to another process, so they hold no pointers. */
struct case_description {
    char program[64], name[128], options[128], abort_pattern[512], stderr_pattern[512];
};

static struct child run_case_program(const char *program, const char *name, const char *options) {
    char *path = text_format("%s/%s", PROGRAM_DIRECTORY, program);
    char *setting = text_format("DUSK_OPTIONS=%s", options);
    struct child child = child_run(.argv = STRINGS(path, name), .env = STRINGS(setting));
    free(path);
    free(setting);
    return child;
}

static struct criterion_test_params list_cases(const char *program,
                                               struct case_description *cases) {
    struct child child = run_case_program(program, nullptr, "");
    REQUIRE_THAT(child_succeeded(&child) && *child.out, "%s", child.summary);
    size_t count = 0;
    for (char *line = strtok(child.out, "\n"); line; line = strtok(nullptr, "\n"), count++) {
        REQUIRE(count < MAX_CASE_COUNT);
        struct case_description *next = &cases[count];
        snprintf(next->program, sizeof next->program, "%s", program);
        REQUIRE(sscanf(line, "%127[^\t]\t%127[^\t]\t%511[^\t]\t%511[^\t]", next->name,
                       next->options, next->abort_pattern, next->stderr_pattern) == 4);
    }
    child_free(&child);
    return cr_make_param_array(struct case_description, cases, count);
}

static bool is_set(const char *field) {
    return strcmp(field, "-") != 0;
}

static void assert_matches(const struct child *child, const char *pattern) {
    regex_t compiled;
    cr_assert(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) == 0);
    cr_assert(regexec(&compiled, child->err, 0, nullptr, 0) == 0, "expected /%s/ from %s", pattern,
              child->summary);
    regfree(&compiled);
}

static void run_and_check_case(const struct case_description *test) {
    if (platform_should_skip(test->name))
        cr_skip("%s", test->name);
    struct child child =
        run_case_program(test->program, test->name, is_set(test->options) ? test->options : "");
    if (is_set(test->abort_pattern)) {
        cr_assert(child.signal == SIGABRT, "expected an abort from %s", child.summary);
        cr_assert(text_count_matches(child.err, "dusk: fatal: ") == 1, "%s", child.summary);
        assert_matches(&child, test->abort_pattern);
    } else {
        assert_child_succeeded(&child);
        if (is_set(test->stderr_pattern))
            assert_matches(&child, test->stderr_pattern);
        else
            cr_assert(!strstr(child.err, "dusk: "), "%s", child.summary);
    }
    child_free(&child);
}

#define PROGRAM(suite, program)                                      \
    ParameterizedTestParameters(suite, cases) {                      \
        static struct case_description cases[MAX_CASE_COUNT];        \
        return list_cases(program, cases);                           \
    }                                                                \
    ParameterizedTest(struct case_description *test, suite, cases) { \
        run_and_check_case(test);                                    \
    }
