/* Allocation, freeing and roots. */
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

static void require_filled(const unsigned char *bytes, size_t from, size_t to, int value) {
    for (size_t i = from; i < to; i++)
        REQUIRE_THAT(bytes[i] == value, "byte %zu of %zu", i, to);
}

CASE(blocks_of_every_size_are_disjoint_aligned_and_found_without_init) {
    for (size_t size = 0; size < 200000; size += 1 + size / 7) {
        unsigned char *blocks[] = {GC_MALLOC(size), GC_MALLOC_ATOMIC(size), GC_MALLOC_ATOMIC(size),
                                   GC_MALLOC_UNCOLLECTABLE(size), GC_MALLOC_IGNORE_OFF_PAGE(size)};
        require_filled(blocks[0], 0, size, 0);
        for (int i = 0; i < 5; i++) {
            REQUIRE((uintptr_t)blocks[i] % 16 == 0 && GC_size(blocks[i]) >= size);
            REQUIRE(GC_base(blocks[i] + size / 2) == blocks[i] && GC_is_heap_ptr(blocks[i]));
            memset(blocks[i], i + 1, size);
        }
        for (int i = 0; i < 5; i++)
            require_filled(blocks[i], 0, size, i + 1);
        GC_FREE(blocks[3]);
    }
    static int outside;
    REQUIRE(!GC_base(&outside) && !GC_is_heap_ptr(&outside));
    REQUIRE(!strcmp(GC_STRDUP("text"), "text") && !strcmp(GC_STRNDUP("text", 2), "te"));
}

CASE(a_pointer_just_past_the_end_keeps_a_block) {
    struct link_set *link_set = link_set_create();
    char **ends = GC_MALLOC(OBJECT_COUNT * sizeof *ends);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        ends[i] =
            (char *)link_set_register(link_set, i, i % 2 ? GC_MALLOC(32) : GC_MALLOC_ATOMIC(32)) +
            32;
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) == 0);
    GC_reachable_here(ends);
}

CASE(without_interior_pointers_a_pair_takes_two_words) {
    GC_set_all_interior_pointers(0);
    GC_INIT();
    REQUIRE(GC_size(GC_MALLOC(16)) == 16 && GC_size(GC_MALLOC_ATOMIC(16)) == 16);
}

CASE(a_root_does_not_keep_the_atomic_block_before_its_own) {
    static void *volatile roots[OBJECT_COUNT];
    struct link_set *link_set = link_set_create();
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        link_set_register(link_set, i, GC_MALLOC_ATOMIC(8));
        roots[i] = GC_MALLOC_ATOMIC(8);
    }
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT && roots[0]);
}

CASE(realloc_keeps_contents_and_kind_and_clears_what_it_adds) {
    struct link_set *in_conservative = link_set_create();
    struct link_set *in_atomic = link_set_create();
    void **conservative = nullptr;
    void **atomic = GC_MALLOC_ATOMIC(sizeof *atomic);
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        conservative = GC_REALLOC(conservative, (i + 1) * 64);
        atomic = GC_REALLOC(atomic, (i + 1) * 64);
        require_filled((unsigned char *)conservative, i * 64, (i + 1) * 64, 0);
        conservative[i * 8] = link_set_register(in_conservative, i, token_create(i));
        atomic[i * 8] = link_set_register(in_atomic, i, token_create(i));
    }
    collect_and_overwrite();
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        token_check(conservative[i * 8], i);
    REQUIRE(link_set_count_cleared(in_conservative) == 0 &&
            link_set_count_cleared(in_atomic) >= MIN_FREED_COUNT);
    unsigned char *bytes = GC_REALLOC(GC_REALLOC(memset(GC_MALLOC(100), 7, 100), 70), 100);
    require_filled(bytes, 0, 70, 7);
    require_filled(bytes, 70, 100, 0);
    REQUIRE(!GC_REALLOC(atomic, 0));
}

