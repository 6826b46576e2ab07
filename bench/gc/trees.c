/* Short-lived binary trees of four depths, beside one that lives throughout. */
#include "bench/gc/tree.h"

static uint64_t trees(struct job *job) {
    struct tree *long_lived = tree_build(job_count_items(job, sizeof(struct tree)) - 1);
    size_t nodes_per_depth = job_count_steps(job, 6000000);
    uint64_t checksum = 0;
    for (unsigned depth = 4; depth <= 16; depth += 4) {
        size_t nodes = ((size_t)2 << depth) - 1;
        for (size_t built = 0; built < nodes_per_depth; built += nodes)
            checksum = mix_checksum(checksum, tree_count_and_discard(tree_build(nodes)));
    }
    return mix_checksum(checksum, tree_count_and_discard(long_lived));
}
WORKLOAD("trees", trees);
