/* Saving results, and comparing them. */
#include <stdlib.h>

#include "mocks.h"

#define SAMPLE (SOURCE_ROOT "/tests/cli/bench/samples/result-v1.json")
#define compare(...) dusk("bench", "--compare", "old", "new", ##__VA_ARGS__)

TestSuite(saved, .init = mocks_set_up, .fini = scratch_leave);

/* Saves `cache`, whose runs take these milliseconds. */
static void save_times(const char *path, const char *times) {
    scratch_write("bench/gc-dusk", SCRIPT "cd $SCRATCH; echo time $(head -n 1 times)000000\n"
                                          "sed -i 1d times; echo checksum 7");
    shell("printf '%s\\n' $2 >times\n"
          "cli/dusk bench cache -cdusk -n$(wc -l <times) --json=- |"
          "jq '.series[].runs[] |= {time_ns}' >$1",
          path, times);
}

/* Makes `old` of the sample, with every run like the first, and `new` of that by jq's filter. */
static void edit_sample(const char *filter) {
    shell("jq '.series[].runs |= [first, first, first]' \"$1\" >old; jq \"$2\" old >new", SAMPLE,
          filter);
}

Test(saved, a_result_names_its_format_machine_and_versions) {
    scratch_write("out", "an earlier result, which is replaced");
    shell("head -c 99999 /dev/zero >>out");
    expect_output(child_run(.argv = STRINGS("cli/dusk", "bench", "churn", "cache", "-cdusk", "-n2",
                                            "-s.001", "--json", "out"),
                            .env = STRINGS("GOGC=50", "GODEBUG=\"\xff\n")),
                  "cache        dusk");
    expect_json("out", ".format == \"dusk-bench\" and .version == 1",
                ".machine | has(\"cores\") and has(\"kernel\") and has(\"memory\")",
                (".versions | .dusk == \"" VERSION "\" and has(\"compiler\")"),
                ".invocation.command | startswith(\"dusk bench churn cache -cdusk\")",
                ".settings == {GOGC: \"50\", GODEBUG: \"\\\"?\\n\"}",
                "[.series[] | .suite, .workload] == [\"malloc\", \"churn\", \"gc\", \"cache\"]",
                "[.series[].runs[] | .time_ns > 0 and .rss_bytes > 0] | length == 4 and all");
}

Test(saved, rows_that_succeeded_are_kept_when_another_fails) {
    scratch_write("bench/gc-dusk", SCRIPT "echo checksum 7; [ $1 = graph ]");
    expect_failure(bench("cache", "graph", "-cdusk", "-n1", "--json=out"), 1, "cache on dusk");
    expect_json("out", "[.series[].workload] == [\"graph\"]");
    expect_failure(bench("graph", "-cdusk", "-n1", "--json=/dev/full"), 1,
                   "cannot write /dev/full: No space");
}

Test(saved, a_result_of_version_1_still_opens) {
    expect_output(dusk("bench", "--compare", SAMPLE, SAMPLE), " 0 got worse and 0 better");
    expect_output(dusk("report", SAMPLE), "service");
}

static void expect_verdict(struct child child, int status, const char *text) {
    cr_assert(strstr(child.out, text), "expected \"%s\" in %s", text, child.out);
    expect_failure(child, status, "");
}

/* Three runs that span 10 ms have a noise of 20 ms, so two such results have 40 ms. */
Test(saved, the_exit_status_reflects_the_verdict) {
    save_times("old", "100 105 110");
    save_times("new", "108 115 118");
    expect_verdict(compare(), 0, "0.105      0.115      0.040     +9.5%\n");
    save_times("new", "120 125 130");
    expect_verdict(compare(), 3, "+19.0%  INCONCLUSIVE\n");
    expect_verdict(compare(), 3, "inconclusive: noise may hide a regression in 1 of them");
    save_times("new", "141 146 151");
    expect_verdict(compare(), 1, "+39.0%  WORSE\n");
    expect_verdict(compare("--tolerance", "40%"), 0, "0 got worse");
    expect_verdict(dusk("bench", "new", "old", "--compare"), 0, "-28.1%  better\n");
}

Test(saved, a_change_within_the_tolerance_is_ignored) {
    save_times("old", "100 100");
    save_times("new", "105 105");
    expect_verdict(compare(), 0, "0 got worse");
    expect_verdict(compare("--tolerance=4"), 1, "1 got worse");
}

Test(saved, one_outlier_in_many_runs_hides_no_regression) {
    save_times("old", "100 100 100 101 101 101 102 900");
    save_times("new", "120 120 120 121 121 121 122 122");
    expect_verdict(compare(), 1, "WORSE");
}

Test(saved, latency_within_the_machines_floor_is_noise) {
    edit_sample(".series[0].runs[].p99_ns += .series[-1].runs[0].p99_ns");
    expect_verdict(compare("--tolerance=0"), 0, "0 got worse");
    edit_sample(".series[0].runs[].p99_ns += .series[-1].runs[0].p99_ns + 1");
    expect_verdict(compare("--tolerance=0"), 1, "1 got worse");
    edit_sample(".series[-1].runs[].p99_ns *= 100");
    expect_verdict(compare(), 0, "0 got worse");
}

