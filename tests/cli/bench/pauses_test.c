/* Tests of the pauses suite. Its arithmetic is checked exactly on synthetic timelines. Real runs
 * are checked only for properties that hold on any machine under any load. */
#include <stdlib.h>
#include <unistd.h>

#include "mocks.h"

#define HAS_LIBGC (access(BUILD_ROOT "/bench/gc-libgc", X_OK) == 0)
#define HAS_GO (access(SOURCE_ROOT "/.peers/bin/go", X_OK) == 0)
#define pauses(...) expect_output(bench("pauses", "-n1", "--json=out", __VA_ARGS__), "p99.99")

/* One request, of 10 us, in a schedule of 100 ms from 1 s on. */
#define RECORD                                                                                  \
    "printf 'thread 1000000000\\nrequest 1099990000 1099990000 1100000000\\n' >$BENCH_RECORD\n" \
    "echo checksum 7\n"

static void set_up(void) {
    mocks_set_up();
    scratch_write("bench/gc-none", SCRIPT RECORD);
}

TestSuite(pauses, .init = set_up, .fini = scratch_leave);

static void inject_stalls(void) {
    scratch_write("bench/gc-none", SCRIPT "LD_PRELOAD='" STALLS_LIBRARY "' exec '" BUILD_ROOT
                                          "/bench/gc-none' \"$@\"");
}

/* The thread sleeps for 200 ms, which delays every request that is due in that interval.
 * Measured from each request's start instead, only one would be slow. Machine load can only
 * increase the latencies. */
Test(pauses, measures_an_injected_stall) {
    inject_stalls();
    setenv("STALL_MS", "200", 1);
    pauses("-cmalloc", "-l1", "-d300ms");
    expect_json("out", "run(\"no-gc\") | .max_ns >= 199.9e6 and .p99_ns >= 196e6",
                "run(\"no-gc\") | .lost_ns >= 199e6 and .mmu_10ms == 0",
                "run(\"noise\").max_ns >= 199.9e6");
}

/* A request is due each 100 us. A stall of 50 ms begins 50 us before one, and the backlog then
 * clears by 98 us a request. Another, of 20 ms, falls inside a request. */
Test(pauses, measures_injected_stalls_exactly_on_a_fake_clock) {
    inject_stalls();
    pauses("-cmalloc", "-l1", "-d0.3", "--rate=10k");
    expect_json("out", "run(\"no-gc\") | .p50_ns == 1000 and .max_ns == 49951000",
                "run(\"no-gc\") | .p99_ns == 49951000 - 30 * 98000",
                "run(\"no-gc\") | .[\"p99.9_ns\"] == 49951000 - 3 * 98000",
                "run(\"no-gc\") | .lost_ns == 70001000 and .mmu_1ms == 0",
                "of(\"no-gc\").latency | first == [0, 1000] and last == [100, 49951000]",
                ("of(\"no-gc\").utilisation | map(select(.[0] == (50e6, 100e6, 300e6)) | "
                 "(1 - .[1]) * .[0] | round) == [50e6, 50049000, 70001000]"));
}

/* In milliseconds: the first thread loses 4 in a gap, and the second 0.6 and 0.2 in two requests.
 * Together they run for 40, so 35.2 of the process's 50 of CPU are the program's own. */
Test(pauses, utilisation_is_the_worst_threads_and_collector_cpu_the_rest) {
    scratch_write("record", "cpu 50000000\n"
                            "thread 0\n"
                            "request 10000000 10000000 10010000\n"
                            "request 15000000 15000000 15015000\n"
                            "request 19990000 19990000 20000000\n"
                            "gap 1000000 5000000\n"
                            "thread 0\n"
                            "request 5000000 5000000 5610000\n"
                            "request 5700000 5700000 5910000\n"
                            "request 12000000 12000000 12010000\n"
                            "request 19990000 19990000 20000000\n");
    scratch_write("bench/gc-none", SCRIPT "cat $SCRATCH/record >$BENCH_RECORD; echo checksum 7");
    expect_output(bench("pauses", "-cmalloc"),
                  "-         -       4.8         0         60      14.8 ");
}

#define GO_CYCLE(time, clock, end)                                                            \
    "gc 1 @" time "s 2%: " clock " ms clock, 9+1.5/9/9+9 ms cpu, 20->30->10 MB, 32 MB goal, " \
    "2 P" end "\n"

