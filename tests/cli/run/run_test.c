#include <signal.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/scratch.h"

TestSuite(run, .init = scratch_enter, .fini = scratch_leave);

static const char dusk_malloc_path[] = "/lib/libdusk-malloc.so";

Test(run, dusk_provides_malloc) {
    expect_output(child_run(.argv = STRINGS(MALLOC_PROGRAM, "identify")), "/libc.so");
    expect_output(dusk("run", "--", MALLOC_PROGRAM, "identify"), dusk_malloc_path);
}

Test(run, applies_to_child_processes_in_other_directories) {
    expect_output(dusk("run", "sh", "-c", "cd / && \"$0\" identify; true", MALLOC_PROGRAM),
                  dusk_malloc_path);
}

Test(run, works_through_a_link_on_the_path) {
    shell("ln -s \"$1\" dusk", DUSK);
    expect_output(
        child_run(.argv = STRINGS("env", "PATH=.", "dusk", "run", MALLOC_PROGRAM, "identify")),
        dusk_malloc_path);
}

Test(run, keeps_an_existing_preload_behind_dusk) {
    const char *const *env = STRINGS("LD_PRELOAD=" IDLE_LIBRARY);
    expect_output(child_run(.argv = STRINGS(DUSK, "run", "cat", "/proc/self/maps"), .env = env),
                  "libidle.so");
    expect_output(child_run(.argv = STRINGS(DUSK, "run", MALLOC_PROGRAM, "identify"),
                            .env = STRINGS("LD_PRELOAD=libc.so.6")),
                  dusk_malloc_path);
}

Test(run, passes_arguments_and_input_untouched) {
    expect_output(dusk("run", "printf", "[%s]", "--help", "a b", "", "$HOME;", "--"),
                  "[--help][a b][][$HOME;][--]");
    expect_output(child_run(.argv = STRINGS(DUSK, "run", "cat"), .input = "typed"), "typed");
}

Test(run, propagates_the_exit_status_and_signal) {
    expect_failure(dusk("run", "sh", "-c", "echo oops >&2; exit 42"), 42, "oops");
    struct child child = dusk("run", "sh", "-c", "kill -TERM $$");
    cr_assert_eq(child.signal, SIGTERM, "%s", child.summary);
    child_free(&child);
}

Test(run, runs_scripts) {
    scratch_write("marked", "#! /bin/sh -e\ncat /proc/$$/maps\n");
    scratch_write("bare", "cat /proc/$$/maps\n");
    expect_output(dusk("run", "./marked"), dusk_malloc_path);
    expect_output(dusk("run", "./bare"), dusk_malloc_path);
}

Test(run, reports_why_a_program_cannot_start) {
    expect_failure(dusk("run", "no-such-program"), 127, "'no-such-program': No such file");
    expect_failure(dusk("run", ""), 127, "'': No such file");
    expect_failure(dusk("run", "/tmp"), 126, "Is a directory");
    shell("touch data");
    expect_failure(dusk("run", "./data"), 126, "Permission denied");
    expect_failure(child_run(.argv = STRINGS(DUSK, "run", "data"), .env = STRINGS("PATH=/no:.")),
                   126, "Permission denied");
    scratch_write("windows", "#!/bin/sh\r\n");
    expect_failure(dusk("run", "./windows"), 127, "interpreter");
}

Test(run, refuses_a_static_program) {
    expect_failure(dusk("run", STATIC_PROGRAM), 126, "linked statically");
    shell("ln -s \"$1\" static", STATIC_PROGRAM);
    scratch_write("script", "#!./static\n");
    expect_failure(dusk("run", "./script"), 126, "./static is linked statically");
}

Test(run, refuses_a_program_for_another_processor) {
    shell("cp \"$1\" arm; printf '\\267' | dd of=arm bs=1 seek=18 conv=notrunc", MALLOC_PROGRAM);
    expect_failure(dusk("run", "./arm"), 126, "not an x86-64 program");
}

Test(run, refuses_a_program_that_changes_identity) {
    struct statvfs mount;
    if (getuid() != 0 || statvfs(".", &mount) != 0 || (mount.f_flag & ST_NOSUID))
        cr_skip("only root can change a file's owner, and the mount must honour setuid");
    shell("install -m 4755 -o 65534 \"$1\" user; install -m 2755 -g 65534 \"$1\" group;"
          "install -m 4755 \"$1\" own",
          MALLOC_PROGRAM);
    expect_failure(dusk("run", "./user"), 126, "is setuid");
    expect_failure(dusk("run", "./group"), 126, "is setgid");
    expect_output(dusk("run", "./own", "identify"), dusk_malloc_path);
}

