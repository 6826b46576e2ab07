#pragma once

#include "probe.h"

#define BOXED ((uintptr_t)0xfffc << 48)

struct pair {
    uintptr_t hidden;
    DUSK_PTR(struct node) node;
    uintptr_t also_hidden;
};
DUSK_TYPE(pair_type, struct pair, node);

static inline struct node *create_numbered_node(size_t number) {
    struct node *node = DUSK_NEW(node_type);
    node->value = number;
    return node;
}
