/* Each of these must abort with an error message. The argument is the block's size. */
#include <stdio.h>

#include "contract.h"

static char *allocate_target(void) {
    char *block = allocate_filled(strtoul(scenario_argument, nullptr, 10), 1);
    fprintf(stderr, "target %p\n", (void *)block);
    return block;
}

CONTRACT(free_twice) {
    char *block = allocate_target();
    free(OPAQUE(block));
    free(block);
}

static void *free_both_times(void *block) {
    free(OPAQUE((char *)block));
    free(block);
    return nullptr;
}

CONTRACT(free_twice_on_a_new_thread) {
    run_on_thread(free_both_times, allocate_target());
}

/* The double free occurs at a random point while a bin fills, drains or closes. */
CONTRACT(free_twice_among_many) {
    struct rng rng = rng_create_stream(0);
    struct block_set block_set = block_set_create(&rng, 200 * KIB, 64);
    size_t target_index = rng_next_below(&rng, block_set.count);
    for (size_t i = 0; i < target_index; i++)
        free(block_set.blocks[i]);
    free_both_times(block_set.blocks[target_index]);
    free(block_set.blocks);
}

CONTRACT(free_twice_nonconsecutively) {
    char *block = allocate_target();
    char *other = allocate_target();
    free(OPAQUE(block));
    free(other);
    free(block);
}

CONTRACT(free_inside) {
    free(OPAQUE(allocate_target()) + 16); /* NOLINT(clang-analyzer-unix.Malloc) */
}

CONTRACT(free_misaligned) {
    free(OPAQUE(allocate_target() + 1));
}

CONTRACT(realloc_after_free) {
    char *block = allocate_target();
    size_t size = malloc_usable_size(block);
    free(OPAQUE(block));
    REQUIRE(!realloc(block, size));
}

CONTRACT(write_after_free) {
    char *block = allocate_target();
    free(OPAQUE(block));
    block[3] = 0;
    free(allocate_target());
}

CONTRACT(free_wild) {
    static long global;
    long local = 0;
    uintptr_t address = strtoul(scenario_argument, nullptr, 0);
    if (strcmp(scenario_argument, "stack") == 0)
        address = (uintptr_t)&local;
    if (strcmp(scenario_argument, "global") == 0)
        address = (uintptr_t)&global;
    if (strcmp(scenario_argument, "unused") == 0)
        address = (uintptr_t)allocate_filled(8, 0) + 32 * MIB;
    fprintf(stderr, "target %p\n", (void *)address);
    free((void *)OPAQUE(address));
}