CASE(freed_blocks_are_used_again_with_no_collection) {
    GC_INIT();
    GC_disable();
    for (size_t i = 0; i < 6000; i++) {
        size_t size = (size_t[]){24, 200, 5000, 100000}[i / 2 % 4];
        unsigned char *block = i % 2 ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
        require_filled(block, 0, i % 2 * 24, 0);
        GC_FREE(memset(block, 1, size));
    }
    REQUIRE_THAT(GC_get_heap_size() < 16 * MIB, "%zu", GC_get_heap_size());
}

CASE(freed_blocks_are_not_allocated_twice_across_collections) {
    void **tokens = GC_MALLOC(OBJECT_COUNT * sizeof *tokens);
    for (uintptr_t iteration = 0; iteration < 20; iteration++) {
        for (size_t i = 0; i < OBJECT_COUNT; i++)
            tokens[i] = token_create(iteration + i);
        make_garbage(MIB / 8);
        for (size_t i = 0; i < OBJECT_COUNT; i++) {
            token_check(tokens[i], iteration + i);
            GC_FREE(tokens[i]);
            tokens[i] = nullptr;
        }
        if (iteration % 2)
            GC_gcollect();
    }
    GC_reachable_here(tokens);
}

CASE(a_freed_block_does_not_satisfy_a_negative_size) {
    volatile size_t size = -4096;
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_disable();
    GC_FREE(GC_MALLOC(MIB));
    GC_FREE(GC_MALLOC_ATOMIC(MIB));
    GC_enable();
    REQUIRE(!GC_MALLOC_ATOMIC(size));
    GC_FREE(GC_MALLOC(MIB));
    REQUIRE(!GC_MALLOC(size));
}

CASE(an_uncollectable_block_is_a_root_until_it_is_freed) {
    static GC_hidden_pointer hidden[OBJECT_COUNT];
    struct link_set *link_set = link_set_create();
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        void **block = GC_REALLOC(GC_MALLOC_UNCOLLECTABLE(16), 100);
        block[5] = link_set_register(link_set, i, token_create(i));
        hidden[i] = GC_HIDE_POINTER(block);
    }
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) == 0);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        GC_FREE(GC_REVEAL_POINTER(hidden[i]));
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT);
}

CASE(added_roots_count_until_they_are_removed) {
    struct link_set *link_set = link_set_create();
    struct link_set *range = link_set_create();
    GC_add_roots(range, &range->links[1]);
    GC_add_roots(range, range + 1);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        range->links[i] = link_set_register(link_set, i, token_create(i));
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) == 0);
    GC_remove_roots(range, range + 1);
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT);
}

static void *volatile global_tokens[OBJECT_COUNT];

static void require_globals_excluded(void) {
    struct link_set *in_globals = link_set_create();
    struct link_set *in_range = link_set_create();
    struct link_set *range = link_set_create();
    GC_add_roots(range, range + 1);
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        global_tokens[i] = link_set_register(in_globals, i, token_create(i));
        range->links[i] = link_set_register(in_range, i, token_create(i));
    }
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(in_globals) >= MIN_FREED_COUNT &&
            link_set_count_cleared(in_range) == 0);
    memset((void *)global_tokens, 0, sizeof global_tokens);
}

CASE(no_dls_excludes_globals_but_not_added_roots) {
    GC_set_no_dls(1);
    require_globals_excluded();
}

CASE(each_collection_reads_no_dls) {
    GC_INIT();
    GC_set_no_dls(1);
    require_globals_excluded();
    GC_set_no_dls(0);
    global_tokens[0] = token_create(1);
    collect_and_overwrite();
    token_check(global_tokens[0], 1);
}

static struct link_set *pushed;
static GC_push_other_roots_proc previous_pusher;
static int start_count, push_count;

static void count_start(void) {
    REQUIRE(start_count++ == push_count && GC_get_total_bytes() > 0);
}

static void push_roots(void) {
    REQUIRE(++push_count == start_count);
    GC_push_all_eager(pushed, &pushed->links[OBJECT_COUNT / 2]);
    for (size_t i = OBJECT_COUNT / 2; i < OBJECT_COUNT; i++)
        if (pushed->links[i])
            GC_set_mark_bit(pushed->links[i]);
    previous_pusher();
}

