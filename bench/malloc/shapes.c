/* Blocks that grow, blocks that are aligned, and a heap whose block size keeps changing. */
#include "bench/malloc/replace.h"

/* Strings are appended to in turn, with no spare capacity, and dropped at a random length. */
static uint64_t grow(struct job *job) {
    constexpr int STRING_COUNT = 200;
    struct block strings[STRING_COUNT] = {0};
    size_t limits[STRING_COUNT] = {0};
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 10000000); step > 0; step--) {
        size_t index = job_random(job, STRING_COUNT);
        struct block *string = &strings[index];
        if (string->size >= limits[index]) {
            checksum = mix_checksum(checksum, string->size ? block_free(*string) : 0);
            *string = (struct block){0};
            limits[index] = job_random_size(job, 64, 1 + job_random(job, 12));
        }
        size_t added = 8 + job_random(job, 56);
        string->bytes = check_allocation(realloc(string->bytes, string->size + added));
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses blocks stored at a random index. */
        string->bytes[string->size] = (unsigned char)step;
        string->size += added;
        string->bytes[string->size - 1] = (unsigned char)added;
    }
    for (size_t i = 0; i < STRING_COUNT; i++)
        checksum = mix_checksum(checksum, strings[i].size ? block_free(strings[i]) : 0);
    return checksum;
}
WORKLOAD("realloc", grow);

static inline struct block new_aligned_block(struct job *job, size_t tag) {
    size_t alignment = (size_t)32 << job_random(job, 8);
    size_t size = alignment * (1 + job_random(job, 4));
    return block_init(check_allocation(aligned_alloc(alignment, size)), size, tag);
}

static uint64_t aligned(struct job *job) {
    return replace_at_random(job, 1000, job_count_steps(job, 6000000), new_aligned_block);
}
WORKLOAD("aligned", aligned);

/* Each phase fills the heap with blocks of one size, then frees all but SURVIVOR_COUNT. */
static uint64_t phases(struct job *job) {
    constexpr int MIN_SIZE = 32;
    constexpr int SURVIVOR_COUNT = 64;
    struct block *blocks = checked_malloc(job_count_items(job, MIN_SIZE) * sizeof *blocks);
    struct block survivors[SURVIVOR_COUNT];
    for (size_t i = 0; i < SURVIVOR_COUNT; i++)
        survivors[i] = block_new(MIN_SIZE, i);
    uint64_t checksum = 0;
    for (size_t phase = job_count_steps(job, 30); phase > 0; phase--) {
        size_t size = job_random_size(job, MIN_SIZE, 7);
        size_t count = job_count_items(job, size);
        for (size_t i = 0; i < count; i++)
            blocks[i] = block_new(size, i);
        for (size_t i = 0; i < SURVIVOR_COUNT; i++) {
            struct block *selected = &blocks[job_random(job, count)];
            struct block old = survivors[i];
            survivors[i] = *selected;
            *selected = old;
        }
        for (size_t i = 0; i < count; i++)
            checksum = mix_checksum(checksum, block_free(blocks[i]));
    }
    for (size_t i = 0; i < SURVIVOR_COUNT; i++)
        checksum = mix_checksum(checksum, block_free(survivors[i]));
    free(blocks);
    return checksum;
}
WORKLOAD("phases", phases);
