/* Pointer stores without allocation: the cost of the write barrier outside a cycle. */
#include "bench/workload.h"

struct node {
    DUSK_PTR(struct node) next;
    uint64_t id;
};
DUSK_TYPE(node_type, struct node, next);

static uint64_t stores(struct job *job) {
    size_t count = job_count_items(job, sizeof(struct node) + sizeof(void *));
    struct node *const *nodes = DUSK_NEW_REFS(struct node, count);
    for (size_t i = 0; i < count; i++) {
        struct node *node = DUSK_NEW(node_type);
        node->id = i;
        DUSK_SET(node, next, node);
        DUSK_SET_AT(nodes, i, node);
    }
    uint64_t checksum = 0;
    for (size_t round = job_count_steps(job, 300000000) / count + 1; round > 0; round--) {
        for (size_t i = 1 + round % 2; i < count; i++) {
            struct node *a = nodes[i - 1], *b = nodes[i];
            DUSK_SET_AT(nodes, i - 1, b);
            DUSK_SET_AT(nodes, i, a);
            DUSK_SET(b, next, a);
        }
        const struct node *node = nodes[job_random(job, count)];
        checksum = mix_checksum(checksum, node->id + node->next->id);
    }
    return checksum;
}
WORKLOAD("stores", stores);
