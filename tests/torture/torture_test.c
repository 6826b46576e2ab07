/* Runs each build for a few seconds, and until every action and collector policy has been covered.
 */
#include <criterion/criterion.h>
#include <signal.h>

#include "support/child.h"
#include "support/text.h"

#define TORTURE (PROGRAM_DIRECTORY "/torture")
#define TORTURE_CHECKED (PROGRAM_DIRECTORY "/torture-checked")

constexpr unsigned TIMEOUT_SECONDS = 300;

static void run_torture(const char *program, const char *object_kind, const char *options) {
    struct child child = child_run(.argv = STRINGS(program, "3", object_kind),
                                   .env = STRINGS(options), .timeout_seconds = TIMEOUT_SECONDS);
    assert_child_succeeded(&child);
    cr_assert(!strstr(child.out, "injected") == !strstr(program, "torture-checked"), "%s",
              child.out);
    child_free(&child);
}

Test(torture, typed) {
    run_torture(TORTURE, "typed", "DUSK_OPTIONS=GOMAXPROCS=4");
}

Test(torture, conservative_and_verified) {
    run_torture(TORTURE, "plain", "DUSK_OPTIONS=verify=1,checks=1");
}

Test(torture, checked_typed) {
    run_torture(TORTURE_CHECKED, "typed", "DUSK_OPTIONS=GOMAXPROCS=2");
}

Test(torture, checked_typed_and_verified) {
    run_torture(TORTURE_CHECKED, "typed", "DUSK_OPTIONS=verify=1,GOMAXPROCS=3");
}

Test(torture, checked_conservative) {
    run_torture(TORTURE_CHECKED, "plain", "DUSK_OPTIONS=GOMAXPROCS=1");
}

/* glibc itself terminates the process if it cannot allocate a plugin's thread-locals. */
static bool reported_out_of_memory(const struct child *child) {
    size_t error_count = text_count_matches(child->err, "dusk: fatal: ");
    return child->signal == SIGABRT
               ? error_count &&
                     error_count == text_count_matches(child->err, "dusk: fatal: out of ")
               : strstr(child->err, "cannot allocate memory for thread-local data") != nullptr;
}

Test(torture, any_mmap_failure_is_survived_or_reported) {
    for (size_t first_failing_mmap = 1; first_failing_mmap <= 16; first_failing_mmap++) {
        char *number = text_format("%zu", first_failing_mmap);
        struct child child =
            child_run(.argv = STRINGS(TORTURE_CHECKED, "1",
                                      first_failing_mmap % 2 ? "typed" : "plain", number),
                      .timeout_seconds = TIMEOUT_SECONDS);
        cr_assert(child_succeeded(&child) || reported_out_of_memory(&child), "%s", child.summary);
        child_free(&child);
        free(number);
    }
}
