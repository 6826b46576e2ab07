/* Thread start and exit, and fork. */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "contract.h"

enum { KEY_COUNT = 40 };

static pthread_key_t keys[KEY_COUNT];
static void *early_block;

static void allocate_each_size(void) {
    for (size_t size = 8; size <= 128 * KIB; size *= 4)
        free(allocate_filled(size, 1));
}

static void create_keys(void (*destructor)(void *)) {
    for (size_t i = 0; i < KEY_COUNT; i++)
        REQUIRE(pthread_key_create(&keys[i], destructor) == 0);
}

/* Runs before any constructor, libc's included. Past 32 keys, pthread_setspecific calls calloc, and
 * so does dusk's own use of it. Past 32 handlers or so, atexit and pthread_atfork allocate. */
static void allocate_before_constructors(int argc, char **argv) {
    if (argc < 3 || strcmp(argv[1], "first_call") != 0)
        return;
    if (strcmp(argv[2], "keys") == 0) {
        create_keys(nullptr);
        REQUIRE(pthread_setspecific(keys[KEY_COUNT - 1], keys) == 0);
    }
    for (int i = 0; i < 100 && strcmp(argv[2], "atexit") == 0; i++)
        REQUIRE(atexit(allocate_each_size) == 0);
    for (int i = 0; i < 100 && strcmp(argv[2], "atfork") == 0; i++)
        REQUIRE(pthread_atfork(allocate_each_size, allocate_each_size, allocate_each_size) == 0);
    early_block = allocate_filled(100, 5);
}

#ifdef __GLIBC__
__attribute__((section(".preinit_array"),
               used)) static void (*const early)(int, char **) = allocate_before_constructors;
#else
/* musl runs nothing earlier, and passes no arguments. They are contiguous in memory. */
__attribute__((constructor(101))) static void early(void) {
    char *first = strchr(program_invocation_name, 0) + 1;
    allocate_before_constructors(3, (char *[]){nullptr, first, strchr(first, 0) + 1});
}
#endif

static void *use_the_last_key(void *unused) {
    REQUIRE(pthread_setspecific(keys[KEY_COUNT - 1], keys) == 0);
    allocate_each_size();
    REQUIRE(pthread_getspecific(keys[KEY_COUNT - 1]) == keys);
    return unused;
}

CONTRACT(first_call) {
    REQUIRE(is_filled_with(early_block, 100, 5));
    REQUIRE_THAT(!malloc(100 * MIB), "the early call lost heap_limit");
    if (strcmp(scenario_argument, "keys") == 0)
        run_on_thread(use_the_last_key, nullptr);
    pid_t child = fork();
    allocate_each_size();
    if (child)
        require_clean_exit(child);
}

/* The value counts the rounds of destructors. After the last, dusk's cannot run again. */
static void allocate_in_the_last_round(void *value) {
    uintptr_t round = (uintptr_t)value;
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(keys[KEY_COUNT - 1], (void *)(round + 1));
    else
        allocate_each_size();
}

static void *exit_with_key_set(void *allocates_first) {
    if (allocates_first)
        allocate_each_size();
    REQUIRE(pthread_setspecific(keys[KEY_COUNT - 1], (void *)1) == 0);
    return nullptr;
}

CONTRACT(calls_after_destructors) {
    create_keys(allocate_in_the_last_round);
    struct dusk_heap_stats initial_stats = {0};
    for (uintptr_t i = 0; i < 10000; i++) {
        run_on_thread(exit_with_key_set, (void *)(i % 2));
        if (i == 100)
            initial_stats = read_heap_stats();
    }
    REQUIRE_THAT(read_heap_stats().metadata <= initial_stats.metadata + MIB, "%zu",
                 read_heap_stats().metadata);
    REQUIRE(read_heap_stats().in_use <= initial_stats.in_use + 4 * MIB);
    dusk_check_heap();
}

CONTRACT(trim_flushes_the_cache_of_a_thread_that_exited_without_destructors) {
    create_keys(allocate_in_the_last_round);
    run_on_thread(exit_with_key_set, nullptr);
    malloc_trim(0);
    REQUIRE_THAT(!read_heap_stats().cached, "%zu", read_heap_stats().cached);
}

enum { GROUP_SIZE = 12 };
static pthread_barrier_t group_barrier;

static void *wait_at_barrier(void *unused) {
    pthread_barrier_wait(&group_barrier);
    return unused;
}

static void *allocate_briefly(void *unused) {
    for (int round = 0; round < 5; round++) {
        allocate_each_size();
        usleep(50);
    }
    return unused;
}

