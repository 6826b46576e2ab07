/* A treap, whose priorities are a hash of the keys. */
#include "compat/libgc/range_set.h"

#include <stdlib.h>

#include "compat/libgc/abi.h"

struct range_node {
    struct range range;
    struct range_node *left, *right;
};

static uint64_t get_priority(const struct range_node *node) {
    uint64_t hash = node->range.low * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

/* Every key of `left` is below every key of `right`. */
static struct range_node *merge_trees(struct range_node *left, struct range_node *right) {
    if (!left || !right)
        return left ?: right;
    if (get_priority(left) > get_priority(right)) {
        left->right = merge_trees(left->right, right);
        return left;
    }
    right->left = merge_trees(left, right->left);
    return right;
}

/* Leaves the keys below `key` in *tree, and returns the rest. */
static struct range_node *split_tree(struct range_node **tree, uintptr_t key) {
    struct range_node *node = *tree;
    if (!node)
        return nullptr;
    if (node->range.low < key)
        return split_tree(&node->right, key);
    struct range_node *upper = split_tree(&node->left, key);
    *tree = node->left;
    node->left = upper;
    return node;
}

void range_set_add(struct range_set *set, struct range range) {
    struct range_node *node = split_tree(&set->root, range.low);
    struct range_node *upper = split_tree(&node, range.low + 1);
    node = node ?: calloc(1, sizeof *node);
    if (!node)
        libgc_abort("out of memory for the root range from %p to %p", (void *)range.low,
                    (void *)range.high);
    node->range = (struct range){range.low, max_size(node->range.high, range.high)};
    set->root = merge_trees(merge_trees(set->root, node), upper);
}

static struct range_node *remove_inside(struct range_node *node, struct range bounds) {
    if (!node)
        return nullptr;
    if (node->range.low > bounds.low)
        node->left = remove_inside(node->left, bounds);
    if (node->range.low < bounds.high)
        node->right = remove_inside(node->right, bounds);
    if (node->range.low < bounds.low || node->range.high > bounds.high)
        return node;
    struct range_node *children = merge_trees(node->left, node->right);
    free(node);
    return children;
}

void range_set_remove_inside(struct range_set *set, struct range bounds) {
    set->root = remove_inside(set->root, bounds);
}

void range_set_for_each(const struct range_set *set, uintptr_t limit,
                        void (*visit)(struct range range, void *argument), void *argument) {
    for (const struct range_node *node = set->root; node; node = node->right) {
        range_set_for_each(&(struct range_set){node->left}, limit, visit, argument);
        if (node->range.low >= limit)
            return;
        visit(node->range, argument);
    }
}