/* Go's first two cycles are the set-up's, and its last began after the schedule. */
Test(pauses, parses_each_peers_pause_log) {
    scratch_write("go", GO_CYCLE("0.900", "9+1+9", "") GO_CYCLE("1.001", "8+1+8", " (forced)")
                            GO_CYCLE("1.020", "0.25+10+0.5", "") GO_CYCLE("1.200", "7+1+7", ""));
    scratch_write("libgc", "stopped 5 900\nheap 900 64\nheap 1040000000 128\n"
                           "stopped 1040000000 1047000000\na warning\n");
    scratch_write("java", "[999ns] Safepoint \"G1CollectFull\", At safepoint: 1 ns, Total: 9 ns\n"
                          "[1030000000ns] GC(22) Pause Young (Normal) 26M->20M(37M) 0.887ms\n"
                          "[1030000000ns] Safepoint \"A\", Total: 3000000 ns, Threads: 0\n"
                          "[1050000000ns] GC(7) Minor Collection (Rate) 46M(77%)->28M(47%) 0.1s\n"
                          "[1101000000ns] Safepoint \"B\", Total: 2000000 ns\n");
    scratch_write("port", SCRIPT "cat $SCRATCH/${0##*[-/]} >&2; echo cycles 1\n" RECORD);
    scratch_write("peers/bin/go", SCRIPT "echo $SCRATCH/bench/gc-go");
    scratch_write("peers/bin/javac", SCRIPT);
    shell("for path in bench/gc-go bench/gc-libgc peers/bin/java; do cp port $path; done");
    struct child child = bench("pauses", "-n1", "--json=out", "-cgo,libgc,java-g1");
    cr_assert(strstr(child.err, "a warning\n") && !strstr(child.err, "ns]"), "%s", child.err);
    expect_output(child, "go                500.0      0.75       1.5         - ");
    expect_json("out", "of(\"go\").pauses == [[20e6, 0.25e6], [30.25e6, 0.5e6]]",
                "of(\"go\") | [.heap[], .goal[] | .[1] / 1048576] == [10, 20, 30, 10, 32, 32]",
                "of(\"libgc\") | .pauses == [[40e6, 7e6]] and .heap == [[0, 64], [40e6, 128]]",
                "of(\"java-g1\").pauses == [[27e6, 3e6], [99e6, 1e6]]",
                "[of(\"java-g1\").heap[][1] / 1048576] == [26, 20, 46, 28]",
                "run(\"java-g1\") | .stw_ns == 4e6 and .stw_max_ns == 3e6 and .pause_count == 2",
                "run(\"noise\") | has(\"stw_ns\") | not");
}

Test(pauses, options_reach_the_workload) {
    scratch_write("bench/gc-libgc",
                  SCRIPT "[ $1 = identify ] || echo $@ $BENCH_RATE $BENCH_PARKED $GOGC $BENCH_GOGC "
                         ">>$SCRATCH/log\n" RECORD);
    pauses("--workload", "Forest", "--collectors", "libgc", "--live", "2 GiB", "--rate", "5k", "-t",
           "4", "--parked", "1M\r", "--duration", "1.5s", "--gogc", "50%, OFF,050");
    expect_file("log", "forest 0.5 4 2048 5000 1000000 50 50\n"
                       "forest 0.5 4 2048 5000 1000000 off off\n");
    expect_json("out", "[.series[].gogc] == [\"50\", \"50\", \"off\", \"off\"]",
                "of(\"libgc\").conditions == "
                "\"5000 requests/s for 1.5 s, 4 threads, 2048 MiB live, 1000000 parked\"");
}

Test(pauses, a_policy_overrides_only_its_own_settings) {
    scratch_write("bench/gc-dusk",
                  SCRIPT "echo $BENCH_PRIVATE ${DUSK_OPTIONS%%,trace=*} >>$SCRATCH/log\n"
                         "exec '" BUILD_ROOT "/bench/gc-dusk' \"$@\"");
    expect_output(child_run(.argv = STRINGS("cli/dusk", "bench", "pauses", "-n1", "-l1", "-d1ms",
                                            "-chybrid,private-nogen"),
                            .env = STRINGS("DUSK_OPTIONS=markers=2")),
                  "dusk-private-nogen");
    expect_file("log", "0 markers=2\n1 markers=2,generational=0\n");
}

