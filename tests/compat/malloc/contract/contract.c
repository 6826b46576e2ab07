#include "contract.h"

#include <sys/wait.h>

static struct scenario scenarios[64];
static size_t scenario_count;

void scenario_add(struct scenario scenario) {
    REQUIRE(scenario_count < COUNT_OF(scenarios));
    scenarios[scenario_count++] = scenario;
}

void *allocate_filled(size_t size, int byte) {
    void *block = malloc(size);
    REQUIRE_THAT(block, "%zu bytes", size);
    return memset(block, byte, size);
}

bool is_filled_with(const void *block, size_t size, int byte) {
    const unsigned char *bytes = block;
    return !size || (bytes[0] == (unsigned char)byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

struct dusk_heap_stats read_heap_stats(void) {
    struct dusk_heap_stats stats;
    dusk_read_heap_stats(&stats);
    return stats;
}

void run_on_thread(void *(*function)(void *), void *argument) {
    pthread_join(start_thread(function, argument), nullptr);
}

void require_clean_exit(pid_t child) {
    int status = -1;
    REQUIRE(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    REQUIRE_THAT(status == 0, "status %#x", status);
}

void require_rss_falls_under(size_t limit, int timeout_seconds) {
    for (int tick = 0; tick < 20 * timeout_seconds && process_get_rss_bytes() >= limit; tick++)
        usleep(50 * 1000);
    if (process_get_rss_bytes() >= limit)
        malloc_stats();
    REQUIRE_THAT(process_get_rss_bytes() < limit, "%zu KiB", process_get_rss_bytes() / KIB);
}

size_t choose_random_size(struct rng *rng, size_t max_size) {
    size_t max_bytes = max_size >> rng_next_below(rng, 61 - (size_t)__builtin_clzl(max_size));
    return rng_next_between(rng, max_bytes / 2, max_bytes);
}

struct block_set block_set_create(struct rng *rng, size_t bytes, size_t max_size) {
    struct block_set block_set = {nullptr, 0};
    for (size_t total_bytes = 0; total_bytes < bytes; block_set.count++) {
        size_t size = choose_random_size(rng, max_size);
        block_set.blocks =
            reallocarray(block_set.blocks, block_set.count + 1, sizeof *block_set.blocks);
        REQUIRE(block_set.blocks);
        size_t index = rng_next_below(rng, block_set.count + 1);
        block_set.blocks[block_set.count] =
            index < block_set.count ? block_set.blocks[index] : nullptr;
        block_set.blocks[index] = allocate_filled(size, 1);
        total_bytes += size;
    }
    return block_set;
}

void block_set_free(struct block_set block_set) {
    for (size_t i = 0; i < block_set.count; i++)
        free(block_set.blocks[i]);
    free(block_set.blocks);
}

int main(int argc, char **argv) {
    /* dusk_usable_size aborts unless the block is dusk's. */
    char *from_libc = strdup("served");
    REQUIRE(dusk_usable_size(from_libc) == 8);
    free(from_libc);
    return scenario_main(argc, argv, scenarios, scenario_count);
}
