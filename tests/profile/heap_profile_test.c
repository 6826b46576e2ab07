#include <unistd.h>

#include "cli/scratch.h"

TestSuite(heap_profile, .init = scratch_enter, .fini = scratch_leave);

enum { MIB = 1 << 20 };

/* The table that `go tool pprof -top` prints for the file "out". Go builds that tool at its first
 * use, and the lock lets only one test do so. */
static char *run_pprof_top(const char *option) {
    if (access(GO, X_OK) != 0)
        cr_skip("there is no Go in .peers: run ./dev test");
    struct child child =
        child_run(.argv = STRINGS("flock", GO, GO, "tool", "pprof", "-top", "-unit=B",
                                  "-nodefraction=0", option, "out"),
                  .env = STRINGS("GOTOOLCHAIN=local", "CGO_ENABLED=0"), .timeout_seconds = 500);
    cr_assert(child_succeeded(&child) && !*child.err, "%s", child.summary);
    char *table = text_format("%s", strstr(child.out, "cum%\n") + strlen("cum%\n"));
    child_free(&child);
    return table;
}

enum column { FLAT, CUMULATIVE = 3 };

/* 0 for a function that is not listed. */
static size_t get_value(const char *table, const char *function, enum column column) {
    char *end = text_format("  %s\n", function);
    const char *cursor = strstr(table, end);
    free(end);
    if (!cursor)
        return 0;
    while (cursor > table && cursor[-1] != '\n')
        cursor--;
    for (unsigned i = 0; i < column; i++)
        cursor = strchr(cursor + strspn(cursor, " "), ' ');
    return strtoul(cursor, nullptr, 10);
}

/* Intervals are from a half to one and a half times the rate, so these bounds always hold. */
static void assert_approximate_bytes(const char *table, const char *function,
                                     size_t expected_bytes) {
    size_t found = get_value(table, function, FLAT);
    cr_assert(found > expected_bytes / 2 && found < expected_bytes * 9 / 4, "%s in\n%s", function,
              table);
}

static void run_profiled(const char *options, const char *program, const char *scenario) {
    char *setting = text_format("DUSK_OPTIONS=%s", options);
    expect_output(
        child_run(.argv = STRINGS(DUSK, "run", "--heap-profile", "out", program, scenario),
                  .env = STRINGS(setting)),
        "");
    free(setting);
}

Test(heap_profile, lists_the_largest_allocator_first) {
    run_profiled("", UNMODIFIED, "allocates");
    char *table = run_pprof_top("-flat");
    cr_assert(strstr(table, "  allocate_and_free\n") + strlen("  allocate_and_free") ==
                  strchr(table, '\n'),
              "%s", table);
    assert_approximate_bytes(table, "allocate_and_free", 20000000);
    free(table);
}

Test(heap_profile, is_exact_when_every_block_is_a_sample) {
    run_profiled("heap_sample=1", UNMODIFIED, "allocates");
    char *all = run_pprof_top("-alloc_space"), *live = run_pprof_top("-inuse_space"),
         *counts = run_pprof_top("-alloc_objects");
    cr_assert_eq(get_value(all, "allocate_and_free", FLAT), 20000000, "%s", all);
    cr_assert_eq(get_value(all, "allocate_both", CUMULATIVE), 23000000, "%s", all);
    cr_assert_eq(get_value(live, "allocate_and_free", FLAT), 0, "%s", live);
    cr_assert_eq(get_value(live, "allocate_retained", FLAT), 3000000, "%s", live);
    cr_assert_eq(get_value(counts, "allocate_retained", FLAT), 1000, "%s", counts);
    cr_assert(!strstr(all, "dusk_write_heap_profile"),
              "the profile has the blocks of its own writing:\n%s", all);
    free(all);
    free(live);
    free(counts);
}

Test(heap_profile, samples_every_kind_of_collected_object) {
    run_profiled("heap_sample=64KiB,verify=1", LINKED, "allocates");
    char *all = run_pprof_top("-alloc_space"), *live = run_pprof_top("-inuse_space"),
         *manual = run_pprof_top("-tagfocus=kind=manual");
    for (const char *const *name =
             STRINGS("allocate_list", "allocate_garbage", "allocate_tiny", "allocate_conservative",
                     "allocate_large", "allocate_manual");
         *name; name++)
        assert_approximate_bytes(all, *name, (size_t)8 * MIB);
    cr_assert_geq(get_value(all, "allocate_in_goroutine", CUMULATIVE),
                  get_value(all, "allocate_garbage", FLAT));
    cr_assert_eq(get_value(live, "allocate_list", FLAT), get_value(all, "allocate_list", FLAT),
                 "%s", live);
    cr_assert_lt(get_value(live, "allocate_garbage", FLAT), 2 * MIB, "%s", live);
    cr_assert(get_value(manual, "allocate_manual", FLAT) &&
              !get_value(manual, "allocate_list", FLAT));
    free(all);
    free(live);
    free(manual);
}