CASE(pushed_roots_count_and_the_two_callbacks_pair_up) {
    struct link_set *link_set = link_set_create();
    pushed = link_set_create();
    make_garbage(MIB / 4);
    previous_pusher = GC_get_push_other_roots();
    GC_set_push_other_roots(push_roots);
    GC_set_start_callback(count_start);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        pushed->links[i] = link_set_register(link_set, i, token_create(i));
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) == 0 && start_count > 0 && start_count == push_count);
    memset(pushed, 0, sizeof *pushed);
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT);
}

CASE(lists_of_blocks_survive_while_they_are_used_up) {
    void **tokens = GC_MALLOC(OBJECT_COUNT * sizeof *tokens);
    void *list = nullptr;
    for (size_t i = 0; i < 20 * OBJECT_COUNT; i++) {
        if (!list)
            GC_generic_malloc_many(32, GC_I_NORMAL, &list);
        void **block = list;
        list = GC_NEXT(block);
        REQUIRE(GC_size(block) >= 32);
        require_filled((unsigned char *)block, sizeof *block, 32, 0);
        block[0] = nullptr;
        block[2] = token_create(i);
        if (i >= OBJECT_COUNT)
            token_check(((void **)tokens[i % OBJECT_COUNT])[2], i - OBJECT_COUNT);
        tokens[i % OBJECT_COUNT] = block;
        if (i % 3001 == 0)
            collect_and_overwrite();
    }
    REQUIRE(GC_size(GC_malloc_many(40)) >= 40);
}

static void *record_failed_size(size_t size) {
    static size_t failed_size;
    failed_size = size;
    return &failed_size;
}

CASE(the_client_is_notified_of_exhaustion_and_can_continue) {
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(32 * MIB);
    REQUIRE(!GC_MALLOC(64 * MIB) && !GC_MALLOC_ATOMIC(PTRDIFF_MAX) && !GC_expand_hp(64 * MIB));
    GC_set_oom_fn(record_failed_size);
    REQUIRE(GC_get_oom_fn() == record_failed_size && *(size_t *)GC_MALLOC(64 * MIB) == 64 * MIB);
    GC_set_max_heap_size(0);
    REQUIRE(GC_size(GC_MALLOC_ATOMIC(64 * MIB)) >= 64 * MIB);
}

CASE(disabling_nests_and_the_statistics_follow_allocation) {
    GC_INIT();
    GC_disable();
    GC_disable();
    GC_enable();
    GC_word cycles = GC_get_gc_no();
    size_t total = GC_get_total_bytes();
    make_garbage(8 * MIB);
    GC_gcollect();
    REQUIRE(GC_is_disabled() && GC_get_gc_no() == cycles);
    REQUIRE(GC_get_total_bytes() >= total + 7 * MIB && GC_get_bytes_since_gc() >= 7 * MIB);
    REQUIRE(GC_get_heap_size() - GC_get_free_bytes() >= 7 * MIB);
    GC_enable();
    GC_gcollect_and_unmap();
    while (GC_collect_a_little()) {
    }
    struct GC_prof_stats_s stats;
    GC_get_prof_stats(&stats, sizeof stats);
    REQUIRE(!GC_is_disabled() && stats.gc_no > cycles && stats.bytes_allocd_since_gc < MIB);
    REQUIRE(stats.heapsize_full - stats.free_bytes_full < 4 * MIB);
}

CASE(parent_and_child_of_a_fork_both_collect) {
    GC_set_handle_fork(1);
    struct link_set *link_set = link_set_create();
    void *token = token_create(1);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        link_set_register(link_set, i, token_create(i));
    pid_t child = fork();
    collect_and_overwrite();
    token_check(token, 1);
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT);
    int status = 0;
    REQUIRE(!child || (waitpid(child, &status, 0) == child && status == 0));
}
