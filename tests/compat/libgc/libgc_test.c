/* dusk's libgc.so.1, end to end and in comparison with libgc. */
#include "gc/case_runner.h"

#define CLIENT PROGRAM_DIRECTORY "/libgc-client"
#define STRESS "DUSK_OPTIONS=stress=1,verify=1"
#define ON_DUSK DUSK, "run", "--libgc", "--"

/* The loader then prints each library that it loads, and fails at startup on a missing symbol. */
#define LOADER_TRACE "LD_DEBUG=libs", "LD_BIND_NOW=1"

PROGRAM(linked, "libgc-linked")

static void assert_ran_on(const struct child *child, bool expects_dusk) {
    size_t dusk_load_count = text_count_matches(child->err, "calling init: " COMPAT_LIBRARY "\n");
    size_t load_count = 0;
    for (const char *line = child->err; (line = strstr(line + 1, "calling init: "));)
        load_count +=
            !strncmp(line + strcspn(line, "\n") - strlen("/libgc.so.1"), "/libgc.so.1\n", 12);
    assert_child_succeeded(child);
    cr_assert(load_count && dusk_load_count == (expects_dusk ? load_count : 0),
              "the wrong library: %s", child->summary);
}

static void expect_pass_on(struct child child, bool expects_dusk) {
    assert_ran_on(&child, expects_dusk);
    child_free(&child);
}

ParameterizedTestParameters(unchanged, cases) {
    static struct case_description cases[MAX_CASE_COUNT];
    return list_cases("libgc-client", cases);
}

/* In the last run libc comes before libdusk. */
ParameterizedTest(struct case_description *test, unchanged, cases) {
    expect_pass_on(child_run(.argv = STRINGS(CLIENT, test->name), .env = STRINGS(LOADER_TRACE)),
                   false);
    expect_pass_on(child_run(.argv = STRINGS(ON_DUSK, CLIENT, test->name),
                             .env = STRINGS(LOADER_TRACE, STRESS)),
                   true);
    expect_pass_on(child_run(.argv = STRINGS(CLIENT, test->name),
                             .env = STRINGS(LOADER_TRACE, "LD_LIBRARY_PATH=" COMPAT_DIRECTORY)),
                   true);
}

struct comparison {
    char client[16], scale[8], options[48], expected_text[48];
    bool is_built_here;
};

#define NORMAL_AND_STRESSED(client, scale, stress_scale, ...)                   \
    {client, scale, "DUSK_OPTIONS=gctrace=1", .expected_text = __VA_ARGS__}, {  \
        client, stress_scale, STRESS ",gctrace=1", .expected_text = __VA_ARGS__ \
    }
#define LIFETIMES(yes) "whole " yes "\nmost cleared " yes "\nheld 100\nlasting "

ParameterizedTestParameters(debian, programs_print_the_same) {
    static struct comparison list[] = {
        NORMAL_AND_STRESSED("w3m", "0.3", "0.1", " "),
        NORMAL_AND_STRESSED("neko", "0.5", "0.2", "\nlasting "),
        NORMAL_AND_STRESSED("ecl", "0.3", "0.02", LIFETIMES("T")),
        NORMAL_AND_STRESSED("guile", "0.2", "0.01", LIFETIMES("#t")),
        NORMAL_AND_STRESSED("crystal", "0.3", "0.1", LIFETIMES("true")),
        NORMAL_AND_STRESSED("crystal", "0.1", "0.03", LIFETIMES("true"), .is_built_here = true),
    };
    return cr_make_param_array(struct comparison, list, sizeof list / sizeof *list);
}

ParameterizedTest(struct comparison *test, debian, programs_print_the_same) {
    char *script = text_format("%s/bench/programs/libgc/%s.sh", SOURCE_ROOT, test->client);
    const char *programs = test->is_built_here ? "BENCH_PROGRAMS=" PROGRAM_DIRECTORY "/.."
                                               : "BENCH_PROGRAMS=" BENCH_PROGRAMS;
    const char *const *env = STRINGS(LOADER_TRACE, test->options, programs);
    struct child on_libgc = child_run(.argv = STRINGS("sh", script, test->scale), .env = env);
    struct child on_dusk = child_run(.argv = STRINGS(ON_DUSK, "sh", script, test->scale),
                                     .env = env, .timeout_seconds = 240);
    assert_ran_on(&on_libgc, false);
    assert_ran_on(&on_dusk, true);
    cr_assert(strstr(on_dusk.err, "gc 1 @") && !strstr(on_libgc.err, "gc 1 @"), "%s",
              on_dusk.summary);
    cr_assert(!strstr(on_dusk.err, "dusk: "), "%s", on_dusk.summary);
    cr_assert(strstr(on_libgc.out, test->expected_text), "%s", on_libgc.out);
    cr_assert_str_eq(on_dusk.out, on_libgc.out);
    child_free(&on_libgc);
    child_free(&on_dusk);
    free(script);
}

Test(archive, links_and_collects) {
    struct child child = child_run(.argv = STRINGS(PROGRAM_DIRECTORY "/libgc-static",
                                                   "excluded_globals_are_not_roots"));
    assert_child_succeeded(&child);
    child_free(&child);
}

