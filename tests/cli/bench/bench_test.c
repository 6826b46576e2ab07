/* Tests of the harness, using a copy of the command with mock workload programs and peers. */
#include <stdlib.h>

#include "mocks.h"

TestSuite(bench, .init = mocks_set_up, .fini = scratch_leave);

Test(bench, implementations_are_interleaved) {
    static const char script[] = SCRIPT "printf '%s ' \"${0##*-}\" >>$SCRATCH/log; echo checksum 7";
    scratch_write("bench/gc-dusk", script);
    scratch_write("bench/gc-libgc", script);
    scratch_write("bench/gc-dusk-static", script);
    struct child child = bench("cache", "-n3", "-c", "dusk,dusk-static,libgc");
    assert_child_stderr_contains(&child, "cache: round 3 of 3");
    expect_output(child, "Medians of 3 runs");
    expect_file("log", "dusk static libgc static libgc dusk libgc dusk static ");
}

Test(bench, options_reach_the_workload_and_our_preload_does_not) {
    scratch_write("bench/gc-dusk", SCRIPT "echo \"$@$LD_PRELOAD\" >>$SCRATCH/log; echo checksum 7");
    expect_output(child_run(.argv = STRINGS("cli/dusk", "bench", "trees-2", "-cdusk", "-n1"),
                            .env = STRINGS("LD_PRELOAD=" IDLE_LIBRARY, "GOGC=50")),
                  "GOGC=50\n");
    expect_output(bench("cache", "-cdusk", "-n1", "-s0.5", "-t16", "-l4096"), "Threads: 16\n");
    expect_file("log", "trees 1 2 16\ncache 0.5 16 4096\n");
}

Test(bench, shows_what_a_workload_reports) {
    scratch_write("bench/gc-dusk", SCRIPT "echo hit 8; echo miss 2; echo checksum 7");
    scratch_write("bench/gc-dusk-static", SCRIPT "echo hit 24; echo miss 1; echo checksum 7");
    expect_output(bench("int-10", "-cdusk,dusk-static"),
                  "dusk-static          -         -      24.0       1.0 ");
    expect_output(bench("int-10", "-cdusk,dusk-static"), "3.00 (3.00-3.00)    0.50 (0.50-0.50) ");
}

Test(bench, measures_time_and_memory) {
    scratch_write("bench/gc-dusk",
                  SCRIPT "dd if=/dev/zero of=/dev/null bs=64M count=1; sleep 0.3; echo checksum 7");
    struct child child = bench("cache", "-cdusk", "-n1");
    char *cursor = strstr(child.out, "cache        dusk");
    cr_assert(cursor, "%s", child.summary);
    double wall = strtod(cursor + strlen("cache        dusk"), &cursor);
    double cpu = strtod(cursor, &cursor);
    double rss = strtod(cursor, &cursor);
    cr_assert(cpu > 0 && wall > cpu + 0.2, "%s", child.out);
    cr_assert(rss >= 64 && rss < 80, "%s", child.out);
    child_free(&child);
}

Test(bench, one_mean_covers_both_groups_but_not_stores) {
    scratch_write("bench/gc-dusk", SCRIPT "echo time 1; echo checksum 7");
    scratch_write("bench/gc-libgc", SCRIPT "case $1 in trees) t=64;; tiny|stores) t=4096;; esac\n"
                                           "echo time ${t-1}; echo checksum 7");
    struct child child = bench("gc", "-cdusk,libgc", "-n1");
    cr_assert(!strstr(child.out, "\ntiny"), "%s", child.out);
    expect_output(child, "  8.00 "); /* (64 * 64) ^ (1/4) */
    child = bench("gc", "shapes", "-cdusk,libgc", "-n1");
    cr_assert(strstr(child.out, "\nstores       libgc"), "%s", child.out);
    expect_output(child, "  4.00 "); /* (64 * 64 * 4096) ^ (1/12) */
}

