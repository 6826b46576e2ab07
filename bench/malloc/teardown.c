/* A document of named elements is built, read and freed whole, again and again. */
#include "bench/malloc/block.h"

struct element {
    struct element *left;
    struct element *right;
    struct block name;
};

static struct element *build(struct job *job, size_t count) {
    if (!count)
        return nullptr;
    struct element *element = checked_malloc(sizeof *element);
    element->name = block_new(job_random_size(job, 8, 4), count);
    element->left = build(job, count / 2);
    element->right = build(job, (count - 1) / 2);
    return element;
}

static uint64_t tear_down(struct element *element, uint64_t checksum) {
    if (!element)
        return checksum;
    checksum = mix_checksum(checksum, block_free(element->name));
    checksum = tear_down(element->right, tear_down(element->left, checksum));
    free(element);
    return checksum;
}

static uint64_t teardown(struct job *job) {
    size_t count = job_count_items(job, 80);
    size_t elements = job_count_steps(job, 8000000);
    uint64_t checksum = 0;
    for (size_t built = 0; built < elements; built += count)
        checksum = tear_down(build(job, count), checksum);
    return checksum;
}
WORKLOAD("teardown", teardown);
