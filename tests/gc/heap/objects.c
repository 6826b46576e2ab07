/* What allocation returns, and what the barrier's calls write. */
#include <string.h>

#include "probe.h"
#include "support/rng.h"

static void check_and_fill_block(void *block, size_t size, size_t alignment) {
    REQUIRE_THAT(block && (uintptr_t)block % alignment == 0, "%zu bytes at %p", size, block);
    for (size_t i = 0; i < size; i++)
        REQUIRE_THAT(((char *)block)[i] == 0, "byte %zu of %zu", i, size);
    memset(block, 0xff, size);
}

CASE(blocks_are_aligned_and_zeroed_also_when_reused) {
    for (int round = 0; round < 3; round++) {
        for (size_t size = 0; size < 20 * MIB; size += size < 600 ? 1 : size / 3) {
            size_t natural_alignment = size & -size;
            check_and_fill_block(dusk_new_bytes(size), size,
                                 size >= 16 ? 16 : natural_alignment + !natural_alignment);
            check_and_fill_block(dusk_gc_malloc(size), size, 16);
            check_and_fill_block((void *)DUSK_NEW_REFS(void, size / 8), size / 8 * 8, 8);
        }
        dusk_collect();
    }
    REQUIRE(dusk_new_bytes(0) != dusk_new_bytes(0));
}

#define ALIGNED_TYPE(alignment)           \
    struct aligned_##alignment {          \
        alignas(alignment) char bytes[9]; \
        DUSK_PTR(void) pointer;           \
    };                                    \
    DUSK_TYPE(aligned_##alignment##_type, struct aligned_##alignment, pointer)
#define CHECK_ALIGNED(alignment)                                                                   \
    check_and_fill_block(DUSK_NEW(aligned_##alignment##_type), sizeof(struct aligned_##alignment), \
                         alignment)

ALIGNED_TYPE(8);
ALIGNED_TYPE(16);
ALIGNED_TYPE(64);
ALIGNED_TYPE(4096);
ALIGNED_TYPE(16384);
DUSK_TYPE(no_pointers_type, char);

CASE(types_are_aligned_and_zeroed_in_mixed_and_dedicated_spans) {
    for (int i = 0; i < 2000; i++) {
        CHECK_ALIGNED(8);
        CHECK_ALIGNED(16);
        CHECK_ALIGNED(64);
        CHECK_ALIGNED(4096);
        CHECK_ALIGNED(16384);
        check_and_fill_block(DUSK_NEW(no_pointers_type), 1, 1);
    }
}

struct sparse {
    DUSK_PTR(void) first;
    char gap[100000];
    DUSK_PTR(void) last[300];
};
DUSK_TYPE(sparse_type, struct sparse, first, last);

static struct sparse *sparse;
static watch watches[3];

static void fill_sparse_object(void) {
    void **conservative = dusk_gc_malloc(sizeof *conservative);
    watches[0] = watch_new_in(conservative);
    DUSK_SET(sparse, first, conservative);
    DUSK_SET(sparse, last[299], (char *)dusk_new_bytes(100) + 99);
    watches[1] = watch_object(sparse->last[299]);
    DUSK_SET(sparse, last[0], (void *)7);
    DUSK_SET(sparse, last[1], &sparse);
    DUSK_SET(sparse, last[2], dusk_malloc(8));
}

CASE(typed_and_conservative_objects_point_at_anything, .options = "verify=1") {
    sparse = DUSK_NEW(sparse_type);
    call_and_scrub(fill_sparse_object);
    REQUIRE_KEPT(watches[0]);
    REQUIRE_KEPT(watches[1]);
    REQUIRE(read_gc_stats().stopped_cycles == 2);
    dusk_clear(sparse, sizeof *sparse);
    REQUIRE_FREED(watches[0]);
    REQUIRE_FREED(watches[1]);
    uint64_t stopped = read_gc_stats().stopped_cycles;
    dusk_collect();
    REQUIRE(read_gc_stats().stopped_cycles == stopped);
}

static void compare_with_memmove(void) {
    enum { SIZE = 5000 };
    static unsigned char expected[SIZE];
    unsigned char *block = dusk_new_bytes(SIZE);
    struct rng rng = rng_create_stream(0);
    for (int round = 0; round < 20000; round++) {
        size_t size = rng_next_below(&rng, round % 2 ? 30 : SIZE);
        size_t to = rng_next_below(&rng, SIZE - size);
        size_t from = rng_next_below(&rng, SIZE - size);
        for (size_t i = 0; i < size; i++)
            block[from + i] = expected[from + i] = (unsigned char)(i * 7 + (size_t)round);
        if (round % 7) {
            dusk_move(block + to, block + from, size);
            memmove(expected + to, expected + from, size);
        } else {
            dusk_clear(block + to, size);
            memset(expected + to, 0, size);
        }
        REQUIRE_THAT(!memcmp(block, expected, SIZE), "%zu from %zu to %zu", size, from, to);
    }
}

CASE(bulk_writes_match_memmove_and_memset) {
    compare_with_memmove();
}

CASE(bulk_writes_match_them_with_the_barrier_on, .options = "verify=1") {
    compare_with_memmove();
}

CASE(old_objects_point_at_young_ones_through_minor_cycles, .options = "stress=1") {
    enum { SLOTS = 5000, LENGTH = 4 };
    struct node *const *array = DUSK_NEW_REFS(struct node, SLOTS);
    struct node *holders = list_create(SLOTS);
    sparse = DUSK_NEW(sparse_type);
    for (int round = 0; round < 2 || read_gc_stats().minor_cycles < 50; round++) {
        size_t i = 0;
        for (struct node *holder = holders; holder; holder = holder->next, i++) {
            list_check(array[i], round ? LENGTH : 0);
            list_check(holder->other, round ? LENGTH : 0);
            list_check(sparse->last[i % 300], round || i >= 300 ? LENGTH : 0);
            DUSK_SET_AT(array, i, list_create(LENGTH));
            DUSK_SET(holder, other, list_create(LENGTH));
            DUSK_SET(sparse, last[i % 300], list_create(LENGTH));
        }
    }
}
