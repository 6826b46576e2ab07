/* Memory that is returned to the OS, and memory that is never touched. */
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "contract.h"

static size_t count_minor_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_minflt;
}

/* The argument is the largest block. */
CONTRACT(burst_then_idleness) {
    struct rng rng = rng_create_stream(0);
    struct block_set block_set =
        block_set_create(&rng, 500 * MIB, strtoul(scenario_argument, nullptr, 10));
    REQUIRE(process_get_rss_bytes() > 500 * MIB);
    block_set_free(block_set);
    require_rss_falls_under(64 * MIB, 5);
    REQUIRE(process_count_threads() == 1);
    malloc_trim(0);
    REQUIRE_THAT(process_get_rss_bytes() < 16 * MIB, "%zu", process_get_rss_bytes());
    REQUIRE(malloc_trim(0) == 0);
}

/* The span caches fill while the huge block raises their limit. */
CONTRACT(caches_shrink_with_the_heap) {
    void *huge_block = malloc(2048 * MIB);
    REQUIRE(huge_block);
    void *blocks[100];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = allocate_filled(MIB, 1);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    free(huge_block);
    require_rss_falls_under(64 * MIB, 5);
}

static void allocate_burst(void) {
    void *blocks[1000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = allocate_filled(100 * KIB, 1);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static void *sleep_forever(void *unused) {
    for (;;)
        pause();
    return unused;
}

static void *post_and_sleep(void *semaphore) {
    sem_post(semaphore);
    return sleep_forever(nullptr);
}

/* A thread's start-up may allocate, and so start dusk-scavenger. This waits until that is over. */
static void start_idle_thread(void) {
    static sem_t started;
    sem_init(&started, 0, 0);
    start_thread(post_and_sleep, &started);
    sem_wait(&started);
}

CONTRACT(repeated_bursts_are_retained_until_idle) {
    start_idle_thread();
    for (int i = 0; i < 4; i++)
        allocate_burst();
    REQUIRE(read_heap_stats().retained > 64 * MIB);
    require_rss_falls_under(24 * MIB, 20);
}

/* No thread runs while the program idles, so the memory must have been released already. */
CONTRACT(a_single_thread_retains_little_of_repeated_bursts) {
    size_t initial_rss_bytes = process_get_rss_bytes();
    for (int i = 0; i < 4; i++)
        allocate_burst();
    size_t growth_bytes = process_get_rss_bytes() - initial_rss_bytes;
    REQUIRE_THAT(growth_bytes < 64 * MIB, "%zu", growth_bytes);
    REQUIRE(read_heap_stats().retained > 32 * MIB && process_count_threads() == 1);
}

/* The first burst maps the heap, so that RLIMIT_AS denies only the thread's stack. */
CONTRACT(the_scavenger_starts_once_the_os_allows_it) {
    allocate_burst();
    start_idle_thread();
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}) == 0);
    free(allocate_filled(20 * MIB, 1));
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0 && process_count_threads() == 2);
    for (; process_count_threads() < 3; usleep(100 * 1000))
        allocate_burst();
}

/* glibc copies the default CPU set with malloc, under a lock that pthread_create also takes. */
CONTRACT(the_scavenger_starts_under_the_default_attribute_lock) {
    REQUIRE(OPAQUE(malloc(20 * MIB)));
#ifdef __GLIBC__
    cpu_set_t *cpus = calloc(1, MIB);
    pthread_attr_t attributes;
    REQUIRE(cpus && sched_getaffinity(0, MIB, cpus) == 0 && pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setaffinity_np(&attributes, MIB, cpus) == 0);
    free(cpus);
    start_idle_thread();
    REQUIRE(pthread_setattr_default_np(&attributes) == 0);
#else
    start_idle_thread();
    free(allocate_filled(MIB, 1));
#endif
    REQUIRE(process_count_threads() == 3);
}

/* NOLINTBEGIN(clang-analyzer-*,bugprone-unsafe-functions,cert-msc*): shells allocate after vfork.
 */
CONTRACT(a_vfork_child_gets_no_thread) {
    start_idle_thread();
    pid_t child = vfork();
    if (child == 0)
        _exit(!OPAQUE(malloc(20 * MIB)) || process_count_threads() != 1);
    require_clean_exit(child);
    REQUIRE(OPAQUE(malloc(MIB)) && process_count_threads() == 3);
}
/* NOLINTEND(clang-analyzer-*,bugprone-unsafe-functions,cert-msc*) */

/* The child may be about to call unshare. */
CONTRACT(a_forked_child_gets_no_thread) {
    start_idle_thread();
    allocate_burst();
    REQUIRE(process_count_threads() == 3);
    pid_t child = fork();
    if (child == 0) {
        allocate_burst();
        _exit(process_count_threads() != 1);
    }
    require_clean_exit(child);
}

static void *allocate_burst_and_exit(void *unused) {
    allocate_burst();
    return unused;
}

/* The process ends with its last thread, so dusk's must end too. */
CONTRACT(main_thread_exits_first) {
    start_thread(allocate_burst_and_exit, nullptr);
    pthread_exit(nullptr);
}