Test(saved, each_metric_is_compared_in_its_own_direction) {
    edit_sample(".series[0].runs[] |= (.mmu_10ms += 1 | .cycles *= 9 | .rss_bytes *= 2)");
    expect_verdict(compare(), 1, "1 got worse and 1 better");
    expect_verdict(compare(), 1, "+100.0%  WORSE");
}

Test(saved, differing_conditions_are_reported_and_not_compared) {
    edit_sample(".machine.cores = \"64\" | .settings.GOGC = \"1\\u001b\" | del(.series[1])");
    expect_verdict(compare(), 3, "cores was \"2\", and is \"64\"\nGOGC was \"\", and is \"1?\"\n");
    expect_verdict(compare(), 3, "go                 not compared: it is only in the old result");
    edit_sample(".series[].conditions = \"other\"");
    expect_verdict(compare(), 2, "and is \"other\"");
    edit_sample(".series[].runs |= [first]");
    expect_verdict(compare(), 2, "one run shows no noise");
    expect_failure(compare(), 2, "old and new have nothing that can be compared");
}

Test(saved, a_missing_row_or_metric_is_inconclusive) {
    static const char *const cases[][2] = {
        {"del(.series[0].runs[].p99_ns)", "p99 is in 3 of 3 old runs and 0 of 3 new runs"},
        {"del(.series[0].runs[1].p99_ns)", "p99 is in 3 of 3 old runs and 2 of 3 new runs"},
        {".series[0].runs |= [first]", "one run shows no noise"},
        {".series[0].conditions = \"other\"", "and is \"other\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        edit_sample(cases[i][0]);
        expect_verdict(compare(), 3, cases[i][1]);
    }
    edit_sample("del(.series[1]) | del(.series[0].runs[].p99_ns)");
    expect_verdict(dusk("bench", "--compare", "new", "old"), 0, "only in the new result");
    edit_sample("del(.series[1]) | .series[0] |= (.shown = [\"p50_ns\"] | .runs[].rss_bytes *= 2)");
    expect_verdict(compare(), 1, "+100.0%  WORSE");
}

Test(saved, a_failed_run_is_inconclusive) {
    expect_output(bench("cache", "graph", "-cdusk", "-n2", "--json=old"), "graph");
    scratch_write("bench/gc-dusk", SCRIPT "echo checksum 7; [ $1 = graph ]");
    expect_failure(bench("cache", "graph", "-cdusk", "-n2", "--json=new"), 1, "cache on dusk");
    shell("for name in old new; do jq '.series[].runs[] = {time_ns: 1}' $name >edited; mv edited "
          "$name; done");
    expect_verdict(compare(), 3, "a row that failed is not saved");
}

Test(saved, the_worst_run_does_not_hide_a_regression_of_the_others) {
    edit_sample(".series[0] |= (.shown = [\"end_to_goal\"] | .runs[].end_to_goal = 2)");
    shell("jq '.series[0].runs = ([1, 1, 2] | map({end_to_goal: .}))' new >old");
    expect_verdict(compare(), 3, "+100.0%  INCONCLUSIVE");
}

Test(saved, a_later_release_may_add_keys) {
    edit_sample(".later = 1 | .series[] |= (.later = [] | .shown += [\"x\"] | .runs[].x = \"y\")");
    expect_verdict(compare(), 0, "0 got worse");
}

Test(saved, a_bad_file_is_named_with_its_line) {
    static const char *const cases[][2] = {
        {"echo 'gc 1 @0.1s'", "new:1: not a result of dusk bench"},
        {"true", "new:1: not a result of dusk bench"},
        {"cat /bin/sh", "new:1: not a result of dusk bench"},
        {"echo '{\"a\": 1}'", "new:1: this is JSON, but not a result"},
        {"head -n 7 old | head -c -9", "new:7: not a result of dusk bench"},
        {"sed '1s/\"version\": 1/\"version\": 2/' old", "new:1: a result of version 2 needs a"},
        {"sed '3s/\"cores\": \"2\"/\"cores\": 2/' old", "new:3: a value of \"machine\" is not a"},
        {"sed '8s/\"max_ns\": /&-/' old", "new:8: \"max_ns\" is not a number"},
        {"sed '8s/\"runs\"/\"walks\"/' old", "new:8: a series has no \"runs\""},
        {"sed '9s/\"latency\": ./&[99, 1], /' old", "new:9: \"latency\" is not an ordered list"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell("cp \"$1\" old; eval \"$2\" >new", SAMPLE, cases[i][0]);
        expect_failure(compare(), 2, cases[i][1]);
    }
    expect_failure(dusk("bench", "--compare", "old", "absent"), 2, "absent: No such file");
    expect_failure(dusk("bench", "--compare", "old", "."), 2, ".: Is a directory");
}
