/* Failing system calls, and exceeded limits. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "contract.h"

/* These interpose libc's functions, to simulate a kernel with another page size, or one that does
 * not release pages, as under mlock. */
static size_t page_size = 4 * KIB;
static bool should_fail_release;
static size_t release_count;

int getpagesize(void) {
    return (int)page_size;
}

int madvise(void *start, size_t size, int advice) { /* NOLINT(readability-inconsistent-*) */
    release_count += advice == MADV_DONTNEED;
    REQUIRE((uintptr_t)start % page_size == 0);
    if (should_fail_release) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_madvise, start, (size + page_size - 1) & -page_size, advice);
}

int mincore(void *start, size_t size,
            unsigned char *states) { /* NOLINT(readability-inconsistent-*) */
    for (size_t i = 0; i < size / page_size; i++)
        if (syscall(SYS_mincore, (char *)start + i * page_size, 1, &states[i]) != 0)
            return -1;
    return 0;
}

static void require_zeroes_after_freeing(size_t size, size_t count) {
    void *blocks[1000];
    for (size_t i = 0; i < count; i++)
        blocks[i] = allocate_filled(size, 1);
    errno = EDOM;
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
    REQUIRE(errno == EDOM);
    malloc_trim(0);
    for (size_t i = 0; i < count; i++)
        REQUIRE(is_filled_with(blocks[i] = calloc(1, size), size, 0));
}

CONTRACT(release_fails) {
    should_fail_release = true;
    require_zeroes_after_freeing(100 * KIB, 600);
    REQUIRE_THAT(release_count && release_count < 200, "%zu", release_count);
    char *sparse = malloc(8 * MIB);
    sparse[4 * MIB] = 1;
    free(sparse);
    char *zeroed = calloc(1, 8 * MIB);
    REQUIRE(is_filled_with(zeroed, 8 * MIB, 0));
    free(zeroed);
    dusk_check_heap();
}

CONTRACT(locked_pages) {
    char *block = allocate_filled(64 * KIB, 1);
    REQUIRE(mlock(block, 32 * KIB) == 0);
    free(block);
    require_zeroes_after_freeing(64 * KIB, 100);
    REQUIRE(read_heap_stats().mapped);
}

/* The argument is the size of a page. */
CONTRACT(large_os_pages) {
    enum { BLOCKS = 600 };
    page_size = strtoul(scenario_argument, nullptr, 10);
    struct rng rng = rng_create_stream(0);
    void *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    for (size_t step = 0; step < 6 * BLOCKS; step++) {
        size_t i = rng_next_below(&rng, BLOCKS);
        REQUIRE(is_filled_with(blocks[i], sizes[i], 1));
        free(blocks[i]);
        if (step % 20 == 0)
            malloc_trim(0);
        sizes[i] = rng_next_between(&rng, 8 * KIB, step % 50 ? 200 * KIB : 3 * MIB);
        REQUIRE(is_filled_with(blocks[i] = calloc(1, sizes[i]), sizes[i], 0));
        memset(blocks[i], 1, step % 2 ? sizes[i] : (sizes[i] = 5 * KIB));
    }
    REQUIRE(release_count);
    REQUIRE(OPAQUE((uintptr_t)valloc(1)) % page_size == 0 &&
            malloc_usable_size(pvalloc(1)) >= page_size);
    dusk_check_heap();
}

/* Fills memory with a chain of blocks, frees them, and returns how many bytes there were. */
static size_t exhaust_memory(size_t size) {
    REQUIRE_THAT(!malloc(512 * MIB), "there is no limit, so this would fill the machine");
    void **chain = nullptr;
    size_t bytes = 0;
    errno = 0;
    for (void **block; (block = malloc(size)); chain = block, bytes += size)
        *block = chain;
    REQUIRE(errno == ENOMEM);
    for (void **next; chain; chain = next) {
        next = *chain;
        free(chain);
    }
    return bytes;
}

static void require_exhaustion_between(size_t min_bytes, size_t max_bytes) {
    static const size_t sizes[] = {256, 100 * KIB, 40 * MIB, 3000, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t bytes = exhaust_memory(sizes[i]);
        REQUIRE_THAT(bytes >= min_bytes && bytes <= max_bytes, "%zu in blocks of %zu", bytes,
                     sizes[i]);
    }
    char *block = allocate_filled(40 * MIB, 3);
    REQUIRE(!realloc(OPAQUE(block), max_bytes + MIB) && errno == ENOMEM &&
            is_filled_with(block, 40 * MIB, 3));
    char *grown = realloc(block, 70 * MIB);
    REQUIRE(grown && is_filled_with(grown, 40 * MIB, 3));
    free(grown);
}

/* Under `ulimit -v 262144`. */
CONTRACT(address_space_runs_out) {
    require_exhaustion_between(120 * MIB, 256 * MIB);
}

/* With heap_limit=100MiB. */
CONTRACT(hard_limit) {
    require_exhaustion_between(80 * MIB, 100 * MIB);
    REQUIRE(read_heap_stats().peak_in_use <= 100 * MIB);
    REQUIRE(dusk_set_option("heap_limit", "off"));
    free(allocate_filled(120 * MIB, 1));
    dusk_check_heap();
}

/* An arena that is mapped far from the first is outside the fast path's table. */
CONTRACT(scattered_arenas) {
    void *reservation = mmap(nullptr, 200 * KIB * MIB, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(reservation != MAP_FAILED);
    struct rng rng = rng_create_stream(0);
    char *first_block = allocate_filled(8, 1);
    struct block_set block_set = block_set_create(&rng, 140 * MIB, 8 * KIB);
    size_t distant_count = 0;
    for (size_t i = 0; i < block_set.count; i++) {
        distant_count += labs((char *)block_set.blocks[i] - first_block) > 100L << 30;
        REQUIRE((block_set.blocks[i] = realloc(block_set.blocks[i], 1 + i % 100)) &&
                *(char *)block_set.blocks[i] == 1);
    }
    REQUIRE(distant_count);
    block_set_free(block_set);
    free(first_block);
    REQUIRE(read_heap_stats().allocated < 64 * KIB);
    dusk_check_heap();
}
