/* Each request replaces one tree of a forest, and builds a larger temporary tree. Every live
 * word is a pointer, which maximises marking work. */
#include "bench/gc/schedule.h"
#include "bench/gc/tree.h"

constexpr int RETAINED_NODES = 63;
constexpr int TEMPORARY_NODES = 255;

static uint64_t replace_tree(struct job *job, struct table forest, size_t request) {
    struct tree *const *trees = forest.rows;
    size_t index = job_random(job, forest.count);
    uint64_t checksum = mix_checksum(request, tree_count_and_discard(trees[index]));
    DUSK_SET_AT(trees, index, tree_build(RETAINED_NODES));
    return mix_checksum(checksum, tree_count_and_discard(tree_build(TEMPORARY_NODES)));
}

static uint64_t forest(struct job *job) {
    size_t size = job_count_items(job, RETAINED_NODES * sizeof(struct tree));
    struct tree *const *trees = DUSK_NEW_REFS(struct tree, size);
    for (size_t i = 0; i < size; i++)
        DUSK_SET_AT(trees, i, tree_build(RETAINED_NODES));
    return schedule_run(job, (struct table){trees, size}, replace_tree);
}
WORKLOAD("forest", forest);
