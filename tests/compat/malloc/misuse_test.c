/* Misuse aborts with a one-line error message that names the pointer. */
#include <stdlib.h>

#include "linkage.h"

#define CHECKS "DUSK_OPTIONS=checks=1"
#define FOR_EACH(item, ...) for (const char *const *item = STRINGS(__VA_ARGS__); *item; item++)
#define FOR_EACH_SIZE(size) FOR_EACH(size, "8", "100", "20000", "100000", "8000000", "50000000")

/* The line must contain the target's address plus offset, if the scenario printed one. */
static void assert_aborts(struct scenario_run run, size_t offset, const char *text) {
    FOR_EACH_LINKAGE(linkage) {
        struct child child = linkage_run(linkage, run);
        assert_child_aborted(&child, text);
        const char *line = strstr(child.err, "dusk: fatal: ");
        cr_assert(line &&
                      text_count_matches(line, "\n") == 1 + text_count_matches(line, "\nqemu: "),
                  "%s", child.summary);
        if (strncmp(child.err, "target ", strlen("target ")) == 0) {
            char *address =
                text_format("%#lx", strtoul(child.err + strlen("target "), nullptr, 16) + offset);
            cr_assert(strstr(line, address), "%s", child.summary);
            free(address);
        }
        child_free(&child);
    }
}

Test(misuse, free_twice_in_a_row) {
    FOR_EACH_SIZE(size) {
        assert_aborts((struct scenario_run){.scenario = "free_twice", *size}, 0, "double free");
        assert_aborts((struct scenario_run){.scenario = "free_twice_on_a_new_thread", *size}, 0,
                      "free");
    }
    for (int i = 0; i < 20; i++)
        assert_aborts((struct scenario_run){.scenario = "free_twice_among_many"}, 0, "double free");
}

Test(misuse, free_wild) {
    FOR_EACH(pointer, "stack", "global", "unused", "8", "0x7fffffffffff", "0xdeadbeefdeadbee0") {
        assert_aborts((struct scenario_run){.scenario = "free_wild", *pointer}, 0, "wild pointer");
    }
}

Test(misuse, free_misaligned) {
    FOR_EACH_SIZE(size) {
        assert_aborts((struct scenario_run){.scenario = "free_misaligned", *size}, 1,
                      "inside a block");
    }
}

Test(misuse, checks_catch_every_double_free) {
    FOR_EACH_SIZE(size) {
        assert_aborts(
            (struct scenario_run){"free_twice_nonconsecutively", *size, .setting = CHECKS}, 0,
            "free");
        assert_aborts((struct scenario_run){"realloc_after_free", *size, .setting = CHECKS}, 0,
                      "realloc(");
    }
}

Test(misuse, checks_catch_an_interior_free) {
    FOR_EACH(size, "100", "20000", "100000", "50000000") {
        assert_aborts((struct scenario_run){"free_inside", *size, .setting = CHECKS}, 16,
                      "inside a block");
    }
}

Test(misuse, checks_catch_a_write_after_free) {
    FOR_EACH(size, "8", "100", "20000") {
        assert_aborts((struct scenario_run){"write_after_free", *size, .setting = CHECKS}, 0,
                      "was written at offset 3");
    }
}

/* No link is kept in a free block. */
Test(misuse, a_write_after_free_does_not_corrupt_the_heap) {
    assert_passes("write_after_free", "100");
}
