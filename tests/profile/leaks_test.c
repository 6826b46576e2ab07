#include <regex.h>

#include "cli/scratch.h"

TestSuite(leaks, .init = scratch_enter, .fini = scratch_leave);

#define run_leak_check(...) dusk("run", "--leak-status", "23", "--", __VA_ARGS__)

/* A stale pointer may hide a few of the `leaked_count`, but there is never a false one. */
static void assert_group(const struct child *child, size_t leaked_count, const char *size,
                         const char *stack) {
    char *pattern = text_format("in ([0-9]+) blocks of %s, from\n    %s", size, stack);
    regex_t compiled;
    regmatch_t match[2];
    cr_assert(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE) == 0);
    cr_assert(regexec(&compiled, child->err, 2, match, 0) == 0, "/%s/ %s", pattern, child->summary);
    size_t count = strtoul(child->err + match[1].rm_so, nullptr, 10);
    cr_assert(count <= leaked_count && count > leaked_count / 2, "/%s/ %s", pattern,
              child->summary);
    regfree(&compiled);
    free(pattern);
}

static void expect_no_leaks(struct child child) {
    cr_assert(child_succeeded(&child) && strstr(child.err, "has no leaks"), "%s", child.summary);
    child_free(&child);
}

Test(leaks, are_reported_with_their_size_and_stack) {
    struct child child = run_leak_check(UNMODIFIED, "leaks");
    cr_assert_eq(child.status, 23, "%s", child.summary);
    assert_group(&child, 100, "40",
                 "leak_small_blocks\\+.*/unmodified\\+0x.*\n    leaks\\+.*\n    scenario_main");
    for (const char *const *size = STRINGS("300", "77", "1234", "100000"); *size; size++)
        assert_group(&child, 100, *size, "leak_by_every_call");
    assert_group(&child, 30, "73400320", "leak_by_every_call");
    assert_group(&child, 100, "24", "leak_linked_blocks");
    assert_group(&child, 100, "72", "leak_linked_blocks");
    assert_group(&child, 100, "56 that only leaked blocks reach", "leak_linked_blocks");
    assert_group(&child, 100, "120", "leak_through_freed_blocks");
    assert_group(&child, 100, "88", "leak_in_a_frame.*\n    leak_in_thread");
    assert_group(&child, 100, "136", "leak_in_a_frame");
    assert_group(&child, 100, "104", "leak_in_handler");
    cr_assert_eq(text_count_matches(child.err, ", from\n"), 13, "%s", child.summary);
    cr_assert(strstr(child.err, "of 73400320") < strstr(child.err, "of 100000"));
    child_free(&child);
}

Test(leaks, fails_only_on_request_and_keeps_the_output) {
    expect_failure(dusk("run", "--leaks", UNMODIFIED, "leaks_and_closes_stderr"), 0, "of 40, from");
    struct child child = run_leak_check(UNMODIFIED, "leaks_and_closes_stderr");
    cr_assert_str_eq(child.out, "buffered");
    expect_failure(child, 23, "of 40, from");
    expect_failure(run_leak_check("false"), 1, "has no leaks");
    expect_failure(dusk("run", "--leak-status", "256", "true"), 125, "from 0 to 255");
}

Test(leaks, are_reported_with_a_status_of_0_too) {
    expect_failure(dusk("run", "--leak-status", "0", UNMODIFIED, "leaks_in_many_sizes"), 0,
                   "leaked");
}

Test(leaks, are_not_written_to_a_file_that_replaced_stderr) {
    expect_failure(run_leak_check(UNMODIFIED, "leaks_and_reuses_stderr"), 23, "of 40, from");
    shell("test \"$(cat data)\" = mine");
}

Test(leaks, have_the_right_stack_in_a_plugin_that_replaced_another) {
    struct child child = run_leak_check(UNMODIFIED, "leaks_in_plugins", PROGRAM_DIRECTORY);
    assert_group(&child, 100, "400", "leak_in_plugin.*\n    leaks_in_plugins.*\n    scenario_main");
    child_free(&child);
}

Test(leaks, truncates_a_long_report) {
    struct child child = run_leak_check(UNMODIFIED, "leaks_in_many_sizes");
    cr_assert_eq(text_count_matches(child.err, ", from\n"), 50, "%s", child.summary);
    expect_failure(child, 23, " more groups");
}

Test(leaks, finds_none_wherever_blocks_are_kept) {
    expect_no_leaks(run_leak_check(UNMODIFIED, "keeps_everything"));
    expect_no_leaks(run_leak_check(UNMODIFIED, "exits_on_a_thread"));
    expect_no_leaks(run_leak_check(UNMODIFIED, "exits_on_a_coroutine"));
}

Test(leaks, stops_a_thread_that_masks_every_signal) {
    struct child child = run_leak_check(UNMODIFIED, "leaks_on_a_masked_thread");
    assert_group(&child, 100, "88", "leak_in_a_frame");
    expect_failure(child, 23, "leaked");
    expect_failure(child_run(.argv = STRINGS(DUSK, "run", UNMODIFIED, "leaks_on_a_masked_thread"),
                             .env = STRINGS("DUSK_OPTIONS=leak_status=23")),
                   23, "of 88, from");
}

/* With libdusk-malloc alone preloaded, libc precedes libdusk, and threads can mask the stop signal.
 */
static struct child run_without_interposers(const char *scenario) {
    return child_run(.argv = STRINGS(UNMODIFIED, scenario),
                     .env = STRINGS("DUSK_OPTIONS=leaks=1", ("LD_PRELOAD=" MALLOC_LIBRARY)));
}

Test(leaks, stops_threads_that_mask_the_stop_signal_without_interposers) {
    expect_no_leaks(run_without_interposers("keeps_everything"));
    for (int run = 0; run < 8; run++)
        expect_no_leaks(run_without_interposers("exits_while_masked_threads_allocate"));
}

Test(leaks, supports_cxx) {
    expect_no_leaks(run_leak_check(UNMODIFIED_CXX));
    struct child child = run_leak_check(UNMODIFIED_CXX, "leak");
    assert_group(&child, 100, "32", "shop::leak_orders\\(int\\)");
    child_free(&child);
}

Test(leaks, finds_none_in_real_programs) {
    expect_no_leaks(
        run_leak_check("sqlite3", ":memory:", "create table t as select randomblob(99999)"));
    expect_no_leaks(run_leak_check("jq", "-n", "[range(1000) | {a: tostring}] | length"));
    expect_no_leaks(
        run_leak_check("lua5.4", "-e", "t = {} for i = 1, 9999 do t[i] = {i} end os.exit(0)"));
    expect_no_leaks(
        run_leak_check("/usr/bin/python3", "-c",
                       "import json, threading\n"
                       "threading.Thread(target=json.dumps, args=[list(range(9999))]).start()"));
}

Test(leaks, works_as_a_setting_beside_the_collector) {
    const char *const *env = STRINGS("DUSK_OPTIONS=leak_status=7");
    for (const char *const *program = STRINGS(LINKED, LINKED_STATIC); *program; program++) {
        expect_no_leaks(
            child_run(.argv = STRINGS(*program, "keeps_blocks_through_dusk"), .env = env));
        struct child child = child_run(.argv = STRINGS(*program, "allocates"), .env = env);
        assert_group(&child, 8192, "1024", "allocate_manual");
        expect_failure(child, 7, "leaked");
    }
}
