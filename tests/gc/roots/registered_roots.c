/* Handles, ranges, root functions, and explicit roots. */
#include <stdlib.h>

#include "mapped.h"
#include "probe.h"

static void *volatile global;
static __thread void *volatile thread_local_root;
static watch watched;
static dusk_handle handle;

static void hold_by_handle(void) {
    struct node *node = DUSK_NEW(node_type);
    watched = watch_object(node);
    if (handle)
        dusk_handle_set(handle, (uintptr_t)node);
    else
        handle = dusk_handle_new((uintptr_t)node);
}

CASE(a_handle_keeps_its_object_until_it_is_changed_or_released, .options = "verify=1") {
    call_and_scrub(hold_by_handle);
    watch first = watched;
    REQUIRE_KEPT(first);
    call_and_scrub(hold_by_handle);
    REQUIRE_FREED(first);
    REQUIRE_KEPT(watched);
    dusk_handle_release(handle);
    dusk_handle_release(0);
    scrub();
    REQUIRE_FREED(watched);
}

static void *use_handles(void *unused) {
    enum { COUNT = 30000 };
    dusk_handle *handles = calloc(COUNT, sizeof *handles);
    REQUIRE(handles);
    for (size_t i = 0; i < (size_t)3 * COUNT; i++) {
        dusk_handle *next = &handles[i % COUNT];
        if (*next)
            list_check((struct node *)dusk_handle_get(*next), 2);
        dusk_handle_release(*next);
        *next = dusk_handle_new((uintptr_t)list_create(2));
    }
    free(handles);
    return unused;
}

CASE(many_handles_from_many_threads_add_nothing_to_the_roots, .options = "stress=1") {
    dusk_collect();
    size_t before = read_gc_stats().roots;
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        threads[i] = start_thread(use_handles, nullptr);
    for (size_t i = 0; i < 4; i++)
        join_thread(threads[i]);
    dusk_collect();
    REQUIRE(read_gc_stats().roots < before + 64 * KIB);
}

CASE(a_handle_is_released_twice, .abort_pattern = "dusk_handle_release.*already released") {
    handle = dusk_handle_new(1);
    dusk_handle_release(handle);
    dusk_handle_new(2);
    dusk_handle_release(handle);
}

CASE(an_invalid_handle_aborts, .abort_pattern = "dusk_handle_get.*was not returned by") {
    dusk_handle_get((dusk_handle)&handle);
}

CASE(a_range_is_a_root_until_it_is_removed) {
    void **words = map_unscanned(4 * KIB);
    dusk_root *root = dusk_root_add_range(words, 100 * sizeof *words);
    watch inside = watch_new_in(&words[99]);
    watch outside = watch_new_in(&words[100]);
    REQUIRE_FREED(outside);
    REQUIRE_KEPT(inside);
    dusk_root_remove(root);
    munmap(words, 4 * KIB);
    REQUIRE_FREED(inside);
}

CASE(a_range_must_be_mapped, .abort_pattern = "dusk_root_add_range.*is not all mapped") {
    dusk_root_add_range(nullptr, 4096);
}

CASE(a_root_is_removed_twice, .abort_pattern = "dusk_root_remove.*already removed") {
    dusk_root *root = dusk_root_add_range(&handle, sizeof handle);
    dusk_root_remove(root);
    dusk_root_remove(root);
}

struct virtual_machine {
    size_t depth;
    void *values[8];
};

static void report_values(void *argument, dusk_tracer *tracer) {
    const struct virtual_machine *machine = argument;
    for (size_t i = 0; i < machine->depth; i++)
        dusk_trace(tracer, (uintptr_t)machine->values[i]);
}

CASE(a_function_reports_the_used_part_of_a_value_stack, .options = "verify=1") {
    struct virtual_machine *machine = map_unscanned(sizeof *machine);
    dusk_root_add_function(report_values, machine);
    machine->depth = 2;
    watch bottom = watch_new_in(&machine->values[0]);
    watch top = watch_new_in(&machine->values[1]);
    REQUIRE_KEPT(top);
    machine->depth = 1;
    REQUIRE_FREED(top);
    REQUIRE_KEPT(bottom);
}

/* In a root block, since with roots=explicit a global would not keep the weak references alive. */
static dusk_weak **weaks;

static void fill_three_roots(void) {
    void *volatile *roots[] = {&global, &thread_local_root, dusk_root_malloc(sizeof(void *))};
    for (size_t i = 0; i < 3; i++)
        weaks[i] = dusk_weak_new(*roots[i] = DUSK_NEW(node_type));
}

CASE(explicit_roots_exclude_globals_and_thread_locals, .options = "roots=explicit,verify=1") {
    struct node *on_the_stack = list_create(10);
    weaks = dusk_root_malloc(3 * sizeof(void *));
    call_and_scrub(fill_three_roots);
    dusk_collect();
    REQUIRE(!dusk_weak_get(weaks[0]) && !dusk_weak_get(weaks[1]) && dusk_weak_get(weaks[2]));
    list_check(on_the_stack, 10);
    REQUIRE(read_gc_stats().roots < 32 * KIB);
}
