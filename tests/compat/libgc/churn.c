/* Threads exchange items through a shared array, and free, resize or drop them, in every kind of
 * cycle. Each byte is checked, which detects a block that is freed early or allocated twice. */
#include <stdatomic.h>

#include "client.h"
#include "support/rng.h"

enum { THREAD_COUNT = 3, ITERATION_COUNT = 20000, SLOT_COUNT = 2048 };

enum lifetime { FREED_OR_DROPPED, UNCOLLECTABLE, FINALIZED, LIFETIME_COUNT };

struct item {
    uintptr_t number;
    enum lifetime lifetime;
    size_t size;
    unsigned char *bytes; /* conservative or atomic, and filled with the number's low byte */
    void *token;
};

static _Atomic(struct item *) *shared_slots;
static struct link_set *tokens;
static atomic_size_t finalized_count;

static void item_check(const struct item *item) {
    token_check(item->token, item->number);
    REQUIRE(item->bytes[0] == (unsigned char)item->number &&
            !memcmp(item->bytes, item->bytes + 1, item->size - 1));
}

static void finalize_item(void *item, void *) {
    item_check(item);
    finalized_count++;
}

static size_t choose_size(struct rng *rng) {
    return rng_next_between(rng, 1, rng_next_below(rng, 256) ? 400 : 70000);
}

static struct item *item_create(struct rng *rng) {
    enum lifetime lifetime = (enum lifetime)rng_next_below(rng, LIFETIME_COUNT);
    struct item *item =
        lifetime == UNCOLLECTABLE ? GC_NEW_UNCOLLECTABLE(struct item) : GC_NEW(struct item);
    REQUIRE(!item->number && !item->bytes && !item->token);
    uintptr_t number = rng_next(rng) >> 40;
    size_t size = choose_size(rng);
    void *bytes = rng_next_below(rng, 2) ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
    *item =
        (struct item){number, lifetime, size, memset(bytes, (int)(number & 0xff), size), nullptr};
    item->token = token_create(number);
    if (lifetime == FINALIZED)
        GC_register_finalizer(item, finalize_item, nullptr, nullptr, nullptr);
    return item;
}

static void item_resize(struct item *item, size_t size) {
    item->bytes = GC_REALLOC(item->bytes, size);
    if (size > item->size)
        memset(item->bytes + item->size, item->bytes[0], size - item->size);
    item->size = size;
}

static void item_release(struct item *item, struct rng *rng) {
    item_check(item);
    if (item->lifetime == UNCOLLECTABLE ||
        (item->lifetime == FREED_OR_DROPPED && rng_next_below(rng, 2))) {
        GC_FREE(item->bytes);
        GC_FREE(item);
    }
}

/* Stores a token that may be reachable only through a link into an item, which may be black or old.
 */
static void adopt_linked_token(struct item *item, size_t index) {
    uintptr_t *token = GC_call_with_alloc_lock(read_link, &tokens->links[index]);
    if (!token) {
        link_set_register(tokens, index, item->token);
        return;
    }
    item->token = token;
    item->number = *token;
    memset(item->bytes, (int)(*token & 0xff), item->size);
}

static void *exchange_items(void *stream) {
    struct rng rng = rng_create_stream((uintptr_t)stream);
    struct item *item = nullptr;
    for (size_t iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        item = atomic_exchange(&shared_slots[rng_next_below(&rng, SLOT_COUNT)],
                               item ?: item_create(&rng));
        if (!item)
            continue;
        item_check(item);
        size_t action = rng_next_below(&rng, 4);
        if (action == 0) {
            item_resize(item, choose_size(&rng));
        } else if (action == 1) {
            adopt_linked_token(item,
                               rng_next_below(&rng, OBJECT_COUNT / THREAD_COUNT) * THREAD_COUNT +
                                   (uintptr_t)stream);
        } else {
            item_release(item, &rng);
            item = nullptr;
        }
    }
    return nullptr;
}

CASE(threads_exchange_blocks_that_they_free_resize_resurrect_and_finalize) {
    tokens = link_set_create();
    shared_slots = GC_MALLOC(SLOT_COUNT * sizeof *shared_slots);
    pthread_t threads[THREAD_COUNT];
    for (uintptr_t i = 0; i < THREAD_COUNT; i++)
        REQUIRE(pthread_create(&threads[i], nullptr, exchange_items, (void *)i) == 0);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        REQUIRE(pthread_join(threads[i], nullptr) == 0);
    collect_and_overwrite();
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (shared_slots[i])
            item_check(shared_slots[i]);
    REQUIRE(finalized_count > OBJECT_COUNT);
}