Test(bench, cores_confines_the_runs) {
    scratch_write("bench/gc-dusk", SCRIPT "nproc >$SCRATCH/log; echo checksum 7");
    expect_output(bench("cache", "-cdusk", "-n1", "--cores=1"), "Cores: 1\n");
    expect_file("log", "1\n");
    expect_failure(bench("--cores=5000"), 2, "--cores takes an integer from 1 to");
}

#define CYCLE(clock, heap, goal, end)                                                             \
    "gc 1 @0.1s 2%: " clock " ms clock, 9+9/9/9+9 ms cpu, " heap " MB, " goal " MB goal, 2 P" end \
    "\n"

Test(bench, reads_the_trace_after_the_forced_cycle) {
    scratch_write("trace",
                  CYCLE("9+1+9", "4->90->4", "4", "") CYCLE("8+1+8", "70->70->64", "4", " (forced)")
                      CYCLE("0.020+30+1.5", "100->150->80", "120", " (minor)") "a warning\n" CYCLE(
                          "0.030+30+0.040", "100->110->80", "120", ""));
    scratch_write("bench/gc-dusk", SCRIPT "cat $SCRATCH/trace* >&2; echo checksum 7");
    struct child child = bench("steady", "-cdusk", "-n1");
    cr_assert(strstr(child.err, "a warning\n") && !strstr(child.err, "MB goal"), "%s", child.err);
    expect_output(child, " 4    1500.0    1500.0         -      1.25        64 ");

    shell("seq -f 'pause %g000' 200 >trace$1", "-pauses");
    expect_output(bench("steady", "-cdusk", "-n1"), " 200     199.0     200.0 ");
}

Test(bench, limit_follows_the_live_heap_and_keeps_the_users_options) {
    scratch_write("bench/gc-dusk",
                  SCRIPT "echo $1 $GOGC $GOMEMLIMIT $DUSK_OPTIONS >$SCRATCH/log; echo checksum 7");
    expect_output(child_run(.argv = STRINGS("cli/dusk", "bench", "limit", "-cdusk", "-n1", "-l70"),
                            .env = STRINGS("DUSK_OPTIONS=verify=1")),
                  "RSS/limit is the worst");
    expect_file("log", "steady off 104857600 verify=1,gctrace=1\n");
}

Test(bench, java_runs_only_its_ports_and_reports_its_own_time) {
    scratch_write("peers/bin/javac", SCRIPT);
    scratch_write("peers/bin/java",
                  SCRIPT "echo $1 $3 >>$SCRATCH/log; echo time 7000000000; echo checksum 7");
    struct child child = bench("cache", "graph", "-cdusk,java-zgc", "-n1");
    cr_assert(!strstr(child.out, "graph        java"), "%s", child.out);
    expect_output(child, "cache        java-zgc         7.000");
    expect_file("log", "-XX:+UseZGC -Xmx160m\n");
    expect_output(bench("graph", "-cjava-g1"), "No selected implementation has graph");

    scratch_write("peers/bin/javac",
                  SCRIPT "echo 'error: release version 25 not supported'; exit 2");
    child = bench("cache", "-cjava-g1");
    cr_assert(strstr(child.out, "Missing: java-g1 (there is no javac of release 25"), "%s",
              child.out);
    expect_failure(child, 1, "");
}

Test(bench, a_wrong_checksum_fails_its_row_alone) {
    scratch_write("bench/gc-libgc", SCRIPT "[ $1 = cache ] && echo checksum 8 || echo checksum 7");
    struct child child = bench("gc", "-cdusk,libgc", "-n1");
    cr_assert(!strstr(child.out, "\ncache") && strstr(child.out, "\ngraph"), "%s", child.out);
    expect_failure(child, 1, "checksums of cache differ: 7 on dusk, but 8 on libgc");
}

Test(bench, a_checksum_may_not_change_between_runs) {
    scratch_write("bench/gc-dusk", SCRIPT "echo checksum $$");
    expect_failure(bench("graph", "-cdusk", "-n2"), 1, "checksums of graph differ");
}

