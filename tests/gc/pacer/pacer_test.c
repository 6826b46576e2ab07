#include <criterion/criterion.h>

#include "simulation.h"

enum { WARMUP_CYCLE_COUNT = 40 };

static double get_goal_ratio(struct cycle_result result) {
    return (double)result.end_bytes / (double)result.plan.full_goal_bytes;
}

static size_t get_goal_after(size_t live, size_t roots, size_t percent) {
    struct pacer pacer = {0};
    struct pacer_settings settings = {.gc_percent = percent, .limit_bytes = PACER_NONE};
    pacer_observe_cycle(&pacer, &settings,
                        &(struct cycle_stats){.marked_bytes = live, .root_bytes = roots});
    return pacer_plan_cycle(&pacer, &settings, false).goal_bytes;
}

Test(pacer, the_goal_follows_gogc) {
    cr_assert_eq(get_goal_after(100 * MIB, 0, 100), 200 * MIB);
    cr_assert_eq(get_goal_after(100 * MIB, 20 * MIB, 50), 160 * MIB);
    cr_assert_eq(get_goal_after(100 * MIB, 20 * MIB, 400), 580 * MIB);
}

Test(pacer, what_an_incremental_cycle_marks_late_does_not_raise_the_goal) {
    struct pacer pacer = {0};
    struct pacer_settings settings = {.gc_percent = 100, .limit_bytes = PACER_NONE};
    struct cycle_stats stats = {
        .marked_bytes = 110 * MIB, .floating_bytes = 10 * MIB, .allocated_white_bytes = 30 * MIB};
    pacer_observe_cycle(&pacer, &settings, &stats);
    cr_assert_eq(pacer_plan_cycle(&pacer, &settings, false).goal_bytes, 200 * MIB);
}

Test(pacer, a_small_heap_has_a_minimum_goal) {
    cr_assert_eq(get_goal_after(KIB, 0, 100), 4 * MIB);
    cr_assert_eq(get_goal_after(KIB, 0, 300), 12 * MIB);
}

Test(pacer, extreme_settings_do_not_overflow_or_stall) {
    cr_assert_gt(get_goal_after(MIB * MIB, 0, INT32_MAX), MIB * MIB * MIB);
    cr_assert_gt(get_goal_after(100 * MIB, 0, 0), 100 * MIB);
}

Test(pacer, off_plans_no_cycle) {
    struct pacer_settings settings = {
        .gc_percent = PACER_NONE, .limit_bytes = PACER_NONE, .is_generational = true};
    cr_assert_eq(pacer_plan_cycle(&(struct pacer){0}, &settings, true).trigger_bytes, PACER_NONE);
    cr_assert_not(pacer_should_mark_cards(&(struct pacer){0}, &settings));
}

Test(pacer, a_steady_heap_ends_near_its_goal_at_any_rate) {
    for (int doublings = 0; doublings < 12; doublings++) {
        for (int background = 0; background < 2; background++) {
            struct simulation simulation = simulation_create();
            simulation.allocation_rate = 0.01 * (1 << doublings);
            simulation.background_rate *= background;
            cr_assert_float_eq(get_goal_ratio(simulation_run(&simulation, WARMUP_CYCLE_COUNT)), 1,
                               0.1, "at %g bytes/ns", simulation.allocation_rate);
        }
    }
}

Test(pacer, workers_do_all_the_marking_that_they_can) {
    struct simulation simulation = simulation_create();
    simulation.allocation_rate = 1;
    cr_assert_lt(simulation_run(&simulation, WARMUP_CYCLE_COUNT).assist_ratio, 0.01);
}

Test(pacer, a_step_in_the_rate_does_not_overshoot) {
    struct simulation simulation = simulation_create();
    simulation.allocation_rate = 0.05;
    simulation_run(&simulation, WARMUP_CYCLE_COUNT);
    simulation.allocation_rate = 1;
    struct cycle_result first = simulation_run(&simulation, 1);
    cr_assert_gt(first.assist_ratio, 0.1);
    cr_assert_float_eq(get_goal_ratio(first), 1, 0.02);
    cr_assert_lt(simulation_run(&simulation, 1).assist_ratio, 0.01);
}

Test(pacer, a_growing_heap_never_has_to_wait_for_a_cycle) {
    struct simulation simulation = simulation_create();
    simulation.live_bytes = 0;
    simulation.growth_ratio = simulation.survival_ratio = 1;
    simulation.allocation_rate = 4;
    simulation_run(&simulation, 3);
    for (int cycle = 0; cycle < 8; cycle++) {
        struct cycle_result result = simulation_run(&simulation, 1);
        cr_assert_lt(result.end_bytes, result.plan.hard_goal_bytes, "in cycle %d", cycle);
    }
}

