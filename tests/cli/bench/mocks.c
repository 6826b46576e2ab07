#include "mocks.h"

#include <stdlib.h>

void mocks_set_up(void) {
    scratch_enter();
    setenv("SCRATCH", scratch, 1);
    shell("mkdir -p cli bench peers/lib peers/bin; cp \"$1\" cli; cp \"$2\" bench; ln -s "
          "\"$3/lib\" .",
          DUSK, MALLOC_PROGRAM, BUILD_ROOT);
    scratch_write("bench/gc-dusk", SCRIPT "echo checksum 7\n");
}

void expect_file(const char *path, const char *expected) {
    char *text = text_read_file(path);
    cr_assert_str_eq(text, expected);
    free(text);
}

void expect_conditions(const char *path, const char *const *conditions) {
    for (; *conditions; conditions++)
        shell("jq -e 'def of(name): first(.series[] | select(.contender == name)) // error(name);"
              "def run(name): of(name).runs[0]; true == ('\"$2\"')' \"$1\" ||"
              "{ jq -c '.series[] | [.contender, .cycles, .runs]' \"$1\" >&2; exit 1; }",
              path, *conditions);
}
