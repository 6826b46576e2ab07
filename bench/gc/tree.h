/* Binary trees. */
#pragma once

#include "bench/workload.h"

struct tree {
    DUSK_PTR(struct tree) left;
    DUSK_PTR(struct tree) right;
};
DUSK_TYPE(tree_type, struct tree, left, right);

static struct tree *tree_build(size_t nodes) {
    struct tree *tree = DUSK_NEW(tree_type);
    if (nodes >= 3) {
        DUSK_SET(tree, left, tree_build(nodes / 2));
        DUSK_SET(tree, right, tree_build((nodes - 1) / 2));
    }
    return tree;
}

/* Returns the node count. `tree` must not be used afterwards. */
static uint64_t tree_count_and_discard(struct tree *tree) {
    uint64_t nodes =
        tree->left ? 1 + tree_count_and_discard(tree->left) + tree_count_and_discard(tree->right)
                   : 1;
    DISCARD(tree);
    return nodes;
}
