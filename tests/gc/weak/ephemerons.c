/* Ephemerons, the finalizer queue, and a million of each kind of lifetime. */
#include <unistd.h>

#include "probe.h"
#include "support/rng.h"

enum { MILLION = 1000000 };

static void *volatile key, *volatile global;
static dusk_ephemeron *volatile pair;
static watch value;
static atomic_int finalized_count;

static void pair_with_a_value_that_points_at_its_key(void) {
    struct node *node = DUSK_NEW(node_type);
    key = DUSK_NEW(node_type);
    DUSK_SET(node, next, key);
    pair = dusk_ephemeron_new(key, (uintptr_t)node | 1);
    value = watch_object(node);
}

static void check_pair(void) {
    uintptr_t word = 0;
    REQUIRE(dusk_ephemeron_get(pair, &word) == key && word == ~watch_hidden(value) + 1);
    REQUIRE(dusk_ephemeron_has_key(pair, key) && !dusk_ephemeron_has_key(pair, pair));
}

CASE(a_value_lives_as_long_as_its_key, .options = "verify=1") {
    call_and_scrub(pair_with_a_value_that_points_at_its_key);
    REQUIRE_KEPT(value);
    call_and_scrub(check_pair);
    key = nullptr;
    REQUIRE_FREED(value);
    REQUIRE(dusk_ephemeron_is_broken(pair) && !dusk_ephemeron_get(pair, nullptr));
}

CASE(a_value_lives_no_longer_than_its_pair) {
    call_and_scrub(pair_with_a_value_that_points_at_its_key);
    pair = nullptr;
    REQUIRE_FREED(value);
}

static void require_broken(void *object, void *) {
    REQUIRE(!dusk_ephemeron_get(pair ? pair : ((struct node *)object)->other, nullptr));
    finalized_count++;
}

static void finalize_the_key(void) {
    pair_with_a_value_that_points_at_its_key();
    dusk_set_finalizer(key, require_broken, nullptr);
    key = nullptr;
}

static void finalize_the_holder(void) {
    pair_with_a_value_that_points_at_its_key();
    struct node *holder = DUSK_NEW(node_type);
    DUSK_SET(holder, other, pair);
    dusk_set_finalizer(holder, require_broken, nullptr);
    key = pair = nullptr;
}

CASE(a_pair_breaks_before_a_finalizer_runs, .options = "verify=1") {
    call_and_scrub(finalize_the_key);
    collect_until(&finalized_count, 1);
    call_and_scrub(finalize_the_holder);
    collect_until(&finalized_count, 2);
}

/* Each value is the next key. The pairs are shuffled, so that no scan order follows the chain. */
static void make_a_chain(void) {
    struct rng rng = rng_create_stream(0);
    dusk_ephemeron *const *pairs = global = (void *)DUSK_NEW_REFS(dusk_ephemeron, MILLION);
    void *next = DUSK_NEW(node_type);
    value = watch_object(next);
    for (size_t i = 0; i < MILLION; i++) {
        key = i % 2 ? dusk_new_bytes(16) : DUSK_NEW(node_type);
        size_t index = rng_next_below(&rng, i + 1);
        DUSK_SET_AT(pairs, i, pairs[index]);
        DUSK_SET_AT(pairs, index, dusk_ephemeron_new(key, (uintptr_t)next));
        next = key;
    }
}

static size_t count_broken(void) {
    size_t broken = 0;
    for (size_t i = 0; i < MILLION; i++)
        broken += dusk_ephemeron_is_broken(((dusk_ephemeron **)global)[i]);
    return broken;
}

/* In quadratic time this would not end. */
CASE(a_chain_of_a_million_lives_and_dies_in_one_cycle) {
    call_and_scrub(make_a_chain);
    REQUIRE_KEPT(value);
    REQUIRE(count_broken() == 0);
    key = nullptr;
    REQUIRE_FREED(value);
    REQUIRE(count_broken() == MILLION);
}

enum { SLOT_COUNT = 400, LIST_LENGTH = 3 };

