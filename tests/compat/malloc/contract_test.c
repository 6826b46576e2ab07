/* The scenarios of contract/, and of the C++ programs, that pass by exiting cleanly. */
#include <stdlib.h>

#include "linkage.h"

#define PASSES(suite, name)   \
    Test(suite, name) {       \
        assert_passes(#name); \
    }

PASSES(calls, size_zero)
PASSES(calls, impossible_sizes)
PASSES(calls, failed_realloc_keeps_the_block)
PASSES(calls, any_alignment)
PASSES(calls, bad_alignment)
PASSES(calls, every_usable_byte)
PASSES(calls, calloc_zeroes_recycled_memory)
PASSES(calls, growth_is_linear)
PASSES(calls, legacy_aliases)

PASSES(threads, calls_after_destructors)
PASSES(threads, trim_flushes_the_cache_of_a_thread_that_exited_without_destructors)
PASSES(threads, a_first_free_attaches_no_idle_cache)
PASSES(threads, detached_threads_that_never_allocate)
PASSES(threads, fork_while_others_allocate)
PASSES(threads, received_blocks_are_not_reused_first)
PASSES(threads, stress)
PASSES(threads, no_span_is_lost)

PASSES(memory, repeated_bursts_are_retained_until_idle)
PASSES(memory, a_single_thread_retains_little_of_repeated_bursts)
PASSES(memory, the_scavenger_starts_once_the_os_allows_it)
PASSES(memory, a_forked_child_gets_no_thread)
PASSES(memory, a_vfork_child_gets_no_thread)
PASSES(memory, the_scavenger_starts_under_the_default_attribute_lock)
PASSES(memory, main_thread_exits_first)
PASSES(memory, huge_blocks_are_reused)
PASSES(memory, one_thread_only_frees)
PASSES(memory, pool_threads_allocate_in_sequence)
PASSES(memory, calloc_leaves_pages_untouched)
PASSES(memory, sparse_blocks_get_no_huge_pages)
PASSES(memory, mapping_count_stays_low)
PASSES(memory, a_small_program_gets_no_thread_handler_or_huge_page)

PASSES(os_failures, release_fails)
PASSES(os_failures, locked_pages)
PASSES(os_failures, scattered_arenas)

PASSES(statistics, counts_match_the_allocations)
PASSES(statistics, statistics_account_for_rss)
PASSES(statistics, trim_keeps_its_pad)

Test(calls, pass_with_checks_enabled) {
    assert_passes("any_alignment", .setting = "DUSK_OPTIONS=checks=1");
    assert_passes("calloc_zeroes_recycled_memory", .setting = "DUSK_OPTIONS=checks=1");
    assert_passes("stress", .setting = "DUSK_OPTIONS=checks=1");
}

Test(calls, new_blocks_are_zeroed_under_verify) {
    assert_passes("new_blocks_are_zeroed", .setting = "DUSK_OPTIONS=verify=1");
}

Test(threads, first_call_comes_from_libc) {
    for (const char *const *caller = STRINGS("loader", "keys", "atexit", "atfork"); *caller;
         caller++) {
        assert_passes("first_call", *caller, .setting = "DUSK_OPTIONS=heap_limit=64MiB");
        /* Then an early call starts a thread too. */
        assert_passes("first_call", *caller,
                      .setting = "DUSK_OPTIONS=heap_limit=64MiB,stats_interval=9m");
    }
}

Test(threads, both_processes_return_from_a_forking_handler) {
    assert_passes("both_processes_return_from_a_forking_handler");
    /* dusk-stats contends for the same locks. */
    assert_passes("both_processes_return_from_a_forking_handler",
                  .setting = "DUSK_OPTIONS=stats_interval=1ms,stats_file=/dev/null");
}

Test(memory, burst_then_idleness) {
    for (const char *const *max_size = STRINGS("4096", "100000", "60000000"); *max_size; max_size++)
        assert_passes("burst_then_idleness", *max_size);
}

Test(memory, caches_shrink_with_the_heap) {
    assert_passes("caches_shrink_with_the_heap");
}

Test(memory, soft_limit) {
    assert_passes("soft_limit", .setting = "GOMEMLIMIT=32MiB");
}

Test(os_failures, hard_limit) {
    assert_passes("hard_limit", .setting = "DUSK_OPTIONS=heap_limit=100MiB");
}

Test(os_failures, address_space_runs_out) {
    assert_passes("address_space_runs_out", .setup_command = "ulimit -v 262144");
}

Test(os_failures, large_os_pages) {
    assert_passes("large_os_pages", "16384");
    assert_passes("large_os_pages", "65536");
}

Test(cxx, every_form_is_dusks) {
    assert_passes("every_form", .program = "operators");
}

Test(cxx, failure_runs_the_handler_and_throws) {
    assert_passes("failure", .program = "operators");
}

Test(cxx, exhaustion_throws) {
    assert_passes("exhaustion", .program = "operators", .setting = "DUSK_OPTIONS=heap_limit=32MiB");
}

Test(cxx, replaced_forms_are_honoured) {
    assert_passes("", .program = "replaced");
}

static void assert_host_passes(const char *scenario, const char *library, const char *setting) {
    for (enum linkage linkage = LINKAGE_PRELOADED; linkage <= LINKAGE_SHARED; linkage++) {
        struct child child = linkage_run(
            linkage, (struct scenario_run){scenario, library, "host", .setting = setting});
        assert_child_succeeded(&child);
        child_free(&child);
    }
}

Test(cxx, plugin_under_a_c_host) {
    assert_host_passes("cxx_plugin", CXX_PLUGIN, "DUSK_OPTIONS=heap_limit=32MiB");
}

Test(cxx, operators_of_a_deepbind_plugin_use_dusk) {
    assert_host_passes("deepbind_cxx_operators", CXX_PLUGIN, nullptr);
}

#define HOST_PASSES(name)                                  \
    Test(loader, name) {                                   \
        assert_host_passes(#name, LOADER_PLUGIN, nullptr); \
    }

HOST_PASSES(deepbind_eager)
HOST_PASSES(deepbind_lazy)
HOST_PASSES(deepbind_by_dlmopen)
HOST_PASSES(dlsym_with_libc_handle)
HOST_PASSES(origin_is_the_callers)
HOST_PASSES(no_thread_starts_in_the_loader)
HOST_PASSES(thread_of_another_namespace)

Test(linking, libdusk_is_loaded_and_unloaded_repeatedly) {
    struct child child =
        child_run(.argv = STRINGS(PROGRAMS "/host-preloaded", "dlopen_libdusk", LIBRARY));
    assert_child_succeeded(&child);
    child_free(&child);
}

Test(linking, a_program_that_never_names_malloc_gets_dusks) {
    FOR_EACH_LINKAGE(linkage) {
        struct child child =
            linkage_run(linkage, (struct scenario_run){"", .program = "indirect",
                                                       .setting = "DUSK_OPTIONS=stats=json"});
        assert_child_succeeded(&child);
        assert_child_stderr_contains(&child, "{\"size\":208,\"allocated\":1,");
        child_free(&child);
    }
}

/* An emulator may not support the search, which is reported too. */
Test(linking, a_leak_search_always_prints_a_result) {
    FOR_EACH_LINKAGE(linkage) {
        struct child child =
            linkage_run(linkage, (struct scenario_run){"", .program = "indirect",
                                                       .setting = "DUSK_OPTIONS=leaks=1"});
        assert_child_succeeded(&child);
        assert_child_stderr_contains(&child, " leaks");
        child_free(&child);
    }
}

Test(archive, a_program_that_only_calls_malloc_links_no_collector_and_accepts_its_settings) {
    struct child symbols = child_run(.argv = STRINGS("nm", PROGRAMS "/malloc-only"));
    cr_assert(strstr(symbols.out, " dusk_malloc\n") && !strstr(symbols.out, " dusk_collect\n"));
    struct child child = child_run(.argv = STRINGS(PROGRAMS "/malloc-only"),
                                   .env = STRINGS("DUSK_OPTIONS=gctrace=1,sysmon=0,stats=json"));
    assert_child_succeeded(&child);
    assert_child_stderr_contains(&child, "{\"size\":208,\"allocated\":1,");
    cr_assert(!strstr(child.err, "dusk: "), "%s", child.summary);
    child_free(&child);
    child_free(&symbols);
}

Test(linking, needs_no_cxx_runtime) {
    struct child child = child_run(.argv = STRINGS("ldd", MALLOC_LIBRARY));
    cr_assert(strstr(child.out, "libdusk.so") && !strstr(child.out, "++") &&
                  !strstr(child.out, "libgcc_s"),
              "%s", child.out);
    child_free(&child);
}
