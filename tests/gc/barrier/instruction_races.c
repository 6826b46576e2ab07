/* A thread stopped at any instruction of the barrier, of allocation or of a weak read. */
#include "driver.h"
#include "stepper.h"

static struct node *holder;
static void *volatile result;
static watch target;

static void run_whole_cycle(void) {
    driver_start();
    driver_finish();
}

static void require_result_allocated(void) {
    driver_finish();
    REQUIRE(!result || !driver_is_free(~(uintptr_t)result));
}

static void store_target_in_holder(void) {
    result = nullptr;
    holder = DUSK_NEW(node_type);
    target = watch_new_under(holder);
}

static void store_null(void) {
    DUSK_SET(holder, next, nullptr);
}

static void copy_over_holder(void) {
    static const struct node empty;
    DUSK_COPY(holder, &empty);
}

/* Roots are not read again, so after this only the other thread's barrier can retain the target. */
static void start_and_take_target(void) {
    driver_start();
    result = __atomic_load_n(&holder->next, __ATOMIC_RELAXED);
}

static void store_target_and_start(void) {
    store_target_in_holder();
    scrub();
    start_and_take_target();
}

static void race_with_both_pauses(void (*store)(void)) {
    race_at_each_instruction((struct race){store_target_in_holder, nullptr, store,
                                           start_and_take_target, require_result_allocated});
    race_at_each_instruction((struct race){store_target_and_start, nullptr, store, driver_finish,
                                           require_result_allocated});
}

CASE(a_pause_inside_the_barrier, .options = DRIVEN) {
    race_with_both_pauses(store_null);
}

CASE(a_pause_inside_the_barrier_and_no_other_handler, .options = DRIVEN) {
    race_stop_outside_handler();
    race_with_both_pauses(store_null);
}

CASE(a_pause_inside_the_deletion_barrier, .options = DRIVEN ",collector=deletion") {
    race_with_both_pauses(store_null);
}

CASE(a_pause_inside_a_bulk_copy, .options = DRIVEN) {
    race_with_both_pauses(copy_over_holder);
}

static void start_after_whole_cycle(void) {
    run_whole_cycle();
    start_and_take_target();
}

CASE(a_store_is_pending_through_a_cycle_and_into_the_next, .options = DRIVEN) {
    race_at_each_instruction((struct race){store_target_in_holder, nullptr, store_null,
                                           start_after_whole_cycle, require_result_allocated});
}

static void finish_and_start(void) {
    result = nullptr;
    driver_finish();
    start_and_take_target();
}

/* The barrier is elided for a new object, but by the time of the store it is in a snapshot. */
static void create_new_holder(void) {
    driver_exhaust_buffers();
    holder = DUSK_NEW(node_type);
    DUSK_SET(holder, next, DUSK_NEW(node_type));
}

CASE(a_store_into_a_new_object_is_pending_into_the_next_cycle, .options = DRIVEN) {
    race_at_each_instruction((struct race){driver_start, create_new_holder, store_null,
                                           finish_and_start, require_result_allocated});
}

CASE(a_pause_inside_the_card_marking_barrier, .options = DRIVEN) {
    driver_enable_minor_cycles();
    race_at_each_instruction((struct race){store_target_in_holder, nullptr, store_null,
                                           start_and_take_target, require_result_allocated});
}

static void make_holder_old(void) {
    holder = DUSK_NEW(node_type);
    run_whole_cycle();
}

static void store_young(void) {
    DUSK_SET(holder, next, DUSK_NEW(node_type));
}

static void require_young_outlives_minor(void) {
    driver_finish();
    run_whole_cycle();
    REQUIRE(driver_is_minor() && !driver_is_free(~(uintptr_t)holder->next));
}

CASE(a_pause_between_a_card_and_its_store, .options = DRIVEN) {
    make_garbage(64 * KIB);
    driver_enable_minor_cycles();
    race_at_each_instruction((struct race){make_holder_old, store_null, store_young, driver_start,
                                           require_young_outlives_minor});
}

