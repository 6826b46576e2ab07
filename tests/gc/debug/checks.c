/* Each check function notices damage to its structure. */
#include "driver.h"

#undef KIB
#undef MIB

#include "gc/heap/gc_options.h"
#include "gc/heap/span_lists.h"
#include "gc/mark/mark.h"

static struct node *list;

static struct gc_span *create_valid_span(void) {
    list = list_create(5000);
    dusk_collect();
    dusk_check_heap();
    return gc_span_lookup((uintptr_t)list);
}

CASE(the_check_finds_a_bad_mark, .options = DRIVEN, .abort_pattern = "a mark byte has an invalid") {
    create_valid_span()->marks[0] = UINT8_MAX;
    dusk_check_heap();
}

CASE(the_check_finds_a_bad_span, .options = DRIVEN,
     .abort_pattern = "span has an inconsistent kind, size") {
    create_valid_span()->extent_bytes--;
    dusk_check_heap();
}

CASE(the_check_finds_a_bad_span_list, .options = DRIVEN,
     .abort_pattern = "a span list's count differs") {
    span_lists_get(create_valid_span()->layout->dedicated_class)->lists[LIST_YOUNG].count++;
    dusk_check_heap();
}

CASE(the_check_finds_a_bad_allocation_buffer, .options = DRIVEN,
     .abort_pattern = "an allocation buffer covers a slot that is not") {
    unsigned span_class = create_valid_span()->layout->dedicated_class;
    dusk_thread_mutator->runs[span_class] =
        (struct dusk_allocation_buffer){(uintptr_t)list, (uintptr_t)(list + 1)};
    dusk_check_heap();
}

CASE(the_check_finds_a_bad_root_block, .options = DRIVEN,
     .abort_pattern = "root block is overwritten") {
    uintptr_t *block = dusk_root_malloc(64);
    dusk_check_heap();
    block[-1] = 0;
    dusk_check_heap();
}

static watch unmarked;

static void clear_mark(void) {
    struct slot slot = slot_lookup_unchecked(~watch_hidden(unmarked));
    slot.span->marks[slot.index] = MARK_YOUNG;
}

static void finish_without_mark(void) {
    driver_start();
    driver_mark();
    clear_mark();
    driver_finish();
}

CASE(verify_finds_a_missed_field, .options = DRIVEN ",verify=1",
     .abort_pattern = "marking missed node_type 0x[0-9a-f]+, which offset 0 of node_type 0x") {
    list = DUSK_NEW(node_type);
    unmarked = watch_new_under(list);
    finish_without_mark();
}

CASE(verify_finds_a_missed_root, .options = DRIVEN ",verify=1",
     .abort_pattern = "marking missed node_type 0x[0-9a-f]+, which a root pointed at") {
    void *volatile local = nullptr;
    unmarked = watch_new_in(&local);
    finish_without_mark();
    dusk_keep_alive(local);
}

static void hold_and_park(void *parked) {
    void *volatile local = nullptr;
    unmarked = watch_new_in(&local);
    dusk_go((void (*)(void *))dusk_waitgroup_done, parked);
    dusk_sleep_until(DUSK_NEVER);
    dusk_keep_alive(local);
}

CASE(verify_finds_a_missed_root_that_was_copied_late,
     .options = DRIVEN ",verify=1,GOMAXPROCS=1,sysmon=0",
     .abort_pattern = "marking missed node_type 0x[0-9a-f]+, which a root pointed at") {
    dusk_waitgroup parked = {0};
    dusk_waitgroup_add(&parked, 1);
    dusk_go_with(hold_and_park, &parked, &(struct dusk_go_options){.private_stack = true});
    dusk_waitgroup_wait(&parked);
    finish_without_mark();
}

/* A slice with no time shows how much work is done between two polls of the clock. */
CASE(a_long_list_and_a_huge_array_are_marked_in_small_slices, .options = DRIVEN) {
    enum { COUNT = 1 << 20 };
    list = list_create(COUNT);
    struct node *const *array = DUSK_NEW_REFS(struct node, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        DUSK_SET_AT(array, i, DUSK_NEW(node_type));
    driver_start();
    for (size_t done = 0; mark_run_slice(0); done = mark_queue_get_work_done())
        REQUIRE_THAT(mark_queue_get_work_done() - done < COUNT / 64, "%zu",
                     mark_queue_get_work_done() - done);
    REQUIRE(mark_queue_get_work_done() > 2 * COUNT);
    driver_finish();
    list_check(list, COUNT);
    dusk_keep_alive(array);
}

CASE(the_idle_cycle_comes_after_two_minutes) {
    dusk_collect();
    REQUIRE(option_get(&option_idle_cycle) == 120 * SECOND);
}
