/* Boxed integers, as an interpreter allocates them. Most die immediately, and one in eight is
 * retained. */
#include "bench/workload.h"

constexpr int REGISTER_COUNT = 16;

static uint64_t *box_new(uint64_t value) {
    uint64_t *boxed = dusk_new_bytes(sizeof *boxed);
    *boxed = value;
    return boxed;
}

static uint64_t *const *boxes_new(size_t count) {
    uint64_t *const *boxes = DUSK_NEW_REFS(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET_AT(boxes, i, box_new(i));
    return boxes;
}

static uint64_t tiny(struct job *job) {
    size_t count = job_count_items(job, 24);
    uint64_t *const *retained = boxes_new(count);
    uint64_t *const *registers = boxes_new(REGISTER_COUNT);
    uint64_t checksum = 0;
    size_t oldest = 0;
    for (size_t step = job_count_steps(job, 40000000); step > 0; step--) {
        uint64_t *sum = box_new(*registers[(step + 5) % REGISTER_COUNT] + step);
        DUSK_SET_AT(registers, step % REGISTER_COUNT, sum);
        if (step % 8 == 0) {
            checksum = mix_checksum(checksum, *retained[oldest] + *sum);
            DUSK_SET_AT(retained, oldest, sum);
            oldest = oldest + 1 < count ? oldest + 1 : 0;
        }
    }
    return checksum;
}
WORKLOAD("tiny", tiny);