Test(bench, a_real_program_must_print_the_same_on_each) {
    scratch_write("tools/lua5.4", SCRIPT "echo \"${LD_PRELOAD:+preloaded}\"");
    char *path = text_format("%s/tools", scratch);
    setenv("PATH", path, 1);
    struct child differing = bench("lua", "-cdusk,glibc");
    setenv("PATH", scratch, 1);
    struct child absent = bench("lua");
    setenv("PATH", "/usr/bin:/bin", 1);
    free(path);
    expect_failure(differing, 1, "checksums of lua differ");
    expect_output(absent, "Missing: lua5.4. Install Debian's lua5.4");
}

Test(bench, reports_why_a_run_failed) {
    static const char *const cases[][2] = {
        {SCRIPT "echo checksum 7; kill -SEGV $$", "killed by a signal: Segmentation fault"},
        {SCRIPT "echo checksum 7; exit 3", "graph on libgc exited with status 3"},
        {SCRIPT "echo done", "graph on libgc printed no checksum"},
        {SCRIPT "exec sleep 50", "graph on libgc was still running after 1 s"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        scratch_write("bench/gc-libgc", cases[i][0]);
        expect_failure(bench("graph", "-clibgc", i == 3 ? "--timeout=1" : "-n1"), 1, cases[i][1]);
    }
}

Test(bench, reports_missing_peers_and_fails_only_if_they_were_named) {
    scratch_write("peers/bin/go", SCRIPT "echo 'go: go.mod requires go >= 1.26' >&2; exit 1");
    expect_output(bench("graph"), "Missing: libgc (gc-libgc was not built). Install Debian's");
    expect_output(bench("graph"), "Missing: go (go: go.mod requires go >= 1.26)");
    expect_failure(bench("graph", "-cdusk,libgc"), 1, "graph: round 5");
    scratch_write("peers/lib/libjemalloc.so.2", "not a library");
    struct child child = bench("churn", "-cjemalloc");
    cr_assert(strstr(child.out, "Missing: jemalloc (libjemalloc.so.2 cannot be loaded)"));
    expect_failure(child, 1, "");
}

Test(bench, names_the_package_when_the_workloads_are_not_installed) {
    shell("rm -r bench");
    expect_failure(bench("graph"), 1, "install the dusk-bench package");
    expect_output(bench("--list"), "\n  graph ");
}

Test(bench, names_the_build_option_that_the_contention_suite_needs) {
    struct child child = bench("contention");
    cr_assert(strstr(child.out, "-Dcontention_counters=true"), "%s", child.out);
    expect_failure(child, 1, "");
    expect_output(bench("all", "-w", "crowd-2", "-cdusk"), "-Dcontention_counters=true");
}

Test(bench, a_port_that_does_not_compile_is_an_error) {
    scratch_write("peers/bin/go", SCRIPT "echo 'graph.go:3: undefined: x' >&2; exit 1");
    expect_failure(bench("graph"), 1, "graph.go:3: undefined: x");
}

Test(bench, skips_a_peer_that_does_not_provide_malloc) {
    shell("cp \"$1\" peers/lib/libjemalloc.so.2", IDLE_LIBRARY);
    struct child child = bench("churn", "-cdusk,glibc,jemalloc", "-n1", "-s0.001");
    cr_assert(strstr(child.out, "churn        glibc") && !strstr(child.out, "jemalloc"));
    expect_failure(child, 1, "libjemalloc.so.2 does not provide malloc: /");
}

Test(bench, skips_dusk_if_it_does_not_provide_malloc) {
    shell("rm lib; mkdir lib; cp \"$1\" lib/libdusk-malloc.so.0; cp \"$2\" bench/malloc-dusk",
          IDLE_LIBRARY, MALLOC_PROGRAM);
    expect_failure(bench("churn", "-cdusk"), 1,
                   "dusk is skipped: libdusk-malloc.so does not provide");
    expect_failure(bench("churn", "-cdusk-shared"), 1, "libdusk-malloc.so does not provide");
}