Test(pauses, the_heap_of_java_follows_gogc) {
    scratch_write("peers/bin/javac", SCRIPT);
    scratch_write("peers/bin/java", SCRIPT "echo $3 >>$SCRATCH/log\n" RECORD);
    expect_output(bench("pauses", "-n1", "-cjava-par", "-l100", "--gogc=50,400,off"), "GOGC=off");
    expect_file("log", "-Xmx191m\n-Xmx541m\n");
}

/* Each point's median comes from the middle run, and the mode counts of all runs are summed. */
Test(pauses, runs_are_aggregated) {
    scratch_write("bench/gc-libgc", SCRIPT
                  "[ $1 = identify ] && exit; echo >>$SCRATCH/log\n"
                  "n=$(($(wc -l <$SCRATCH/log) * 2 % 7))\n"
                  "printf \"thread 0\\nrequest 0 0 $n\\n\" >$BENCH_RECORD\n"
                  "echo mode $n slow mode; echo mode 0 never; echo mode 1 b; echo checksum 7");
    expect_output(bench("pauses", "--json=out", "-clibgc"), "  12 slow mode, 3 b\n");
    expect_json("out", "of(\"libgc\") | .latency == [[100, 4]] and [.runs[].max_ns] == [2, 4, 6]");
}

Test(pauses, a_run_without_its_record_or_trace_fails) {
    static const char *const records[] = {"", "thread 0\\n", "request 1 2 3\\n",
                                          "thread 0\\nrequest 1 2 3\\nrequest 4 5"};
    scratch_write("bench/gc-libgc", SCRIPT "printf \"$RECORD\" >$BENCH_RECORD; echo checksum 7");
    for (size_t i = 0; i < sizeof records / sizeof *records; i++) {
        setenv("RECORD", records[i], 1);
        expect_failure(bench("pauses", "-clibgc"), 1,
                       "on libgc wrote an incomplete schedule record");
    }
    scratch_write("bench/gc-dusk", SCRIPT RECORD);
    expect_failure(bench("pauses", "-cdusk"), 1, "on dusk wrote an unreadable trace");
}

/* With markers=0, the one serving thread does all collector work, so its longest pause lies
 * within a request and it performs every assist and sweep. */
Test(pauses, each_policy_uses_its_marking_mode) {
    expect_output(child_run(.argv = STRINGS(DUSK, "bench", "pauses", "-n1", "-l4", "-d0.2",
                                            "--parked=100", "--json=out"),
                            .env = STRINGS("DUSK_OPTIONS=markers=0")),
                  "\nservice      dusk-private-nogen ");
    expect_json(
        "out", "of(\"dusk-stw\").cycles | test(\"^[0-9]+ stopped$\")",
        "of(\"dusk-nogen\").cycles | test(\"^[0-9]+ hybrid$\")",
        "of(\"dusk-insertion\").cycles | test(\"^[0-9]+ insertion$\")",
        "of(\"dusk-deletion\").cycles | test(\"^[0-9]+ deletion\")",
        "of(\"dusk-plain\").cycles | test(\"tracked|stopped\") and (test(\"hybrid\") | not)",
        "run(\"dusk-nogen\") | .parked == 100 and .assist_ns > 0 and .pause_count >= .cycles",
        "run(\"dusk-stw\") | .stw_max_ns > 0 and .max_ns >= .stw_max_ns and .assist_ns < .stw_ns",
        "of(\"dusk\") | [.heap, .goal, .pauses] | all(length > 1)", "run(\"no-gc\").parked == 0");
    if (HAS_LIBGC)
        expect_json("out", "run(\"libgc\") | .stw_max_ns > 0 and .max_ns >= .stw_max_ns",
                    ".versions.libgc | test(\"^[0-9]+[.]\")");
    if (HAS_GO)
        expect_json("out", "run(\"go\") | .parked == 100 and has(\"assist_ns\")",
                    ".versions.go | startswith(\"go1.\")");
}

Test(pauses, gogc_reaches_each_collector) {
    char *collectors = text_format("-cstw%s%s", HAS_LIBGC ? ",libgc" : "", HAS_GO ? ",go" : "");
    expect_output(
        dusk("bench", "pauses", "-n1", "-l4", "-d0.2", "--gogc=25,off", collectors, "--json=out"),
        "-- GOGC=off");
    free(collectors);
    expect_json("out", "[.series[] | select(.contender != \"noise\")] | length > 1 and "
                       "all((.gogc == \"off\") == (.runs[0].cycles == 0))");
}