/* Keys are created and dropped, are read back from their pairs, and are kept only by other pairs'
 * values. */
static void *read_and_replace_pairs(void *stream) {
    struct rng rng = rng_create_stream((uintptr_t)stream);
    dusk_ephemeron *const *pairs = global;
    struct node *const *live_keys = DUSK_NEW_REFS(struct node, SLOT_COUNT / 8);
    for (size_t step = 0; step % 256 || read_gc_stats().cycles < 150; step++) {
        dusk_ephemeron *read =
            __atomic_load_n(&pairs[rng_next_below(&rng, SLOT_COUNT)], __ATOMIC_ACQUIRE);
        uintptr_t word = 0;
        struct node *found = read ? dusk_ephemeron_get(read, &word) : nullptr;
        if (found) {
            list_check(found, LIST_LENGTH);
            list_check((struct node *)word, LIST_LENGTH);
        }
        if (step % 4 == 0) {
            struct node *new_key =
                found && step % 8 ? (struct node *)word : list_create(LIST_LENGTH);
            DUSK_SET_AT(live_keys, rng_next_below(&rng, SLOT_COUNT / 8), found ? found : new_key);
            DUSK_SET_AT(pairs, rng_next_below(&rng, SLOT_COUNT),
                        dusk_ephemeron_new(new_key, (uintptr_t)list_create(LIST_LENGTH)));
        }
    }
    return nullptr;
}

CASE(pairs_are_read_continuously_across_cycles, .options = "stress=1,verify=1") {
    global = (void *)DUSK_NEW_REFS(dusk_ephemeron, SLOT_COUNT);
    pthread_t threads[3];
    for (uintptr_t i = 0; i < 3; i++)
        threads[i] = start_thread(read_and_replace_pairs, (void *)i);
    for (size_t i = 0; i < 3; i++)
        join_thread(threads[i]);
}

CASE(a_key_must_be_collected, .abort_pattern = "dusk_ephemeron_new.*not a collected object") {
    dusk_ephemeron_new(&value, 0);
}

CASE(only_a_pair_can_be_read, .abort_pattern = "dusk_ephemeron_get: pair .* is not a result of") {
    dusk_ephemeron_get((dusk_ephemeron *)dusk_weak_new(nullptr), nullptr);
}

static void count_on_expected_thread(void *, void *thread) {
    REQUIRE(pthread_self() == (pthread_t)thread);
    finalized_count++;
}

static void drop_a_million_finalizable_objects(void) {
    dusk_weak *const *weaks = global = (void *)DUSK_NEW_REFS(dusk_weak, MILLION);
    for (size_t i = 0; i < MILLION; i++) {
        struct node *node = DUSK_NEW(node_type);
        dusk_set_finalizer(node, count_on_expected_thread, (void *)pthread_self());
        DUSK_SET_AT(weaks, i, dusk_weak_new(node));
    }
}

CASE(a_queue_of_finalizers_waits_for_the_program, .options = "finalizers=queue") {
    REQUIRE(!dusk_finalizers_are_ready() && dusk_run_finalizers() == 0);
    call_and_scrub(drop_a_million_finalizable_objects);
    dusk_collect();
    usleep(10000);
    REQUIRE(finalized_count == 0 && dusk_finalizers_are_ready());
    for (size_t i = 0; i < MILLION; i++)
        REQUIRE(!dusk_weak_get(((dusk_weak **)global)[i]));
    REQUIRE(dusk_run_finalizers() == MILLION && finalized_count == MILLION);
    REQUIRE(!dusk_finalizers_are_ready());
}

static void finalize_slowly(void *, void *) {
    finalized_count = 1;
    usleep(50000);
    finalized_count = 2;
}

static void drop_object_with_slow_finalizer(void) {
    dusk_set_finalizer(DUSK_NEW(node_type), finalize_slowly, nullptr);
}

CASE(running_finalizers_waits_for_the_one_in_progress) {
    call_and_scrub(drop_object_with_slow_finalizer);
    collect_until(&finalized_count, 1);
    REQUIRE(dusk_run_finalizers() == 0 && finalized_count == 2);
}
