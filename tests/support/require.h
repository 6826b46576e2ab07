/* Assertions for programs that do not link Criterion. They work on any thread. */
#pragma once

/* Prints the condition, and exits immediately with status 1. */
#define REQUIRE(condition) REQUIRE_THAT(condition, "%s", "")

/* The same, with a printf message. */
#define REQUIRE_THAT(condition, ...) \
    ((condition) ? (void)0 : require_report_failure(__FILE__, __LINE__, #condition, __VA_ARGS__))

[[noreturn, gnu::format(printf, 4, 5)]] void
require_report_failure(const char *file, int line, const char *condition, const char *format, ...);
