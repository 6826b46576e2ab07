/* Blocks replaced at random: a few small ones that stay in cache, and a large heap that cannot. */
#include "bench/malloc/replace.h"

static inline struct block new_small_block(struct job *job, size_t tag) {
    return block_new(job_random_size(job, 8, 5), tag);
}

static inline struct block new_filled_block(struct job *job, size_t tag) {
    return block_new_filled(job_random_size(job, 16, 6), tag);
}

static uint64_t churn(struct job *job) {
    return replace_at_random(job, 1000, job_count_steps(job, 40000000), new_small_block);
}
WORKLOAD("churn", churn);

static uint64_t cold(struct job *job) {
    return replace_at_random(job, job_count_items(job, 268), job_count_steps(job, 2000000),
                             new_filled_block);
}
WORKLOAD("cold", cold);

/* Many more threads than cores, all alive at once. */
static uint64_t crowd(struct job *job) {
    constexpr int COUNT = 1000;
    struct block *blocks = blocks_new(job, COUNT, new_small_block);
    workload_wait_for_barrier();
    uint64_t checksum =
        replace_blocks(job, blocks, COUNT, job_count_steps(job, 40000000), 0, new_small_block);
    workload_wait_for_barrier();
    return blocks_free(blocks, COUNT, checksum);
}
WORKLOAD("crowd", crowd);
