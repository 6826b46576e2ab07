/* fork from a signal handler that interrupts malloc. */
#include "base/forking_handler.h"
#include "contract.h"

/* malloc_trim empties the caches, so that most of the time is spent under locks. */
static void allocate_and_verify(void) {
    enum { BLOCK_COUNT = 100 };
    size_t *blocks[BLOCK_COUNT];
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        REQUIRE((blocks[i] = malloc(8 + i * i * i / 4)));
        *blocks[i] = i;
    }
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        REQUIRE(*blocks[i] == i);
        free(blocks[i]);
    }
    malloc_trim(0);
}

CONTRACT(both_processes_return_from_a_forking_handler) {
    REQUIRE(signal(SIGALRM, fork_and_return) != SIG_ERR);
    allocate_and_verify();
    size_t allocated_bytes = read_heap_stats().allocated;
    arm_timer();
    while (fork_count < FORK_COUNT && !is_child)
        allocate_and_verify();
    allocate_and_verify();
    REQUIRE(read_heap_stats().allocated < allocated_bytes + 4 * KIB);
    if (is_child)
        _exit(0);
}
