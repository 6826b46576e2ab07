/* Each goroutine starts ten, down to a million leaves, and sends the sum of theirs to its parent.
 */
#include "bench/goroutines/main_goroutine.h"

constexpr int FAN_OUT = 10;

struct subtree {
    dusk_chan *parent;
    uint64_t first, leaves;
};

static void sum_subtree(void *argument) {
    const struct subtree *tree = argument;
    uint64_t sum = tree->first;
    if (tree->leaves > 1) {
        dusk_chan *children = dusk_chan_new(sizeof sum, FAN_OUT);
        uint64_t leaves_per_child = tree->leaves / FAN_OUT;
        for (uint64_t i = 0; i < FAN_OUT; i++)
            dusk_go_copy(
                sum_subtree,
                &(struct subtree){children, tree->first + i * leaves_per_child, leaves_per_child});
        sum = 0;
        for (uint64_t i = 0, part = 0; i < FAN_OUT; i++, sum += part)
            dusk_chan_recv(children, &part);
    }
    dusk_chan_send(tree->parent, &sum);
}

static uint64_t tree(struct job *job) {
    uint64_t leaves = 1;
    while (leaves * FAN_OUT <= job_count_steps(job, 1000000))
        leaves *= FAN_OUT;
    uint64_t sum = 0;
    dusk_chan *result = dusk_chan_new(sizeof sum, 1);
    dusk_go_copy(sum_subtree, &(struct subtree){result, 0, leaves});
    dusk_chan_recv(result, &sum);
    return sum;
}
GOROUTINE_WORKLOAD("tree", tree);
