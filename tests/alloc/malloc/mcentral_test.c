/* The races of mcentral.c's protocol. Two threads pass a barrier, spin for a random time, and each
 * perform one of a span's last two operations. In either order, the span must be destroyed exactly
 * once. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>

#include "alloc/malloc/heap.h"
#include "alloc/malloc/mcentral.h"
#include "alloc/malloc/shard.h"
#include "support/rng.h"

enum { ROUND_COUNT = 50000, BLOCK_SIZE = 64 };

static AO_t arrival_count;
static void *last_block;

static void wait_at_barrier(size_t generation) {
    AO_fetch_and_add1_full(&arrival_count);
    for (int spins = 0; AO_load_acquire(&arrival_count) < 2 * generation; spins++)
        if (spins > 2000)
            sched_yield();
}

static void spin_randomly(struct rng *rng) {
    for (volatile size_t iterations = rng_next_below(rng, 400); iterations; iterations--)
        continue;
}

static void *free_the_last_block(void *unused) {
    struct rng rng = rng_create_stream(1);
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        wait_at_barrier(2 * round + 1);
        spin_randomly(&rng);
        mcentral_free(&last_block, 1);
        wait_at_barrier(2 * round + 2);
    }
    return unused;
}

static void run_race(size_t block_size, bool release_first) {
    struct rng rng = rng_create_stream(0);
    pthread_t other;
    cr_assert(pthread_create(&other, nullptr, free_the_last_block, nullptr) == 0);
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        void *blocks[SPAN_MAX_BLOCKS];
        struct mspan *span = mcentral_acquire(shard_get_current(), size_class_find(block_size), 0);
        size_t count = mspan_pop_blocks(span, blocks, SPAN_MAX_BLOCKS);
        last_block = blocks[count - 1];
        if (release_first) {
            mcentral_release(span);
            mcentral_free(blocks + 1, count - 2);
        }
        wait_at_barrier(2 * round + 1);
        spin_randomly(&rng);
        if (release_first)
            mcentral_free(blocks, 1);
        else
            mcentral_release(span);
        wait_at_barrier(2 * round + 2);
        if (mspan_find((uintptr_t)last_block))
            cr_assert_fail("round %zu left an empty span behind", round);
    }
    pthread_join(other, nullptr);
    heap_check();
}

Test(mcentral, the_only_block_is_freed_as_the_owner_releases_the_span) {
    run_race(PAGE_BYTES, false);
}

Test(mcentral, the_last_blocks_of_two_words_are_freed_at_once) {
    run_race(BLOCK_SIZE, true);
}
