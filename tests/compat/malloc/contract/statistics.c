/* Statistics match what the program allocated. */
#include <stdio.h>
#include <sys/auxv.h>

#include "contract.h"

enum { SMALL_BLOCK_COUNT = 1000, SMALL_SIZE = 208 };

static void *small_blocks[SMALL_BLOCK_COUNT];

static void allocate_known_blocks(void) {
    for (size_t i = 0; i < SMALL_BLOCK_COUNT; i++)
        small_blocks[i] = allocate_filled(SMALL_SIZE - 8, 1);
    allocate_filled(40 * MIB, 1);
}

static struct dusk_size_class_stats read_small_class_stats(void) {
    struct dusk_size_class_stats classes[DUSK_SIZE_CLASSES];
    dusk_read_size_class_stats(classes, DUSK_SIZE_CLASSES);
    size_t i = 0;
    while (classes[i].size != SMALL_SIZE)
        REQUIRE(++i < DUSK_SIZE_CLASSES);
    return classes[i];
}

CONTRACT(counts_match_the_allocations) {
    struct mallinfo2 before = mallinfo2();
    allocate_known_blocks();
    struct mallinfo2 after = mallinfo2();
    REQUIRE(after.uordblks - before.uordblks == SMALL_BLOCK_COUNT * SMALL_SIZE + 40 * MIB);
    REQUIRE(after.arena == after.uordblks + after.fordblks);
    REQUIRE(read_small_class_stats().allocated == SMALL_BLOCK_COUNT);
    for (size_t i = 0; i < 10; i++)
        free(small_blocks[i]);
    REQUIRE(after.uordblks - mallinfo2().uordblks == 10 * SMALL_SIZE);
    REQUIRE(read_small_class_stats().allocated == SMALL_BLOCK_COUNT - 10 &&
            read_small_class_stats().cached >= 10);
    free(allocate_filled(64 * KIB, 1));
    REQUIRE(after.uordblks - mallinfo2().uordblks == 10 * SMALL_SIZE);
    REQUIRE(read_heap_stats().cached >= 64 * KIB);
    malloc_trim(0);
    REQUIRE(read_heap_stats().cached == 0);
    REQUIRE(read_small_class_stats().cached == 0 && read_small_class_stats().free >= 10);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    REQUIRE((size_t)mallinfo().uordblks == mallinfo2().uordblks);
    REQUIRE(malloc(2048 * MIB) && mallinfo().uordblks == INT32_MAX);
}

static void require_rss_matches_stats(size_t baseline) {
    struct dusk_heap_stats stats = read_heap_stats();
    REQUIRE(stats.mapped == stats.in_use + stats.retained + stats.released);
    REQUIRE(stats.in_use == stats.allocated + stats.cached + stats.unused + stats.collected);
    size_t resident = stats.in_use + stats.retained;
    size_t rss = process_get_rss_bytes();
    REQUIRE_THAT(rss <= baseline + resident + stats.metadata && rss >= resident / 4 * 3,
                 "%zu of %zu", rss, resident);
}

CONTRACT(statistics_account_for_rss) {
    size_t baseline = process_get_rss_bytes() + MIB;
    struct rng rng = rng_create_stream(0);
    struct block_set block_set = block_set_create(&rng, 100 * MIB, 64 * KIB);
    require_rss_matches_stats(baseline);
    for (size_t i = 0; i < block_set.count; i += 2) {
        free(block_set.blocks[i]);
        block_set.blocks[i] = nullptr;
    }
    require_rss_matches_stats(baseline);
    REQUIRE(read_heap_stats().unused > 10 * MIB);
    block_set_free(block_set);
    require_rss_matches_stats(baseline);
}

CONTRACT(trim_keeps_its_pad) {
    free(allocate_filled(12 * MIB, 1));
    REQUIRE(malloc_trim(64 * MIB) == 0 && mallinfo2().keepcost >= 12 * MIB);
    REQUIRE(malloc_trim(6 * MIB) == 1);
    REQUIRE(mallinfo2().keepcost >= 4 * MIB && mallinfo2().keepcost <= 6 * MIB);
    REQUIRE(malloc_trim(0) == 1 && mallinfo2().keepcost == 0);
}

/* The test reads what these print. */
CONTRACT(print_statistics) {
    allocate_known_blocks();
    if (strcmp(scenario_argument, "text") == 0)
        malloc_stats();
    if (strcmp(scenario_argument, "xml") == 0)
        REQUIRE(malloc_info(1, stdout) == -1 && errno == EINVAL && malloc_info(0, stdout) == 0);
    if (strcmp(scenario_argument, "json") == 0) {
        char text[DUSK_STATS_TEXT_MAX];
        REQUIRE(dusk_format_heap_stats(text, 10, DUSK_STATS_JSON) > 100 && strlen(text) == 9);
        REQUIRE(dusk_format_heap_stats(text, sizeof text, DUSK_STATS_JSON) == strlen(text));
        fputs(text, stdout);
    }
}

/* Becomes a daemon that allocates no more, and copies its own report to stdout. The argument is the
 * directory that it started in, with stats_file=report.%p. */
CONTRACT(daemon_reports) {
    allocate_known_blocks();
    pid_t child = fork();
    if (child) {
        require_clean_exit(child);
        _exit(0);
    }
    REQUIRE(setsid() > 0 && chdir("/") == 0);
    closefrom(STDERR_FILENO + 1);
    char path[4096];
    snprintf(path, sizeof path, "%s/report.%d", scenario_argument, getpid());
    /* The second report shows that they are periodic. */
    for (int report = 0; report < 2; report++) {
        unlink(path);
        while (access(path, F_OK) != 0)
            usleep(1000);
    }
    execlp("cat", "cat", path, nullptr);
    _exit(1);
}

/* With heap_limit=1MiB and stats=text. */
CONTRACT(privileged) {
    REQUIRE(getauxval(AT_SECURE));
    free(allocate_filled(8 * MIB, 1));
}

/* With verify=1, which reads every live block. */
CONTRACT(new_blocks_are_zeroed) {
    struct rng rng = rng_create_stream(0);
    for (int round = 0; round < 300; round++) {
        block_set_free(block_set_create(&rng, 64 * KIB, 256 * KIB));
        size_t size = choose_random_size(&rng, round % 30 ? MIB : 48 * MIB);
        char *block = round % 2 ? malloc(size) : aligned_alloc(64, size);
        REQUIRE(is_filled_with(block, malloc_usable_size(block), 0));
        size_t usable_bytes = malloc_usable_size(block);
        block = realloc(memset(block, 1, usable_bytes), 2 * usable_bytes);
        REQUIRE(is_filled_with(block + usable_bytes, malloc_usable_size(block) - usable_bytes, 0));
        free(memset(block, 1, 2 * usable_bytes));
    }
}
