#include <sys/stat.h>

#include "summary.h"

TestSuite(traces, .init = samples_enter, .fini = scratch_leave);

Test(traces, yield_their_metrics) {
    shell("./make_trace 100 >t");
    expect_rows(run_report("t"), "t, server 77 100 1 s 50 MiB 8 MiB 0.4%",
                "pauses 200 10 µs 20 µs 20 µs 1 ms 1 ms 1 ms 3.98 ms\n",
                "assists 100 500 µs 500 µs 500 µs 500 µs 500 µs 500 µs 50 ms\n",
                "sweeps 100 50 µs");
    expect_rows(run_report("t", "-p", "utilisation"), "pauses: 1 s, 99.6%",
                "all delays: 1 s, 94.6%");
}

Test(traces, of_version_1_are_read) {
    expect_rows(run_report("v1.trace"), "gc-dusk 32153 1 20 ms 5.12 MiB 3.75 MiB 14.4% 2.14 ms",
                "pauses 2 3.24 µs 2.88 ms", "assists 12 179 µs");
    expect_rows(run_report("v1.trace", "-p", "timeline"), ">0 ms<", ">15 ms<");
}

Test(traces, of_this_release_are_read) {
    shell("DUSK_OPTIONS=trace=t \"$1\" trees 0.1 1 8 && \"$2\" report t >summary && "
          "grep -E 'gc-dusk [0-9]+ +[1-9].* MiB' summary && grep -E ' pauses +[1-9]' summary",
          GC_PROGRAM, DUSK);
}

Test(traces, report_the_same_marking_modes_as_gctrace) {
    shell("modes() { \"$dusk\" report $1 | grep -o '([0-9].*)'; }; dusk=$2;"
          "for policy in deletion insertion stw hybrid; do"
          "  DUSK_OPTIONS=collector=$policy,gctrace=1,trace=$policy \"$1\" trees 0.05 1 8 2>log;"
          "  test \"$(modes $policy)\" = \"$(modes log)\"; modes $policy >>all || true;"
          "done; grep deletion all; grep insertion all; grep stopped all",
          GC_PROGRAM, DUSK);
    /* Marking with the world stopped is a pause, and no assist. */
    expect_rows(run_report("stw"), "% 0 ns 0 ns\n");
}

Test(traces, of_programs_that_only_call_malloc_give_their_memory) {
    expect_output(dusk("run", "--trace", "t", "lua5.4", "-e", "io.read(300 << 20)"), "");
    char *text = run_report("t"), *chart = run_report("t", "-p", "timeline");
    cr_expect(!strstr(text, "Cycles") && !strstr(chart, "goal"), "%s%s", text, chart);
    expect_rows(text, " peak at the end\n", " 300 MiB ");
    free(chart);
}

Test(traces, that_are_truncated_are_read) {
    shell("./make_trace 1 >t && for size in $(seq 21 7 $(wc -c <t)); do "
          "head -c $size t | \"$1\" report - -o cut.html; done",
          DUSK);
    shell("./make_trace 100 | head -c -3 >t");
    expect_rows(run_report("t"), "t, process 77 100 1 s");
    shell("truncate -s 22 t");
    expect_rows(run_report("t"), "t: this trace has no events");
}

Test(traces, that_are_damaged_or_newer_are_refused) {
    shell("{ ./make_trace 0 | head -c 21; echo text; } >damaged");
    expect_failure(dusk("report", "damaged"), 1, "damaged: the trace is damaged at byte 21");
    shell("./make_trace 1 | sed 's/dusk trace 1/dusk trace 2/' >newer");
    expect_failure(dusk("report", "newer"), 1, "newer: this dusk reads only traces of version 1");
}

Test(traces, of_ten_million_events_make_a_small_page_in_little_memory) {
    struct child child =
        child_run(.argv = STRINGS("sh", "-c", "./make_trace 1000000 | \"$0\" report - -o big.html",
                                  DUSK),
                  .timeout_seconds = 300);
    assert_child_succeeded(&child);
    cr_expect_lt(child.peak_rss_bytes, 500 << 20);
    child_free(&child);
    char *page = text_read_file("big.html");
    cr_expect_lt(strlen(page), 5 << 20);
    /* The timeline's axes still reach the one high heap. */
    expect_rows(page, "<td>2000000</td>", ">50 MiB</text>");
}
