/* Threads that free earlier threads' blocks, short-lived threads, and false sharing. */
#include "bench/malloc/replace.h"

/* The state that each thread passes to its successor. */
struct chain_state {
    struct job job;
    struct block *blocks;
    size_t count;
    size_t steps;
    uint64_t checksum;
};

static inline struct block new_request_block(struct job *job, size_t tag) {
    return block_new(job_random_size(job, 16, 6), tag);
}

static void *run_chain_thread(void *arg) {
    struct chain_state *shared = arg;
    struct chain_state state = *shared;
    state.checksum = replace_blocks(&state.job, state.blocks, state.count, state.steps,
                                    state.checksum, new_request_block);
    *shared = state;
    return nullptr;
}

/* Runs thread_count threads in sequence. Each replaces blocks that its predecessors allocated. */
static uint64_t run_thread_chain(struct job *job, size_t count, size_t steps, size_t thread_count) {
    struct block *blocks = blocks_new(job, count, new_request_block);
    struct chain_state state = {*job, blocks, count, steps, 0};
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(workload_spawn(run_chain_thread, &state), nullptr);
    return blocks_free(blocks, count, state.checksum);
}

static uint64_t server(struct job *job) {
    return run_thread_chain(job, 5000, 50000, job_count_steps(job, 400));
}
WORKLOAD("server", server);

static uint64_t brief(struct job *job) {
    return run_thread_chain(job, 100, 500, job_count_steps(job, 3000));
}
WORKLOAD("brief", brief);

/* Thread 0 allocates a small block for each thread. Each thread frees its block, then allocates
 * and writes new ones, which is slow if they share a cache line. */
static uint64_t sharing(struct job *job) {
    constexpr int MAX_THREADS = 1024;
    constexpr int WRITE_COUNT = 16;
    static struct block initial_blocks[MAX_THREADS];
    if (!job->threads || job->threads > MAX_THREADS)
        workload_fail("sharing takes 1 to 1024 threads");
    for (unsigned i = 0; job->thread == 0 && i < job->threads; i++)
        initial_blocks[i] = block_new(8, i);
    workload_wait_for_barrier();
    uint64_t checksum = block_free(initial_blocks[job->thread]);
    for (size_t step = job_count_steps(job, 30000000); step > 0; step--) {
        struct block block = block_new(8, step);
        for (size_t i = 0; i < WRITE_COUNT; i++)
            ((volatile unsigned char *)block.bytes)[i % 8] = (unsigned char)(step + i);
        checksum = mix_checksum(checksum, block_free(block));
    }
    return checksum;
}
WORKLOAD("sharing", sharing);

static uint64_t startup(struct job *job) {
    return block_free(block_new(100, job->thread));
}
WORKLOAD("startup", startup);
