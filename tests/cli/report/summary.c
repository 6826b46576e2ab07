#include "summary.h"

void samples_enter(void) {
    scratch_enter();
    shell("cp \"$1\"/tests/cli/report/samples/* . && ln -s \"$2\" make_trace", SOURCE_ROOT,
          MAKE_TRACE);
}

char *normalise_output(struct child child) {
    assert_child_succeeded(&child);
    char *text = text_format("%s", child.out), *to = text;
    for (const char *from = child.out; *from; from++)
        if (*from != ' ' || from[1] != ' ')
            *to++ = *from;
    *to = '\0';
    child_free(&child);
    return text;
}

void expect_substrings(char *summary, const char *const *rows) {
    for (; *rows; rows++)
        cr_expect(strstr(summary, *rows), "expected \"%s\" in:\n%s", *rows, summary);
    free(summary);
}