static void *free_after_barrier(void *block) {
    wait_at_barrier(nullptr);
    wait_at_barrier(nullptr);
    free(block);
    wait_at_barrier(nullptr);
    return wait_at_barrier(nullptr);
}

/* With the collector, a thread has a cache from its start, which `before` accounts for. */
CONTRACT(a_first_free_attaches_no_idle_cache) {
    pthread_barrier_init(&group_barrier, nullptr, 2);
    pthread_t thread = start_thread(free_after_barrier, allocate_filled(100, 1));
    wait_at_barrier(nullptr);
    malloc_trim(0);
    size_t before = read_heap_stats().cached;
    run_on_thread(allocate_briefly, nullptr);
    wait_at_barrier(nullptr);
    wait_at_barrier(nullptr);
    malloc_trim(0);
    REQUIRE_THAT(read_heap_stats().cached <= before + KIB, "%zu, from %zu",
                 read_heap_stats().cached, before);
    wait_at_barrier(nullptr);
    pthread_join(thread, nullptr);
}

/* As a detached thread ends, glibc may trim its cache of stacks, and that is its first free. */
CONTRACT(detached_threads_that_never_allocate) {
    pthread_attr_t detached, small;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 * KIB);
    pthread_barrier_init(&group_barrier, nullptr, GROUP_SIZE + 1);
    for (int round = 0; round < 150; round++) {
        pthread_t allocating_threads[GROUP_SIZE], idle;
        for (int i = 0; i < GROUP_SIZE; i++)
            REQUIRE(pthread_create(&allocating_threads[i], &small, allocate_briefly, nullptr) == 0);
        for (int i = 0; i < GROUP_SIZE; i++)
            REQUIRE(pthread_create(&idle, &detached, wait_at_barrier, nullptr) == 0);
        pthread_barrier_wait(&group_barrier);
        for (int i = 0; i < GROUP_SIZE; i++)
            REQUIRE(pthread_join(allocating_threads[i], nullptr) == 0);
    }
}

static atomic_bool is_finished;

static void *allocate_until_finished(void *stream) {
    struct rng rng = rng_create_stream((uintptr_t)stream);
    while (!is_finished)
        block_set_free(
            block_set_create(&rng, 300 * KIB, rng_next_below(&rng, 8) ? KIB : 256 * KIB));
    return nullptr;
}

/* getline allocates under its stream's lock, which fflush(NULL) waits for under the list's. */
static void *read_until_finished(void *stream) {
    while (!is_finished) {
        char *line = nullptr;
        size_t size = 0;
        REQUIRE(fseek(stream, 0, SEEK_SET) == 0);
        REQUIRE(getline(&line, &size, stream) > 0);
        free(line);
    }
    return nullptr;
}

static void *flush_until_finished(void *unused) {
    while (!is_finished)
        fflush(nullptr);
    return unused;
}

static void *allocate_in_child(void *unused) {
    struct rng rng = rng_create_stream(9);
    block_set_free(block_set_create(&rng, 500 * KIB, 64 * KIB));
    return unused;
}

static void *start_threads_until_finished(void *unused) {
    while (!is_finished)
        run_on_thread(allocate_in_child, nullptr);
    return unused;
}

CONTRACT(fork_while_others_allocate) {
    FILE *stream = tmpfile();
    REQUIRE(stream && fprintf(stream, "%100000s\n", "") > 0);
    rng_create_stream(0);
    pthread_t threads[] = {start_thread(allocate_until_finished, (void *)1),
                           start_thread(allocate_until_finished, (void *)2),
                           start_thread(read_until_finished, stream),
                           start_thread(flush_until_finished, nullptr),
                           start_thread(start_threads_until_finished, nullptr)};
    for (int i = 0; i < 60; i++) {
        pid_t child = fork();
        if (child == 0) {
            allocate_in_child(nullptr);
            run_on_thread(allocate_in_child, nullptr);
            malloc_trim(0);
            dusk_check_heap();
            _exit(0);
        }
        require_clean_exit(child);
    }
    is_finished = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], nullptr);
    fclose(stream);
    dusk_check_heap();
}

static void *swap_for_a_new_block(void *slot) {
    free(*(void **)slot);
    *(void **)slot = malloc(8);
    return nullptr;
}

CONTRACT(received_blocks_are_not_reused_first) {
    void *own_block = malloc(8);
    void *passed_block = malloc(8);
    REQUIRE((uintptr_t)own_block / 64 == (uintptr_t)passed_block / 64);
    run_on_thread(swap_for_a_new_block, &passed_block);
    REQUIRE((uintptr_t)own_block / 64 != (uintptr_t)passed_block / 64);
    free(own_block);
    free(passed_block);
}