Test(run, reports_a_library_that_cannot_be_preloaded) {
    shell("for to in 'a b' a:b alone; do mkdir -p \"$to/cli\"; cp \"$1\" \"$to/cli\"; done;"
          "for to in 'a b' a:b; do mkdir \"$to/lib\"; cp \"$2\"/lib/*.so.0 \"$to/lib\"; done",
          DUSK, BUILD_ROOT);
    expect_failure(child_run(.argv = STRINGS("a b/cli/dusk", "run", "true")), 125, "every space");
    expect_failure(child_run(.argv = STRINGS("a:b/cli/dusk", "run", "true")), 125, "and colon");
    expect_failure(child_run(.argv = STRINGS("alone/cli/dusk", "run", "true")), 125,
                   "libdusk-malloc.so.0: No such file");
}

/* Asserts that the program ran, and that standard error has `warning`, or is empty for nullptr. */
static void expect_warning(struct child child, const char *warning) {
    if (warning)
        cr_assert_eq(text_count_matches(child.err, warning), 1, "%s", child.summary);
    else
        cr_assert_str_empty(child.err);
    expect_output(child, "ran\n");
}

static const char own_malloc_warning[] =
    "own-malloc defines its own malloc, which takes precedence";

Test(run, warns_of_a_program_that_defines_malloc) {
    shell("mkdir bin; cp \"$1\" bin; strip bin/own-malloc", TEST_PROGRAMS "/own-malloc");
    expect_warning(dusk("run", "bin/own-malloc"), own_malloc_warning);
    expect_warning(
        child_run(.argv = STRINGS(DUSK, "run", "own-malloc"), .env = STRINGS("PATH=bin")),
        own_malloc_warning);
    expect_warning(dusk("run", TEST_PROGRAMS "/hidden-malloc"),
                   "hidden-malloc defines its own malloc and does not export it");
}

Test(run, warns_of_such_a_program_behind_a_launcher_or_a_script) {
    shell("ln -s \"$1\" .", TEST_PROGRAMS "/own-malloc");
    scratch_write("interpreted", "#!/usr/bin/env ./own-malloc\n");
    scratch_write("wrapper", "#!/bin/sh\n./own-malloc\nexit\n");
    expect_warning(dusk("run", "env", "./own-malloc"), own_malloc_warning);
    expect_warning(dusk("run", "./interpreted"), own_malloc_warning);
    expect_warning(dusk("run", "./wrapper"), own_malloc_warning);
}

Test(run, does_not_warn_into_output_that_the_program_captures) {
    expect_warning(dusk("run", "sh", "-c", "test \"$(\"$0\" 2>&1)\" = ran && echo ran",
                        TEST_PROGRAMS "/own-malloc"),
                   nullptr);
}

Test(run, does_not_warn_when_dusk_provides_malloc_or_does_not_replace_it) {
    expect_warning(dusk("run", TEST_PROGRAMS "/shared-allocator"), nullptr);
    expect_warning(dusk("run", TEST_PROGRAMS "/non-pie"), nullptr);
    expect_warning(dusk("run", TEST_PROGRAMS "/static-dusk-malloc"), nullptr);
    expect_warning(dusk("run", "--libgc", TEST_PROGRAMS "/own-malloc"), nullptr);
    expect_warning(dusk("run", "--libgc", TEST_PROGRAMS "/hidden-malloc"), nullptr);
}

Test(run, warns_of_a_static_interpreter_that_env_finds) {
    shell("ln -s \"$1\" static", STATIC_PROGRAM);
    scratch_write("script", "#!/usr/bin/env -S static --option\n");
    expect_failure(child_run(.argv = STRINGS(DUSK, "run", "./script"), .env = STRINGS("PATH=.")), 0,
                   "the interpreter ./static is linked statically");
}

Test(run, accepts_the_dynamic_loader_as_the_program) {
    shell("loader=$(ldd \"$2\" | awk '/^\\t\\// { print $1 }');"
          "\"$1\" run \"$loader\" \"$2\" identify | grep -F \"$3\"",
          DUSK, MALLOC_PROGRAM, dusk_malloc_path);
}

Test(run, refuses_a_truncated_program) {
    shell("head -c 100 \"$1\" >truncated; chmod +x truncated", MALLOC_PROGRAM);
    expect_failure(dusk("run", "./truncated"), 126, "./truncated is truncated");
}

Test(run, rejects_an_output_named_as_another_format) {
    expect_failure(dusk("run", "--trace", "out.json", "true"), 125,
                   "'out.json' ends in .json: name it FILE.trace");
    expect_failure(dusk("run", "--heap-profile", "out.pb.gz", "true"), 125,
                   "'out.pb.gz' ends in .gz: name it FILE.pprof");
    shell("test -z \"$(ls)\"; \"$1\" run --trace out.pftrace --heap-profile heap.%p true", DUSK);
}
