/* Handles. Their words are in collected arrays that are written with the barrier, so markers read
 * them concurrently and a pause reads only a short directory. Each segment is twice as long as the
 * previous one, and none ever moves, so reading a handle takes no lock.
 *
 * A dusk_handle has a generation in its upper half and an index in its lower half. */
#include <dusk/barrier.h>
#include <dusk/new.h>
#include <dusk/roots.h>
#include <inttypes.h>

#include "gc/roots/root_block.h"

static constexpr unsigned FIRST_INDEX_SHIFT = 8;
static constexpr uint32_t FIRST_INDEX = 1 << FIRST_INDEX_SHIFT;
static constexpr size_t SEGMENT_COUNT = 32 - FIRST_INDEX_SHIFT;

struct handle_state {
    volatile unsigned generation; /* odd while the handle is in use; changed atomically */
    uint32_t next_free_index;     /* under root_blocks_lock */
};

/* A root block. */
struct directory {
    DUSK_WORD *words[SEGMENT_COUNT];
    struct handle_state *states[SEGMENT_COUNT];
};

struct position {
    size_t segment, offset;
};

/* Written under root_blocks_lock. */
static struct directory *directory;
static volatile unsigned index_limit = FIRST_INDEX;
static uint32_t first_free_index;

static struct position get_position(uint32_t index) {
    size_t order = 31 - (size_t)__builtin_clz(index);
    return (struct position){order - FIRST_INDEX_SHIFT, index - ((size_t)1 << order)};
}

static struct handle_state *get_state(struct position position) {
    return &directory->states[position.segment][position.offset];
}

static DUSK_WORD *get_word(struct position position) {
    return &directory->words[position.segment][position.offset];
}

/* Aborts, naming `caller`, unless `handle` is in use. */
static struct position get_checked_position(const char *caller, dusk_handle handle) {
    uint32_t index = (uint32_t)handle;
    uint32_t generation = (uint32_t)(handle >> 32);
    /* Acquire: the index has its segment. Pairs with allocate_index. */
    if (index < FIRST_INDEX || index >= AO_int_load_acquire(&index_limit) || generation % 2 == 0)
        fatal("%s: handle (0x%" PRIx64 ") was not returned by dusk_handle_new", caller, handle);
    if (AO_int_load(&get_state(get_position(index))->generation) != generation)
        fatal("%s: handle (0x%" PRIx64 ") is already released", caller, handle);
    return get_position(index);
}

/* Allocation is not allowed under the lock, so two threads may race. The loser's arrays die. */
static void add_segment(size_t segment) {
    size_t length = (size_t)FIRST_INDEX << segment;
    DUSK_WORD *words = DUSK_NEW_WORDS(length);
    struct handle_state *states = dusk_new_bytes(length * sizeof *states);
    struct directory *new_directory = dusk_root_malloc(sizeof *new_directory);
    if (!new_directory)
        fatal("out of memory in dusk_handle_new for the handle directory (%zu bytes)",
              sizeof *new_directory);
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    if (!directory) {
        directory = new_directory;
        new_directory = nullptr;
    }
    if (!directory->words[segment]) {
        directory->words[segment] = words;
        directory->states[segment] = states;
    }
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
    dusk_root_free(new_directory);
}

/* The caller holds root_blocks_lock. Returns 0 if index_limit has no segment yet. */
static uint32_t allocate_index(void) {
    uint32_t index = first_free_index;
    if (index) {
        first_free_index = get_state(get_position(index))->next_free_index;
    } else if (index_limit == UINT32_MAX) {
        fatal("dusk_handle_new: all %u handles are in use; call dusk_handle_release",
              UINT32_MAX - FIRST_INDEX);
    } else if (directory && directory->words[get_position(index_limit).segment]) {
        index = index_limit;
        AO_int_store_release(&index_limit, index + 1);
    }
    return index;
}

dusk_handle dusk_handle_new(uintptr_t word) {
    for (;;) {
        lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
        uint32_t index = allocate_index();
        struct position position = get_position(index ? index : index_limit);
        lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
        if (index) {
            dusk_store(get_word(position), word);
            unsigned generation = AO_int_fetch_and_add1(&get_state(position)->generation) + 1;
            return (dusk_handle)generation << 32 | index;
        }
        add_segment(position.segment);
    }
}

uintptr_t dusk_handle_get(dusk_handle handle) {
    return AO_load_acquire(get_word(get_checked_position("dusk_handle_get", handle)));
}

void dusk_handle_set(dusk_handle handle, uintptr_t word) {
    dusk_store(get_word(get_checked_position("dusk_handle_set", handle)), word);
}

void dusk_handle_release(dusk_handle handle) {
    if (!handle)
        return;
    struct position position = get_checked_position("dusk_handle_release", handle);
    unsigned generation = (unsigned)(handle >> 32);
    /* If this fails, another thread has just released the handle, and the second check aborts. */
    if (!AO_int_compare_and_swap_full(&get_state(position)->generation, generation, generation + 1))
        get_checked_position("dusk_handle_release", handle);
    dusk_store(get_word(position), 0);
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    get_state(position)->next_free_index = first_free_index;
    first_free_index = (uint32_t)handle;
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
}
