/* A chained hash table grows from empty by doubling, and is dropped at its target size. Nearly
 * all allocations survive. */
#include "bench/workload.h"

struct link {
    DUSK_PTR(struct link) next;
    uint64_t key;
    uint64_t count;
};
DUSK_TYPE(link_type, struct link, next);

struct table {
    struct link *const *buckets;
    size_t size; /* a power of two */
    size_t used;
};

static void insert_link(const struct table *table, struct link *link) {
    size_t bucket = link->key & (table->size - 1);
    DUSK_SET(link, next, table->buckets[bucket]);
    DUSK_SET_AT(table->buckets, bucket, link);
}

static void grow_table(struct table *table) {
    struct table old = *table;
    table->size = old.size ? 2 * old.size : 8;
    table->buckets = DUSK_NEW_REFS(struct link, table->size);
    for (size_t i = 0; i < old.size; i++) {
        for (struct link *link = old.buckets[i], *next; link; link = next) {
            next = link->next;
            insert_link(table, link);
        }
    }
}

static uint64_t count_key(struct table *table, uint64_t key) {
    if (table->used == table->size)
        grow_table(table);
    struct link *link = table->buckets[key & (table->size - 1)];
    while (link && link->key != key)
        link = link->next;
    if (!link) {
        link = DUSK_NEW(link_type);
        link->key = key;
        insert_link(table, link);
        table->used++;
    }
    return ++link->count + table->used;
}

static uint64_t hash(struct job *job) {
    size_t target_count = job_count_items(job, sizeof(struct link) + 12);
    size_t keys = job_count_steps(job, 2500000);
    uint64_t checksum = 0;
    for (size_t added = 0; added < keys; added += target_count) {
        struct table table = {0};
        while (table.used < target_count)
            checksum = mix_checksum(checksum, count_key(&table, job_random(job, UINT32_MAX)));
    }
    return checksum;
}
WORKLOAD("hash", hash);
