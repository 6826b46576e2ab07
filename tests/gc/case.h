/* Cases that each need a process of their own. A program is linked from any number of them:
 * `PROGRAM NAME` runs one, and `PROGRAM` lists them for cases_test.c, which runs them all.
 *
 *     CASE(frees_twice, .options = "verify=1", .abort_pattern = "already freed") { ...
 * REQUIRE(...); }
 */
#pragma once

#include "support/require.h"

struct test_case {
    const char *name;
    void (*run)(void);
    const char *options;        /* DUSK_OPTIONS */
    const char *abort_pattern;  /* it aborts, and stderr matches this extended regex */
    const char *stderr_pattern; /* it succeeds, and stderr matches. If null, dusk is silent */
};

#define CASE(name, ...)                                                        \
    static void case_##name(void);                                             \
    static const struct test_case *const entry_##name                          \
        __attribute__((section("test_cases"), used)) =                         \
            &(const struct test_case){#name, .run = case_##name, __VA_ARGS__}; \
    static void case_##name(void)

#define NOT_INLINED __attribute__((noinline))