Test(pacer, a_limit_that_can_be_met_is_met) {
    struct simulation simulation = simulation_create();
    simulation.settings = (struct pacer_settings){
        .gc_percent = PACER_NONE, .limit_bytes = 100 * MIB, .overhead_bytes = 5 * MIB};
    simulation.allocation_rate = 8;
    for (int cycle = 0; cycle < WARMUP_CYCLE_COUNT; cycle++) {
        struct cycle_result result = simulation_run(&simulation, 1);
        cr_assert_leq(result.end_bytes, 95 * MIB);
        cr_assert_not(result.plan.is_cpu_limited);
    }
}

Test(pacer, a_limit_that_cannot_be_met_takes_half_the_cpu) {
    struct simulation simulation = simulation_create();
    simulation.settings =
        (struct pacer_settings){.gc_percent = PACER_NONE, .limit_bytes = 32 * MIB};
    simulation_run(&simulation, 200);
    uint64_t collector = 0;
    uint64_t process = 0;
    for (int cycle = 0; cycle < 200; cycle++) {
        struct cycle_result result = simulation_run(&simulation, 1);
        collector += result.stats.collector_cpu_ns;
        process += result.stats.process_cpu_ns;
        cr_assert_lt(result.end_bytes, 96 * MIB);
    }
    cr_assert_float_eq((double)collector / (double)process, 0.5, 0.05);
}

Test(pacer, the_limiter_never_passes_the_goal_of_gogc) {
    struct simulation simulation = simulation_create();
    simulation.settings.limit_bytes = 32 * MIB;
    simulation.allocation_rate = 50;
    struct cycle_result result = simulation_run(&simulation, 200);
    cr_assert(result.plan.is_cpu_limited);
    cr_assert_eq(result.plan.goal_bytes, 128 * MIB);
}

static int count_minors(struct simulation *simulation, int cycles) {
    simulation->settings.is_generational = true;
    simulation_run(simulation, WARMUP_CYCLE_COUNT);
    int minors = 0;
    for (int cycle = 0; cycle < cycles; cycle++) {
        struct cycle_result result = simulation_run(simulation, 1);
        cr_assert_leq(get_goal_ratio(result), 1.1);
        minors += result.plan.is_minor;
    }
    return minors;
}

Test(pacer, cycles_are_minor_while_the_young_die) {
    struct simulation simulation = simulation_create();
    simulation.survival_ratio = 0.01;
    cr_assert_geq(count_minors(&simulation, 200), 190);
}

Test(pacer, old_garbage_is_eventually_collected) {
    struct simulation simulation = simulation_create();
    cr_assert_lt(count_minors(&simulation, 200), 200);
}

Test(pacer, no_minor_cycle_is_tried_while_the_young_survive) {
    struct simulation simulation = simulation_create();
    simulation.survival_ratio = 0.6;
    cr_assert_eq(count_minors(&simulation, 200), 0);
}

Test(pacer, minor_cycles_with_costly_cards_become_rare) {
    struct simulation simulation = simulation_create();
    simulation.card_work = 4 * MIB;
    cr_assert_leq(count_minors(&simulation, 330), 11);
}

Test(pacer, minor_cycles_come_back_when_the_program_changes) {
    struct simulation simulation = simulation_create();
    simulation.card_work = 4 * MIB;
    count_minors(&simulation, 100);
    simulation.card_work = 0;
    cr_assert_geq(count_minors(&simulation, 100), 90);
}

Test(pacer, no_cycle_is_minor_without_card_marking) {
    struct simulation simulation = simulation_create();
    count_minors(&simulation, 1);
    cr_assert(pacer_plan_cycle(&simulation.pacer, &simulation.settings, true).is_minor);
    cr_assert_not(pacer_plan_cycle(&simulation.pacer, &simulation.settings, false).is_minor);
}

static struct cycle_plan plan_after_finalizable_cycle(size_t limit_bytes) {
    struct pacer pacer = {};
    struct pacer_settings settings = {.gc_percent = 100, .limit_bytes = limit_bytes};
    pacer_observe_cycle(&pacer, &settings,
                        &(struct cycle_stats){.marked_bytes = 140 * MIB,
                                              .finalizable_bytes = 40 * MIB,
                                              .allocated_bytes = 40 * MIB});
    return pacer_plan_cycle(&pacer, &settings, false);
}

Test(pacer, finalizable_garbage_does_not_count_as_live) {
    cr_assert_eq(plan_after_finalizable_cycle(PACER_NONE).goal_bytes, (200 + 40 + 10) * MIB);
}

/* 248 MiB are usable and 100 are live. The rest must hold the allocation of two cycles. */
Test(pacer, a_limit_leaves_headroom_for_two_cycles_of_finalizable_garbage) {
    cr_assert_eq(plan_after_finalizable_cycle(256 * MIB).goal_bytes, (140 + 148 / 2) * MIB);
}
