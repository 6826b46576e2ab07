/* Each request pushes messages into a window, evicting the oldest. No object dies young. */
#include "bench/gc/bytes.h"
#include "bench/gc/schedule.h"

constexpr int MESSAGE_SIZE = 1024;
constexpr int BATCH_SIZE = 8;

static uint64_t push_messages(struct job *, struct table window, size_t request) {
    unsigned char *const *ring = window.rows;
    uint64_t checksum = 0;
    for (size_t number = request * BATCH_SIZE; number < (request + 1) * BATCH_SIZE; number++) {
        size_t slot = number % window.count;
        checksum = mix_checksum(checksum, bytes_sum_ends(ring[slot], MESSAGE_SIZE));
        DISCARD(ring[slot]);
        DUSK_SET_AT(ring, slot, bytes_new_filled(MESSAGE_SIZE, request));
    }
    return checksum;
}

static uint64_t messages(struct job *job) {
    size_t count = job_count_items(job, MESSAGE_SIZE);
    unsigned char *const *ring = DUSK_NEW_REFS(unsigned char, count);
    for (size_t slot = 0; slot < count; slot++)
        DUSK_SET_AT(ring, slot, bytes_new_filled(MESSAGE_SIZE, slot));
    return schedule_run(job, (struct table){ring, count}, push_messages);
}
WORKLOAD("messages", messages);
