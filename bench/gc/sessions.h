/* A table of sessions, and a request that is served from it. */
#pragma once

#include "bench/gc/bytes.h"

constexpr int SESSION_ITEMS = 8;
constexpr int REPLY_ITEMS = 80;
constexpr int ITEM_BYTES = 128 + 16; /* on average, with its text */

struct item {
    DUSK_PTR(struct item) next;
    DUSK_PTR(unsigned char) text;
    size_t size;
    size_t tag;
};
DUSK_TYPE(item_type, struct item, next, text);

static inline struct item *items_new(struct job *job, size_t count, size_t tag) {
    struct item *list = nullptr;
    for (size_t i = 0; i < count; i++) {
        struct item *item = DUSK_NEW(item_type);
        item->size = job_random_size(job, 32, 3);
        item->tag = tag + i;
        DUSK_SET(item, text, bytes_new_filled(item->size, item->tag));
        DUSK_SET(item, next, list);
        list = item;
    }
    return list;
}

static inline uint64_t items_read(const struct item *item, uint64_t checksum) {
    for (; item; item = item->next)
        checksum = mix_checksum(checksum, item->tag + bytes_sum_ends(item->text, item->size));
    return checksum;
}

static inline void items_discard(struct item *item) {
    while (!IMPLEMENTATION_COLLECTS && item) {
        struct item *next = item->next;
        DISCARD(item->text);
        DISCARD(item);
        item = next;
    }
}

/* Reads a session, replaces it, and builds a reply that is dropped at once. */
static inline uint64_t sessions_serve_request(struct job *job, struct item *const *sessions,
                                              size_t count, size_t request) {
    size_t index = job_random(job, count);
    uint64_t checksum = items_read(sessions[index], 0);
    items_discard(sessions[index]);
    DUSK_SET_AT(sessions, index, items_new(job, SESSION_ITEMS, request));
    struct item *reply = items_new(job, REPLY_ITEMS, request);
    checksum = items_read(reply, checksum);
    items_discard(reply);
    return checksum;
}

static inline size_t sessions_count(const struct job *job) {
    return job_count_items(job, SESSION_ITEMS * ITEM_BYTES + 64);
}

static inline struct item *const *sessions_new(struct job *job, size_t count) {
    struct item *const *sessions = DUSK_NEW_REFS(struct item, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET_AT(sessions, i, items_new(job, SESSION_ITEMS, i));
    return sessions;
}
