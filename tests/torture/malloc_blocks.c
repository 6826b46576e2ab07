#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "actions.h"

constexpr size_t SLOT_COUNT = 2048;
constexpr size_t MIB = 1 << 20;

/* Self-checking: every element of `bytes` is get_fill_byte(size). */
struct block {
    size_t size;
    unsigned char bytes[];
};

static _Atomic(struct block *) slots[SLOT_COUNT];

/* No word made of these bytes is a heap address. */
static int get_fill_byte(size_t size) {
    return (int)(size % 63 + 1);
}

static void require_filled_with(const unsigned char *bytes, size_t count, int byte) {
    REQUIRE_THAT(!count || (bytes[0] == byte && memcmp(bytes, bytes + 1, count - 1) == 0),
                 "the %zu bytes at %p are not all %#x", count, (const void *)bytes, byte);
}

static void check_block(const struct block *block) {
    if (block)
        require_filled_with(block->bytes, block->size - sizeof *block, get_fill_byte(block->size));
}

static struct block *fill_block(struct block *block, size_t size) {
    REQUIRE(malloc_usable_size(block) >= size);
    block->size = size;
    memset(block->bytes, get_fill_byte(size), size - sizeof *block);
    return block;
}

static size_t choose_size(struct worker *self) {
    size_t max_size = one_in(self, 1000) ? MIB : one_in(self, 30) ? 64 << 10 : 512;
    return rng_next_between(&self->rng, sizeof(struct block), max_size);
}

static struct block *resize_block(struct block *block, size_t size) {
    size_t old_size = block->size;
    block = MODEL_RETRY_ALLOCATION(realloc(block, size));
    require_filled_with(block->bytes, (size < old_size ? size : old_size) - sizeof *block,
                        get_fill_byte(old_size));
    return block;
}

static struct block *allocate_block(struct worker *self, size_t size) {
    size_t alignment = (size_t)16 << rng_next_below(&self->rng, 10);
    void *block = nullptr;
    if (one_in(self, 4)) {
        require_filled_with(block = MODEL_RETRY_ALLOCATION(calloc(1, size)), size, 0);
    } else if (one_in(self, 8)) {
        block = MODEL_RETRY_ALLOCATION(aligned_alloc(alignment, size));
        REQUIRE((uintptr_t)block % alignment == 0);
    }
    return block ? block : MODEL_RETRY_ALLOCATION(malloc(size));
}

void blocks_exchange_block(struct worker *self) {
    _Atomic(struct block *) *slot = &slots[rng_next_below(&self->rng, SLOT_COUNT)];
    size_t size = choose_size(self);
    struct block *block = one_in(self, 4) ? atomic_exchange(slot, nullptr) : nullptr;
    check_block(block);
    block = atomic_exchange(
        slot, fill_block(block ? resize_block(block, size) : allocate_block(self, size), size));
    check_block(block);
    free(block);
    if (one_in(self, 4000))
        malloc_trim(0);
    action_counts[ACTION_BLOCK]++;
}

/* A huge block has its own mapping. Only its first and last bytes are accessed. */
void blocks_allocate_huge(struct worker *self) {
    size_t size = rng_next_between(&self->rng, 33 * MIB, 40 * MIB);
    bool is_collected = one_in(self, 3);
    char *block = is_collected ? dusk_try_new_bytes(size) : calloc(1, size);
    if (!block) {
        REQUIRE(model_expects_failures && errno == ENOMEM);
        return;
    }
    REQUIRE(!block[0]++ && !block[size - 1]++);
    if (!is_collected)
        block = MODEL_RETRY_ALLOCATION(realloc(block, 2 * size));
    graph_step(self);
    REQUIRE(block[0] == 1 && block[size - 1] == 1);
    if (!is_collected)
        free(block);
    action_counts[ACTION_HUGE]++;
}

void blocks_check_all(void) {
    for (size_t i = 0; i < SLOT_COUNT; i++)
        check_block(slots[i]);
}