CONTRACT(huge_blocks_are_reused) {
    for (int i = 0; i < 3; i++)
        free(allocate_filled(48 * MIB, 1));
    size_t faults = count_minor_faults();
    for (int i = 0; i < 5; i++)
        free(allocate_filled(48 * MIB, 1));
    REQUIRE_THAT(count_minor_faults() - faults < 24 * MIB / (4 * KIB), "%zu",
                 count_minor_faults() - faults);
    REQUIRE(malloc_trim(0) == 1 && process_get_rss_bytes() < 8 * MIB);
}

static sem_t produced, consumed;
static struct block_set shared_blocks;

static void *free_shared_blocks(void *unused) {
    for (;;) {
        sem_wait(&produced);
        block_set_free(shared_blocks);
        sem_post(&consumed);
    }
    return unused;
}

CONTRACT(one_thread_only_frees) {
    struct rng rng = rng_create_stream(0);
    start_thread(free_shared_blocks, nullptr);
    for (int i = 0; i < 100; i++) {
        shared_blocks = block_set_create(&rng, 4 * MIB, i % 2 ? 2 * KIB : 256 * KIB);
        sem_post(&produced);
        sem_wait(&consumed);
    }
    REQUIRE_THAT(read_heap_stats().peak_in_use < 24 * MIB, "%zu", read_heap_stats().peak_in_use);
    REQUIRE(process_get_rss_bytes() < 32 * MIB);
}

static void *allocate_and_sleep(void *stream) {
    struct rng rng = rng_create_stream((uintptr_t)stream);
    block_set_free(block_set_create(&rng, 64 * MIB, 32 * KIB));
    sem_post(&consumed);
    return sleep_forever(nullptr);
}

CONTRACT(pool_threads_allocate_in_sequence) {
    for (uintptr_t i = 0; i < 16; i++) {
        start_thread(allocate_and_sleep, (void *)i);
        sem_wait(&consumed);
    }
    REQUIRE_THAT(read_heap_stats().peak_in_use < 96 * MIB, "%zu", read_heap_stats().peak_in_use);
    require_rss_falls_under(40 * MIB, 20);
}

CONTRACT(calloc_leaves_pages_untouched) {
    static const size_t sizes[] = {16 * MIB, 1024 * MIB};
    /* Even in a program that has been seen to write its large blocks. */
    void *written[] = {allocate_filled(8 * MIB, 1), allocate_filled(8 * MIB, 1),
                       allocate_filled(8 * MIB, 1)};
    size_t before = process_get_rss_bytes();
    for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++) {
        char *block = calloc(1, sizes[i / 3]);
        for (size_t offset = 0; offset < sizes[i / 3]; offset += 4 * MIB)
            REQUIRE(block[offset]++ == 0);
        REQUIRE_THAT(process_get_rss_bytes() < before + 4 * MIB, "%zu",
                     process_get_rss_bytes() - before);
        free(block);
    }
    for (size_t i = 0; i < COUNT_OF(written); i++)
        free(written[i]);
}

CONTRACT(sparse_blocks_get_no_huge_pages) {
    for (int i = 0; i < 100; i++)
        OPAQUE((char *)malloc(8 * MIB))[4 * MIB] = 1;
    REQUIRE_THAT(process_get_rss_bytes() < 8 * MIB, "%zu", process_get_rss_bytes());
}

CONTRACT(mapping_count_stays_low) {
    enum { BLOCKS = 100000 };
    static void *blocks[BLOCKS];
    size_t before = process_count_mappings();
    for (size_t i = 0; i < BLOCKS; i++)
        REQUIRE((blocks[i] = malloc(i / 2 % 8 ? 2 * KIB : 200 * KIB)));
    for (size_t i = 0; i < BLOCKS; i += 2)
        free(blocks[i]);
    malloc_trim(0);
    REQUIRE_THAT(process_count_mappings() < before + 200, "%zu", process_count_mappings());
}

CONTRACT(a_small_program_gets_no_thread_handler_or_huge_page) {
    for (size_t size = 8; size < 64 * KIB; size += size / 4)
        allocate_filled(size, 1);
    REQUIRE(process_get_huge_page_bytes() == 0);
    REQUIRE_THAT(process_get_rss_bytes() < 4 * MIB, "%zu", process_get_rss_bytes());
    for (int i = 0; i < 3; i++)
        allocate_burst();
    REQUIRE(process_count_threads() == 1);
    /* This needs no privilege, and the kernel refuses it to a process with threads. */
    REQUIRE(unshare(CLONE_VM) == 0 || errno == EPERM);
    REQUIRE(prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 0);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action = {0};
        sigaction(signal, nullptr, &action);
        REQUIRE_THAT(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN, "%d", signal);
    }
}

/* With GOMEMLIMIT=32MiB. Allocation succeeds beyond the limit, but nothing is retained beyond
 * it. */
CONTRACT(soft_limit) {
    for (int i = 0; i < 4; i++) {
        allocate_burst();
        REQUIRE_THAT(process_get_rss_bytes() < 38 * MIB, "%zu", process_get_rss_bytes());
    }
}
