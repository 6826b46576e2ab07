/* Large blocks: buffers that are barely used, buffers that are filled, and zeroed tables. */
#include "bench/malloc/replace.h"

static inline struct block new_medium_block(struct job *job, size_t tag) {
    return block_new(job_random_size(job, 1024, 10), tag);
}

static uint64_t medium(struct job *job) {
    return replace_at_random(job, 500, job_count_steps(job, 3000000), new_medium_block);
}
WORKLOAD("medium", medium);

static inline struct block new_big_block(struct job *job, size_t tag) {
    return block_new_filled((5 << 20) + job_random(job, 20 << 20), tag);
}

static uint64_t big(struct job *job) {
    return replace_at_random(job, job_count_items(job, 15 << 20), job_count_steps(job, 200),
                             new_big_block);
}
WORKLOAD("big", big);

static inline struct block new_zeroed_block(struct job *job, size_t tag) {
    size_t size = job_random_size(job, 16, job_random(job, 1024) ? 6 : 14);
    unsigned char *bytes = check_allocation(calloc(1, size));
    bytes[0] = (unsigned char)tag;
    return (struct block){bytes, size};
}

static uint64_t zeroed(struct job *job) {
    return replace_at_random(job, 2000, job_count_steps(job, 6000000), new_zeroed_block);
}
WORKLOAD("calloc", zeroed);
