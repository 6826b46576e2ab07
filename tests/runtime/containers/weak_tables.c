#include <stdlib.h>

#include "model.h"

constexpr size_t KEY_COUNT = 4000;
constexpr size_t CHAIN_LENGTH = 1'000'000;

/* Keys are dropped while they are in the table, so their addresses are reused by new keys. */
static void run_model(size_t step_count) {
    static uint64_t run_count;
    struct rng rng = rng_create_stream(run_count++);
    dusk_weak_table *table = dusk_weak_table_new();
    struct node *const *keys = DUSK_NEW_REFS(struct node, KEY_COUNT);
    uint64_t values[KEY_COUNT] = {0};
    for (size_t step = 1; step <= step_count; step++) {
        size_t i = rng_next_below(&rng, KEY_COUNT), choice = rng_next_below(&rng, 8);
        if (!keys[i] || choice < 2) {
            DUSK_SET_AT(keys, i, box_number(i));
            values[i] = 0;
        }
        uintptr_t word = 0;
        REQUIRE(dusk_weak_table_get(table, keys[i], &word) == (values[i] != 0));
        REQUIRE(!values[i] || unbox_word(word) == values[i]);
        if (choice == 7)
            REQUIRE(dusk_weak_table_delete(table, keys[i]) == (values[i] != 0));
        else
            REQUIRE(dusk_weak_table_set(table, keys[i], box_word(step)) == !values[i]);
        values[i] = choice == 7 ? 0 : step;
    }
    dusk_cursor cursor = DUSK_CURSOR_START;
    uintptr_t word = 0;
    for (struct node *key = nullptr; (key = dusk_weak_table_next(table, &cursor, &word));) {
        if (key == keys[key->value]) {
            REQUIRE(unbox_word(word) == values[key->value]);
            values[key->value] = 0;
        }
    }
    for (size_t i = 0; i < KEY_COUNT; i++)
        REQUIRE(!values[i]);
}
MODEL_CASE(weak_table_agrees_with_a_model, run_model, 500000)

static dusk_weak_table *table;
static void *volatile root;
static watch value_watch;

static void add_value_that_points_at_its_key(void) {
    struct node *value = box_number(2);
    DUSK_SET(value, next, root = box_number(1));
    value_watch = watch_object(value);
    dusk_weak_table_set(table = dusk_weak_table_new(), root, (uintptr_t)value);
}

CASE(value_lives_as_long_as_its_key) {
    call_and_scrub(add_value_that_points_at_its_key);
    REQUIRE_KEPT(value_watch);
    root = nullptr;
    REQUIRE_FREED(value_watch);
    dusk_cursor cursor = DUSK_CURSOR_START;
    REQUIRE(!dusk_weak_table_next(table, &cursor, nullptr));
    REQUIRE(dusk_weak_table_length(table) == 1 && dusk_weak_table_prune(table) == 0);
}

CASE(value_dies_with_its_table) {
    call_and_scrub(add_value_that_points_at_its_key);
    *(dusk_weak_table *volatile *)&table = nullptr;
    REQUIRE_FREED(value_watch);
}

static void clear_table(void) {
    dusk_weak_table_clear(table);
}

CASE(clear_releases_values) {
    call_and_scrub(add_value_that_points_at_its_key);
    call_and_scrub(clear_table);
    REQUIRE_FREED(value_watch);
    REQUIRE(!dusk_weak_table_get(table, root, nullptr));
}

/* Every key has a new address, because a live filler node takes each dead key's slot. */
CASE(insertions_prune_dead_entries) {
    table = dusk_weak_table_new();
    for (size_t iteration = 0; iteration < 30; iteration++) {
        for (size_t i = 0; i < 5000; i++)
            dusk_weak_table_set(table, box_number(i), i);
        dusk_collect();
        for (size_t i = 0; i < 5000; i++) {
            struct node *filler = box_number(i);
            DUSK_SET(filler, next, root);
            root = filler;
        }
        REQUIRE_THAT(dusk_weak_table_length(table) < 15000, "%zu", dusk_weak_table_length(table));
    }
}

static void add_chain(void) {
    table = dusk_weak_table_new();
    struct node *key = root = box_number(0);
    for (size_t i = 1; i <= CHAIN_LENGTH; i++) {
        struct node *next = box_number(i);
        dusk_weak_table_set(table, key, (uintptr_t)next);
        key = next;
    }
}

/* Each value is the next key. A quadratic algorithm would time out. */
CASE(chain_of_a_million_lives_and_dies_by_its_first_key) {
    call_and_scrub(add_chain);
    dusk_collect();
    REQUIRE(dusk_weak_table_prune(table) == CHAIN_LENGTH);
    root = nullptr;
    scrub();
    dusk_collect();
    REQUIRE_THAT(!dusk_weak_table_prune(table), "%zu are left", dusk_weak_table_length(table));
}

CASE(null_weak_table_is_empty) {
    dusk_cursor cursor = DUSK_CURSOR_START;
    REQUIRE(!dusk_weak_table_get(nullptr, box_number(1), nullptr) &&
            !dusk_weak_table_delete(nullptr, box_number(1)) &&
            !dusk_weak_table_next(nullptr, &cursor, nullptr) && !dusk_weak_table_prune(nullptr));
}

CASE(null_key_aborts, .abort_pattern = "dusk_weak_table_set.*not .*collected") {
    dusk_weak_table_set(dusk_weak_table_new(), nullptr, 1);
}

CASE(uncollected_key_aborts, .abort_pattern = "dusk_weak_table_set.*not .*collected") {
    dusk_weak_table_set(dusk_weak_table_new(), "static", 1);
}
