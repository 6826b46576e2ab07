/* A few very long lists, each rebuilt in turn. Marking one cannot be shared or prefetched. */
#include "bench/workload.h"

constexpr int LISTS = 4;

struct cell {
    DUSK_PTR(struct cell) next;
    uint64_t value;
};
DUSK_TYPE(cell_type, struct cell, next);

static struct cell *push(struct cell *list, uint64_t value) {
    struct cell *cell = DUSK_NEW(cell_type);
    DUSK_SET(cell, next, list);
    cell->value = value;
    return cell;
}

static uint64_t lists(struct job *job) {
    size_t length = job_count_items(job, LISTS * sizeof(struct cell));
    struct cell *const *heads = DUSK_NEW_REFS(struct cell, LISTS);
    for (size_t i = 0; i < LISTS * length; i++)
        DUSK_SET_AT(heads, i / length, push(heads[i / length], i));
    uint64_t checksum = 0;
    for (size_t round = job_count_steps(job, 20000000) / length + 1; round > 0; round--) {
        struct cell *reversed = nullptr;
        for (const struct cell *cell = heads[round % LISTS]; cell; cell = cell->next) {
            checksum = mix_checksum(checksum, cell->value);
            reversed = push(reversed, cell->value + round);
        }
        DUSK_SET_AT(heads, round % LISTS, reversed);
    }
    return checksum;
}
WORKLOAD("lists", lists);
