/* A sliding window of messages. Each lives equally long and the oldest dies first, which is the
 * opposite of what a generational collector expects. */
#include "bench/gc/bytes.h"

constexpr int MESSAGE_SIZE = 1024;

static uint64_t window(struct job *job) {
    size_t count = job_count_items(job, MESSAGE_SIZE);
    unsigned char *const *ring = DUSK_NEW_REFS(unsigned char, count);
    size_t total = count + job_count_steps(job, 2000000);
    uint64_t checksum = 0;
    for (size_t number = 0; number < total; number++) {
        size_t slot = number % count;
        if (ring[slot])
            checksum = mix_checksum(checksum, bytes_sum_ends(ring[slot], MESSAGE_SIZE));
        DUSK_SET_AT(ring, slot, bytes_new_filled(MESSAGE_SIZE, number));
    }
    return checksum;
}
WORKLOAD("window", window);
