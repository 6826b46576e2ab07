#include "case.h"

#include <stdio.h>
#include <string.h>

extern const struct test_case *const first_case[] __asm__("__start_test_cases");
extern const struct test_case *const end_of_cases[] __asm__("__stop_test_cases");

static const char *replace_null_with_dash(const char *text) {
    return text ? text : "-";
}

int main(int argc, char **argv) {
    for (const struct test_case *const *entry = first_case; entry < end_of_cases; entry++) {
        const struct test_case *test = *entry;
        if (argc == 1) {
            printf("%s\t%s\t%s\t%s\n", test->name, replace_null_with_dash(test->options),
                   replace_null_with_dash(test->abort_pattern),
                   replace_null_with_dash(test->stderr_pattern));
        } else if (strcmp(argv[1], test->name) == 0) {
            test->run();
            return 0;
        }
    }
    REQUIRE_THAT(argc == 1, "there is no case named %s", argv[1]);
    return 0;
}