static void clear_result(void) {
    result = nullptr;
}

static void allocate_typed(void) {
    result = DUSK_NEW(node_type);
}

static void allocate_refs(void) {
    result = (void *)DUSK_NEW_REFS(struct node, 5);
}

static void allocate_bytes(void) {
    result = dusk_new_bytes(100);
}

static void allocate_medium_bytes(void) {
    result = dusk_new_bytes(400);
}

/* Small enough to share a block with the two before it. */
static void allocate_tiny(void) {
    result = dusk_new_bytes(3);
}

static void allocate_conservative(void) {
    result = dusk_gc_malloc(40);
}

static void (*allocation)(void);

/* The object before is garbage, so that a tiny block has nothing else to keep it. */
static void allocate_and_clear(void) {
    allocation();
    clear_result();
}

static void race_with_allocation(void (*allocate)(void)) {
    allocation = allocate;
    race_at_each_instruction((struct race){clear_result, allocate_and_clear, allocate, driver_start,
                                           require_result_allocated});
    race_at_each_instruction((struct race){clear_result, allocate_and_clear, allocate,
                                           run_whole_cycle, require_result_allocated});
}

CASE(a_pause_inside_typed_allocation, .options = DRIVEN) {
    make_garbage(64 * KIB);
    race_with_allocation(allocate_typed);
}

CASE(a_pause_inside_allocation_in_a_mixed_span, .options = DRIVEN) {
    race_at_every_instruction((struct race){clear_result, nullptr, allocate_typed, run_whole_cycle,
                                            require_result_allocated});
}

CASE(a_pause_inside_array_allocation, .options = DRIVEN) {
    race_with_allocation(allocate_refs);
    race_with_allocation(allocate_bytes);
    race_with_allocation(allocate_medium_bytes);
}

CASE(a_pause_inside_tiny_allocation, .options = DRIVEN) {
    race_with_allocation(allocate_tiny);
}

CASE(a_pause_inside_conservative_allocation, .options = DRIVEN) {
    race_with_allocation(allocate_conservative);
}

CASE(a_pause_inside_a_refill, .options = DRIVEN ",verify=1") {
    make_garbage(64 * KIB);
    void (*const allocations[])(void) = {allocate_typed, allocate_refs, allocate_tiny,
                                         allocate_conservative};
    for (size_t i = 0; i < sizeof allocations / sizeof *allocations; i++)
        race_at_every_instruction((struct race){clear_result, driver_exhaust_buffers,
                                                allocations[i], run_whole_cycle,
                                                require_result_allocated});
}

static dusk_weak *weak;
static size_t upgrade_count, null_count;

static void make_weak_only(void) {
    result = nullptr;
    weak = dusk_weak_new(DUSK_NEW(node_type));
}

static void make_weak_only_and_start(void) {
    call_and_scrub(make_weak_only);
    driver_start();
}

static void upgrade_weak(void) {
    result = dusk_weak_get(weak);
}

static void count_upgrade(void) {
    require_result_allocated();
    REQUIRE(dusk_weak_get(weak) == result);
    ++*(result ? &upgrade_count : &null_count);
}

CASE(a_pause_inside_a_weak_read, .options = DRIVEN) {
    race_at_each_instruction(
        (struct race){make_weak_only, nullptr, upgrade_weak, run_whole_cycle, count_upgrade});
    race_at_each_instruction((struct race){make_weak_only_and_start, nullptr, upgrade_weak,
                                           driver_finish, count_upgrade});
    REQUIRE(upgrade_count && null_count);
}

static void create_weak_to_new_node(void) {
    struct node *node = DUSK_NEW(node_type);
    weak = dusk_weak_new(node);
    result = node;
}

static void require_weak_is_set(void) {
    require_result_allocated();
    REQUIRE(dusk_weak_get(weak) == result);
}

CASE(a_pause_while_a_weak_reference_is_made, .options = DRIVEN) {
    race_at_every_instruction((struct race){clear_result, nullptr, create_weak_to_new_node,
                                            run_whole_cycle, require_weak_is_set});
}
