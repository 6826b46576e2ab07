/* Runs every workload at a small scale on every installed implementation. The harness compares
 * the checksums. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/bench/catalog.h"
#include "cli/scratch.h"

static void expect_row(const struct child *child, const char *workload,
                       const char *implementation) {
    char *row = text_format("\n%-13s%s ", workload, implementation);
    cr_assert(strstr(child->out, row), "no %s on %s in %s", workload, implementation, child->out);
    free(row);
}

static void run_all(const char *threads) {
    struct child child =
        child_run(.argv = STRINGS(DUSK, "bench", "all", "-call", "-n1", "-s0.005", "-l2", threads),
                  .timeout_seconds = 240);
    assert_child_succeeded(&child);
    bool has_go = access(SOURCE_ROOT "/.peers/bin/go", X_OK) == 0;
    bool has_counters = access(BUILD_ROOT "/bench/malloc-counted", X_OK) == 0;
    for (const struct suite *suite = suites; suite->name; suite++)
        for (const struct workload *workload = suite->workloads; workload->name; workload++)
            for (const struct implementation *const *entry = suite->implementations; *entry;
                 entry++)
                if (!workload->command && (!(*entry)->build_option || has_counters) &&
                    (!(*entry)->package_name || ((*entry)->go_package && has_go)))
                    expect_row(&child, workload->name, (*entry)->name);
    child_free(&child);
}

Test(workloads, agree_on_one_thread) {
    run_all("-t1");
}

Test(workloads, agree_on_three_threads) {
    run_all("-t3");
}

/* On the system's Java, since the tests do not install the release that is measured. */
Test(workloads, java_ports_agree, .init = scratch_enter, .fini = scratch_leave) {
    shell("javac -d . \"$1\"/*.java || exit\n"
          "export BENCH_RATE=20000\n"
          "for workload in trees cache persistent service messages forest; do\n"
          "    ours=$(\"$2\" $workload 0.005 3 2 | grep ^checksum) &&\n"
          "    java Main $workload 0.005 3 2 | grep -x \"$ours\" || exit\n"
          "done",
          SOURCE_ROOT "/bench/java", BUILD_ROOT "/bench/gc-dusk");
}

Test(workloads, real_gctrace_output_is_parsed) {
    struct child child = dusk("bench", "steady", "-n1", "-s0.05", "-l2");
    assert_child_succeeded(&child);
    for (const char *row = child.out; (row = strstr(row + 1, "\nsteady "));) {
        char *cursor = (char *)row + strlen("\nsteady       contender");
        for (int column = 0; column < 6; column++) /* from pauses to live MiB */
            cr_assert(strtod(cursor, &cursor) > 0, "%s", child.out);
    }
    expect_output(child, "\nsteady       dusk");
}
