/* GC_base's lookup, against a sweep that destroys the span. The lookup is single-stepped, and the
 * trap handler sweeps and reuses the descriptor between two instructions. That also shows that the
 * lookup holds no lock there, since the handler would then take locks out of order. */
#include <signal.h>

#include "driver.h"
#include "trap.h"

#undef KIB
#undef MIB

#include "alloc/malloc/internal_heap.h"
#include "gc/client/heap.h"

/* The spans of both sizes have one mark group, so their descriptors are interchangeable. */
constexpr size_t DEAD_OBJECT_BYTES = 2560;
constexpr size_t NEW_OBJECT_BYTES = 4096;
constexpr size_t OBJECT_COUNT = 6;
constexpr size_t INTERIOR_OFFSET = 100;
constexpr size_t FORGERY_COUNT = 256;

/* A load-exclusive loop never completes while it is single-stepped. */
constexpr size_t MAX_STEP_COUNT = 200;

/* Complements, so that they are not roots. */
static uintptr_t hidden_object, hidden_result;

static const struct gc_span *dead_descriptor;
static void (*reuse_descriptor)(void);
static size_t reuse_count;
static void *forgeries[FORGERY_COUNT];

static volatile bool is_stepping, has_swept;
static size_t remaining_steps;

static uintptr_t get_address(void) {
    return ~hidden_object + INTERIOR_OFFSET;
}

static void create_dead_span(void) {
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        hidden_object = ~(uintptr_t)dusk_new_bytes(DEAD_OBJECT_BYTES);
    dead_descriptor = gc_span_lookup(~hidden_object);
    driver_exhaust_buffers();
}

static void reuse_for_new_span(void) {
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        dusk_keep_alive(dusk_new_bytes(NEW_OBJECT_BYTES));
    reuse_count += gc_span_lookup(get_address()) == dead_descriptor;
    driver_exhaust_buffers();
}

/* Fills the internal heap with blocks that would give a wrong result if read as the descriptor. */
static void reuse_for_other_data(void) {
    for (size_t i = 0; i < FORGERY_COUNT; i++) {
        struct gc_span *forgery = forgeries[i] = internal_alloc(sizeof *forgery + MARK_GROUP_SLOTS);
        *forgery = (struct gc_span){
            .start = get_address() - 1, .extent_bytes = 2, .slot_count = 1, .generation = 1};
        forgery->marks[0] = MARK_YOUNG;
        reuse_count += forgery == dead_descriptor;
    }
}

static void handle_trap(int, siginfo_t *, void *context) {
    trap_arrive(context);
    if (is_stepping && remaining_steps-- == 0) {
        driver_finish();
        REQUIRE(!gc_span_lookup(get_address()));
        reuse_descriptor();
        has_swept = true;
    }
    trap_again(context, is_stepping && !has_swept);
}

static void look_up_and_check(void) {
    const void *address = (const void *)get_address();
    is_stepping = true;
    trap_now();
    hidden_result = ~(uintptr_t)client_find_base(address);
    is_stepping = false;
    REQUIRE_THAT(!~hidden_result || hidden_result == hidden_object ||
                     ~hidden_result == (uintptr_t)dusk_base_of(address),
                 "%#zx is not a base of %p", (size_t)~hidden_result, address);
    REQUIRE(has_swept || hidden_result == hidden_object);
}

static void sweep_at_each_instruction(void (*reuse)(void)) {
    reuse_descriptor = reuse;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = handle_trap, .sa_flags = SA_SIGINFO},
              nullptr);
    size_t step_index = 0;
    do {
        dusk_collect();
        call_and_scrub(create_dead_span);
        driver_start();
        driver_end_marking();
        has_swept = false;
        remaining_steps = step_index++;
        call_and_scrub(look_up_and_check);
        for (size_t i = 0; i < FORGERY_COUNT; i++) {
            internal_free(forgeries[i]);
            forgeries[i] = nullptr;
        }
    } while (has_swept && step_index < MAX_STEP_COUNT);
    REQUIRE_THAT(step_index > 20 && reuse_count, "%zu steps, %zu reuses", step_index, reuse_count);
    dusk_check_heap();
}

CASE(a_lookup_races_with_the_reuse_of_its_descriptor, .options = DRIVEN) {
    sweep_at_each_instruction(reuse_for_new_span);
}

CASE(a_descriptor_stays_type_stable_during_a_lookup, .options = DRIVEN) {
    sweep_at_each_instruction(reuse_for_other_data);
}
