#include "summary.h"

TestSuite(logs, .init = samples_enter, .fini = scratch_leave);

Test(logs, yield_their_metrics) {
    expect_rows(run_report("round.log"),
                "round.log 3 (2 minor, 1 tracked, 1 forced) 1 s 40 MiB 20 MiB 1.38% 10 ms 60 ms\n",
                "round.log pauses 6 1 ms 6 ms 6 ms 6 ms 6 ms 6 ms 13.8 ms\n");
}

Test(logs, of_dusk_and_go_are_compared) {
    expect_rows(run_report("dusk.log", "go.log"), "dusk.log 12 1.45 s 128 MiB 64 MiB",
                "go.log 9 1.37 s 132 MiB 70 MiB", "go.log 110 2.09 2.09 9.37 0.94 1.03\n");
}

Test(logs, of_this_release_are_read) {
    shell("DUSK_OPTIONS=gctrace=1 \"$1\" trees 0.1 1 8 >new.log 2>&1 && "
          "\"$2\" report new.log | grep -E \"new.log +$(grep -c '^gc ' new.log) \"",
          GC_PROGRAM, DUSK);
}

Test(logs, with_prefixes_and_other_encodings_are_read) {
    static const char *const filters[] = {
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed 's/^/2027-01-02T03:04:05.678Z host gc[12]: /'",
        "sed 's/^/[12:00:01] gc /'",
        "sed 's/^/app_1 | \\x1b[31m/; s/$/\\x1b[0m/'",
        "sed 's/^gc/working...gc/'",
        "sed 's/ /\\t /g'",
        "sed 's/>/\\\\u003e/g; s/.*/{\"log\":\"&\\\\n\",\"stream\":\"stderr\"}/'",
        "sed 's/^served/caf\\xe9 \\xff/'",
        "sed 's/ /\\xc2\\xa0/g'",
        "iconv -t UTF-16",
        "{ head -c 100000 /dev/zero; cat; }",
        "{ yes | head -c 70000000; cat; }",
        "head -c -1",
        "{ cat; printf 'gc 4 @1.2s 2%%: 4+34+6 ms clock, 8+2/30/5+12 ms cpu, 36->40->20 MB, 5'; }",
        "{ cat; printf 'gc 4 @1'; }",
    };
    char *clean = run_report("round.log");
    shell("mv round.log clean.log");
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++) {
        shell("sh -c \"$1\" <clean.log >round.log", filters[i]);
        char *saved = run_report("round.log");
        cr_expect_str_eq(saved, clean, "after %s:\n%s", filters[i], saved);
        free(saved);
    }
    free(clean);
}

Test(logs, of_older_and_newer_go_are_read) {
    scratch_write("go.log", "gc 1 @0.1s 1%: 1+2+3 ms clock, 1+1/1/1+1 ms cpu, 4->4->1 MB, 5 MB "
                            "goal, 8 P (forced)\n"
                            "gc 2 @0.2s 1% (checking for goroutine leaks): 1+2+3 ms clock, "
                            "1+1/1/1+1 ms cpu, 4->4->1 MB, 5 MB goal, 8 P\n");
    expect_rows(run_report("go.log"), "go.log 2 (1 forced) 206 ms");
}

Test(logs, with_a_corrupt_line_report_its_number) {
    shell("sed -i '3s/ms cpu/hello/' round.log");
    expect_rows(run_report("round.log"), "round.log:3: skipped a gctrace line", "round.log 2 (");
    expect_failure(dusk("report", "round.log", "-o", "page.html"), 0, "round.log:3: skipped");
}

Test(logs, without_cycle_1_are_timed_from_their_first_cycle) {
    shell("sed -i 1,2d round.log");
    expect_rows(run_report("round.log"), "1 forced) 500 ms");
}

Test(logs, of_several_processes_are_separated) {
    shell("cat go.log dusk.log >again.log && paste -d '\\n' round.log dusk.log >mixed.log");
    expect_rows(run_report("again.log"), "again.log, process 1 9 1.37 s", "process 2 12 1.45 s");
    expect_rows(run_report("mixed.log"), "mixed.log, process 1 12 1.45 s", "process 2 3 (");
    shell("{ for i in $(seq 50); do head -n 1 go.log; done; cat dusk.log; } >many.log");
    expect_rows(run_report("many.log"), "8 of its 51 processes", "process 51 12 1.45 s");
}

Test(logs, omit_an_unlimited_goal) {
    shell("sed -i 's/[0-9]* MB goal/8796093022207 MB goal/' round.log");
    char *chart = run_report("round.log", "--plot", "timeline");
    cr_expect(!strstr(chart, "TiB") && strstr(chart, ">40 MiB<"), "%s", chart);
    free(chart);
}
