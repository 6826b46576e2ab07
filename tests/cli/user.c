/* A user's program: keeps a list alive through a collection, and reports which library provides
 * malloc. */
#include <dusk.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
    DUSK_PTR(struct node) next;
    long value;
};
DUSK_TYPE(node_type, struct node, next);

static bool malloc_is_dusks(void) {
    struct dusk_heap_stats before, after;
    dusk_read_heap_stats(&before);
    void *volatile block = malloc(32 << 20);
    dusk_read_heap_stats(&after);
    free(block);
    return after.in_use >= before.in_use + (16 << 20);
}

int main(void) {
    struct node *list = NULL;
    for (long i = 0; i < 1000; i++) {
        struct node *node = DUSK_NEW(node_type);
        node->value = i;
        DUSK_SET(node, next, list);
        list = node;
    }
    dusk_collect();
    for (long i = 0; i < 100000; i++)
        DUSK_NEW(node_type)->value = -1;
    long sum = 0;
    for (; list; list = list->next)
        sum += list->value;
    printf("sum %ld, malloc is %s\n", sum, malloc_is_dusks() ? "dusk's" : "libc's");
    return 0;
}