Test(command, refuses_to_look_for_leaks_in_a_malloc_that_it_leaves_alone) {
    struct child child = child_run(.argv = STRINGS(DUSK, "run", "--libgc", "--leaks", "true"));
    cr_assert(child.status == 125, "%s", child.summary);
    assert_child_stderr_contains(&child, "--libgc leaves malloc alone");
    child_free(&child);
}

Test(names, each_of_libgcs_is_defined_and_documented) {
    struct child on_dusk =
        child_run(.argv = STRINGS("nm", "-Dj", "--defined-only", COMPAT_LIBRARY));
    struct child on_libgc = child_run(.argv = STRINGS("nm", "-Dj", "--defined-only", REAL_LIBGC));
    char *manual = text_read_file(SOURCE_ROOT "/docs/libgc.md");
    cr_assert(text_count_matches(on_dusk.out, "\n") > 100, "%s", on_dusk.summary);
    for (char *name = strtok(on_libgc.out, "\n"); name; name = strtok(nullptr, "\n")) {
        if (strncmp(name, "GC_", 3) != 0)
            continue;
        char *line = text_format("%s\n", name);
        char *quoted = text_format("`%s`", name);
        cr_expect(strstr(on_dusk.out, line), "dusk does not define %s", name);
        cr_expect(strstr(manual, quoted), "docs/libgc.md does not name %s", name);
        free(line);
        free(quoted);
    }
    free(manual);
    child_free(&on_dusk);
    child_free(&on_libgc);
}

static void expect_setting(const char *const *env, const char *expected_output,
                           const char *warning) {
    struct child child =
        child_run(.argv = STRINGS(PROGRAM_DIRECTORY "/libgc-settings"), .env = env);
    assert_child_succeeded(&child);
    cr_expect(strstr(child.out, expected_output), "%s gave %s", env[0], child.out);
    cr_expect(warning ? strstr(child.err, warning) && text_count_matches(child.err, "\n") == 1
                      : !*child.err,
              "%s: %s", env[0], child.summary);
    child_free(&child);
}

Test(environment, sizes) {
    expect_setting(STRINGS("GC_INITIAL_HEAP_SIZE="), "collects=1 ", nullptr);
    expect_setting(STRINGS("GC_INITIAL_HEAP_SIZE=64M"), "collects=0 ", nullptr);
    expect_setting(STRINGS("GC_INITIAL_HEAP_SIZE= \"1 gb\"\r\n"), "collects=0 ", nullptr);
    expect_setting(STRINGS("GC_INITIAL_HEAP_SIZE=4096k"), "collects=1 ", nullptr);
    expect_setting(STRINGS("GC_MAXIMUM_HEAP_SIZE=50000000"), "fits=0", nullptr);
    expect_setting(STRINGS("GC_MAXIMUM_HEAP_SIZE=50MiB "), "fits=0", nullptr);
    expect_setting(STRINGS("GC_MAXIMUM_HEAP_SIZE=1g"), "fits=1", nullptr);
    expect_setting(STRINGS("GC_MAXIMUM_HEAP_SIZE=0"), "fits=1", nullptr);
    expect_setting(STRINGS("GC_MAXIMUM_HEAP_SIZE=0.05G"), "fits=1",
                   "ignoring GC_MAXIMUM_HEAP_SIZE=\"0.05G\": it takes a whole number");
    expect_setting(STRINGS("GC_INITIAL_HEAP_SIZE=99999999999999G"), "collects=1 ",
                   "ignoring GC_INITIAL_HEAP_SIZE");
}

Test(environment, counts) {
    expect_setting(STRINGS("GC_FREE_SPACE_DIVISOR"), "percent=66 ", nullptr);
    expect_setting(STRINGS("GOGC=150"), "percent=150 ", nullptr);
    expect_setting(STRINGS("GC_FREE_SPACE_DIVISOR= 10\r", "GOGC=150"), "percent=20 ", nullptr);
    expect_setting(STRINGS("GC_FREE_SPACE_DIVISOR=0"), "percent=66 ",
                   "ignoring GC_FREE_SPACE_DIVISOR=\"0\": it takes 1 to 1024");
    expect_setting(STRINGS("GC_MARKERS=1"), "markers=1 ", nullptr);
    expect_setting(STRINGS("GC_MARKERS='4' "), "markers=4 ", nullptr);
    expect_setting(STRINGS("GC_MARKERS=-1"), "collects=1 ", "ignoring GC_MARKERS");
}

Test(environment, dont_gc) {
    expect_setting(STRINGS("GC_DONT_GC=1"), "collects=0 ", nullptr);
    expect_setting(STRINGS("GC_DONT_GC= Yes\n"), "collects=0 ", nullptr);
    expect_setting(STRINGS("GC_DONT_GC=0"), "collects=1 ", nullptr);
    expect_setting(STRINGS("GC_DONT_GC=maybe"), "collects=1 ", "ignoring GC_DONT_GC");
}