/* Of some 500 samples, each function gets none with a chance of 1 in 2^500. */
Test(heap_profile, is_not_biased_to_the_start_of_an_allocation_buffer) {
    run_profiled("heap_sample=32KiB", LINKED, "alternates");
    char *table = run_pprof_top("-flat");
    cr_assert(get_value(table, "allocate_even", FLAT) && get_value(table, "allocate_odd", FLAT),
              "%s", table);
    free(table);
}

Test(heap_profile, is_started_and_written_by_call) {
    shell("\"$1\" profiles_by_call", LINKED_STATIC);
    char *table = run_pprof_top("-flat");
    assert_approximate_bytes(table, "allocate_conservative", (size_t)8 * MIB);
    cr_assert_eq(get_value(table, "allocate_large", FLAT), 0, "%s", table);
    free(table);
}

Test(heap_profile, samples_inside_the_programs_own_unwinder) {
    run_profiled("heap_sample=1", UNMODIFIED, "unwinds_registered_frames");
    char *table = run_pprof_top("-cum");
    cr_assert_gt(get_value(table, "_Unwind_Backtrace", CUMULATIVE), 0, "%s", table);
    free(table);
    run_profiled("heap_sample=1", UNMODIFIED_CXX, "leak");
    table = run_pprof_top("-flat");
    cr_assert_geq(get_value(table, "shop::leak_orders", FLAT), 3200, "%s", table);
    free(table);
}

Test(heap_profile, charges_the_client_of_libgc_and_not_the_library) {
    shell("seq 30000 | \"$1\" run --libgc --heap-profile out w3m -dump -T text/html >page", DUSK);
    char *table = run_pprof_top("-flat");
    cr_assert(strstr(table, "w3m") && !strstr(table, "allocate_") && !strstr(table, "libgc"), "%s",
              table);
    free(table);
}

Test(heap_profile, gives_each_process_a_file_on_request) {
    shell(
        "\"$1\" run --heap-profile heap.%p sh -c 'cd /; \"$0\" allocates; \"$0\" allocates' \"$2\";"
        "test $(grep -l allocate_retained heap.* | wc -l) = 2",
        DUSK, UNMODIFIED);
}

Test(heap_profile, of_version_1_is_recognised) {
    shell("cp \"$1\"/tests/profile/samples/v1.pprof out", SOURCE_ROOT);
    expect_failure(dusk("report", "out"), 1, "go tool pprof");
    char *table = run_pprof_top("-inuse_space");
    cr_assert_eq(get_value(table, "plant_kept", FLAT), 3000000, "%s", table);
    free(table);
    run_profiled("", UNMODIFIED, "allocates");
}

Test(heap_profile, does_not_overwrite_other_files) {
    scratch_write("notes", "mine\n");
    expect_failure(dusk("run", "--heap-profile", "notes", UNMODIFIED, "allocates"), 125,
                   "is not a heap profile");
    run_profiled("", UNMODIFIED, "allocates");
    expect_failure(dusk("run", "--heap-profile", "out", "--trace", "notes", "true"), 125,
                   "is not a trace");
    shell("test \"$(cat notes)\" = mine; grep -q allocate_retained out");
}

Test(heap_profile, of_an_earlier_run_is_not_left_behind) {
    run_profiled("", UNMODIFIED, "allocates");
    shell("\"$1\" run --heap-profile out \"$2\" is_killed || test ! -s out", DUSK, LINKED);
}

Test(heap_profile, reports_why_it_cannot_be_written) {
    expect_failure(dusk("run", "--heap-profile", "no/out", "true"), 125, "No such file");
    expect_failure(dusk("run", "--heap-profile", ".", "true"), 125, "it is a directory");
    expect_failure(child_run(.argv = STRINGS(LINKED, "alternates"),
                             .env = STRINGS("DUSK_OPTIONS=heap_profile=no/out")),
                   0, "cannot write the heap profile");
}
