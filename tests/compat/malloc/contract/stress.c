/* Threads allocate, resize, exchange and free blocks, against a model: each block is filled with
 * one byte value. Overlapping blocks, or a page released under a block, violate that. */
#include <stdatomic.h>
#include <time.h>

#include "contract.h"
#include "support/duration.h"

enum {
    THREAD_COUNT = 8,
    OWN_SLOTS = 2000,
    SHARED_SLOTS = 512,
    STEP_COUNT = 12000,
    ROUND_COUNT = 4
};

struct model {
    unsigned char *block;
    size_t size;
    int byte;
};

static struct {
    pthread_mutex_t lock;
    struct model model;
} shared_slots[SHARED_SLOTS];

static struct model thread_slots[THREAD_COUNT][OWN_SLOTS];

static size_t choose_size(struct rng *rng) {
    size_t random_value = rng_next_below(rng, 20000);
    if (random_value == 0)
        return rng_next_between(rng, 30 * MIB, 40 * MIB);
    return choose_random_size(rng, random_value < 40     ? 4 * MIB
                                   : random_value < 1500 ? 128 * KIB
                                                         : KIB);
}

static void check_contents(const struct model *model) {
    REQUIRE_THAT(is_filled_with(model->block, model->size, model->byte), "%zu bytes at %p",
                 model->size, (void *)model->block);
}

static void track_block(struct rng *rng, struct model *model, unsigned char *block, size_t size) {
    REQUIRE(block && malloc_usable_size(block) >= size);
    *model = (struct model){block, rng_next_below(rng, 2) ? size : malloc_usable_size(block),
                            (int)rng_next_between(rng, 1, 255)};
    memset(block, model->byte, model->size);
}

static void free_block(struct model *model) {
    check_contents(model);
    free(model->block);
    *model = (struct model){0};
}

static void replace_block(struct rng *rng, struct model *model) {
    free_block(model);
    size_t size = choose_size(rng);
    size_t alignment = (size_t)16 << rng_next_below(rng, 13);
    size_t function_index = rng_next_below(rng, 8);
    unsigned char *block = function_index == 0   ? calloc(1, size)
                           : function_index == 1 ? aligned_alloc(alignment, size)
                                                 : malloc(size);
    REQUIRE(block && (function_index != 0 || is_filled_with(block, size, 0)) &&
            (function_index != 1 || (uintptr_t)block % alignment == 0));
    track_block(rng, model, block, size);
}

static void resize_block(struct rng *rng, struct model *model) {
    check_contents(model);
    size_t size = rng_next_below(rng, 2) ? choose_size(rng)
                                         : rng_next_between(rng, 1, model->size * 3 / 2 + 1);
    unsigned char *block = realloc(model->block, size);
    REQUIRE(block && is_filled_with(block, size < model->size ? size : model->size, model->byte));
    track_block(rng, model, block, size);
}

static void exchange_block(struct rng *rng, struct model *model) {
    size_t slot_index = rng_next_below(rng, SHARED_SLOTS);
    pthread_mutex_lock(&shared_slots[slot_index].lock);
    struct model other = shared_slots[slot_index].model;
    shared_slots[slot_index].model = *model;
    pthread_mutex_unlock(&shared_slots[slot_index].lock);
    *model = other;
}

static void *run_random_operations(void *stream) {
    struct rng rng = rng_create_stream((uintptr_t)stream);
    struct model *own = thread_slots[(uintptr_t)stream % THREAD_COUNT];
    for (size_t step = 0; step < STEP_COUNT; step++) {
        struct model *model = &own[rng_next_below(&rng, OWN_SLOTS)];
        size_t action = rng_next_below(&rng, 3000);
        if (action == 0) {
            for (size_t i = 0; i < OWN_SLOTS; i++)
                free_block(&own[i]);
        } else if (action == 1) {
            malloc_trim(0);
        } else if (action == 2) {
            block_set_free(block_set_create(&rng, 200 * KIB, 64));
        } else if (action == 3) {
            dusk_check_heap();
        } else if (action == 4) {
            REQUIRE(read_heap_stats().allocated);
        } else {
            (action < 1500   ? replace_block
             : action < 2000 ? resize_block
                             : exchange_block)(&rng, model);
        }
    }
    return nullptr;
}

/* Each round's threads inherit the last round's blocks. */
CONTRACT(stress) {
    time_t deadline =
        time(nullptr) + (scenario_argument ? duration_parse_seconds(scenario_argument) : 0);
    for (uintptr_t round = 0; round < ROUND_COUNT || time(nullptr) < deadline; round++) {
        pthread_t threads[THREAD_COUNT];
        for (uintptr_t i = 0; i < THREAD_COUNT; i++)
            threads[i] = start_thread(run_random_operations, (void *)(round * THREAD_COUNT + i));
        for (size_t i = 0; i < THREAD_COUNT; i++)
            pthread_join(threads[i], nullptr);
    }
    for (size_t i = 0; i < THREAD_COUNT * OWN_SLOTS; i++)
        free_block(&thread_slots[i / OWN_SLOTS][i % OWN_SLOTS]);
    for (size_t i = 0; i < SHARED_SLOTS; i++)
        free_block(&shared_slots[i].model);
    malloc_trim(0);
    dusk_check_heap();
    /* libc keeps a few blocks, and each pins a span. */
    REQUIRE_THAT(read_heap_stats().allocated < 64 * KIB, "%zu", read_heap_stats().allocated);
    REQUIRE_THAT(read_heap_stats().unused < 2 * MIB, "%zu", read_heap_stats().unused);
}

static _Atomic(size_t *) exchange_slots[64];

/* Spans of these sizes hold a few blocks, so nearly every free changes a span's state. */
static void *race_for_spans(void *stream) {
    struct rng rng = rng_create_stream((uintptr_t)stream);
    for (size_t step = 0; step < 10000; step++) {
        size_t *batch[24];
        size_t size = (size_t)4 * KIB << rng_next_below(&rng, 4);
        for (size_t i = 0; i < COUNT_OF(batch); i++) {
            REQUIRE((batch[i] = malloc(size)));
            batch[i][0] = batch[i][1] = rng_next(&rng);
        }
        for (size_t i = 0; i < COUNT_OF(batch); i++) {
            size_t *other = atomic_exchange(
                &exchange_slots[rng_next_below(&rng, COUNT_OF(exchange_slots))], batch[i]);
            REQUIRE(!other || other[0] == other[1]++);
            free(other);
        }
    }
    return nullptr;
}

/* A span that a race left on no list would stay in use forever. */
CONTRACT(no_span_is_lost) {
    pthread_t threads[THREAD_COUNT];
    for (uintptr_t i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(race_for_spans, (void *)i);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    for (size_t i = 0; i < COUNT_OF(exchange_slots); i++)
        free(exchange_slots[i]);
    malloc_trim(0);
    struct dusk_size_class_stats classes[DUSK_SIZE_CLASSES];
    dusk_read_size_class_stats(classes, DUSK_SIZE_CLASSES);
    for (size_t i = 0; i < DUSK_SIZE_CLASSES; i++)
        REQUIRE_THAT(classes[i].size < 4 * KIB || !classes[i].spans, "%zu spans of %zu bytes",
                     classes[i].spans, classes[i].size);
    dusk_check_heap();
}
