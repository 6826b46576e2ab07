#include "summary.h"

TestSuite(results, .init = samples_enter, .fini = scratch_leave);

Test(results, yield_their_metrics_and_ratios) {
    char *text = run_report("round.json");
    cr_expect_eq(text_count_matches(text, "noise"), 1, "the noise floor has a ratio:\n%s", text);
    expect_rows(text, "cpu: made up for tests", "service 100 dusk 100 MiB 20 µs 200 ms\n",
                "service 100 go dusk 200 (100-300)\n", "service 400 go dusk 50.0 (50.0-50.0)\n",
                "service 100 dusk 3 hybrid");
}

Test(results, give_means_over_workloads) {
    shell("jq '.series[3, 4] |= (.gogc = \"100\" | .workload = \"other\") | "
          ".series[4].runs[].p99_ns = 8e6' round.json >two.json");
    expect_rows(run_report("two.json"), "2 workloads 100 go dusk 400 (283-490)\n");
}

Test(results, of_version_1_are_read) {
    expect_rows(run_report((SOURCE_ROOT "/tests/cli/bench/samples/result-v1.json")),
                "service go dusk 4.03 (3.94-4.12)", "service dusk 10.2 MiB 4.97 µs 52.2 µs");
}

Test(results, of_this_release_are_drawn) {
    expect_output(dusk("bench", "pauses", "-c", "dusk", "-n", "1", "-d", "0.1", "-l", "2", "--gogc",
                       "50,200", "--json", "new.json"),
                  "dusk");
    expect_rows(run_report("new.json", "-o", "-"), "id='latency-2'", "id='utilisation-2'",
                "id='gogc'", "id='timeline-2'");
}

Test(results, give_every_chart) {
    expect_rows(run_report("round.json", "-p", "latency"), "go: p99, 4 ms", "go: max, 40 ms",
                "noise floor");
    expect_rows(run_report("round.json", "-p", "utilisation"), "go: 10 ms, 50%");
    expect_rows(run_report("round.json", "-p", "gogc"), "dusk at 100: 100 MiB, 200 ms",
                "go at 400: 300 MiB, 150 ms");
    expect_rows(run_report("round.json", "-p", " Timeline-2"), "go on service", ">120 MiB<");
    expect_failure(dusk("report", "round.json", "-p", "pie"), 1, "timeline-2");
}

Test(results, that_a_tool_rewrote_read_the_same) {
    char *clean = run_report("round.json");
    shell("jq -S . round.json | sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' >x && mv x round.json");
    char *saved = run_report("round.json");
    cr_expect_str_eq(saved, clean);
    free(saved);
    free(clean);
}

Test(results, that_are_truncated_are_rejected_with_their_line) {
    shell("head -n 5 round.json | head -c -20 >cut.json");
    expect_failure(dusk("report", "cut.json"), 1, "cut.json:5: ");
}

Test(results, cannot_emit_control_characters) {
    shell("sed -i 's/\"go\"/\"\\\\u001b[2J%s\\\\n\\\\u009b\"/' round.json");
    expect_rows(run_report("round.json"),
                "service 400 \uFFFD[2J%s\uFFFD\uFFFD dusk 50.0 (50.0-50.0)\n");
}
