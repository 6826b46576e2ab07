/* A direct-mapped cache of strings of 16 bytes to 2 KiB. Half the look-ups miss and replace an
 * entry, so objects die in no order, at every age. */
#include "bench/gc/bytes.h"

struct entry {
    DUSK_PTR(unsigned char) text;
    size_t size;
    size_t key;
};
DUSK_TYPE(entry_type, struct entry, text);

static struct entry *entry_new(struct job *job, size_t key) {
    struct entry *entry = DUSK_NEW(entry_type);
    entry->key = key;
    entry->size = job_random_size(job, 16, 7);
    DUSK_SET(entry, text, bytes_new_filled(entry->size, key));
    return entry;
}

static uint64_t cache(struct job *job) {
    size_t count = job_count_items(job, 490);
    struct entry *const *table = DUSK_NEW_REFS(struct entry, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET_AT(table, i, entry_new(job, 2 * i));
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 4000000); step > 0; step--) {
        size_t key = job_random(job, 2 * count);
        struct entry *entry = table[key / 2];
        if (entry->key != key) {
            entry = entry_new(job, key);
            DUSK_SET_AT(table, key / 2, entry);
        }
        checksum = mix_checksum(checksum, bytes_sum_ends(entry->text, entry->size));
    }
    return checksum;
}
WORKLOAD("cache", cache);
