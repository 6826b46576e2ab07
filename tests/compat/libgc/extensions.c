/* Debug blocks, events, exclusions, alignment, disclaim procedures, toggle references and
 * suspension. */
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

#include "client.h"

#include <gc/gc_disclaim.h>
#include <gc/javaxfc.h>

static size_t call_count;

static void count_call(void *, void *) {
    call_count++;
}

CASE(aligned_blocks_are_aligned_and_zeroed) {
    for (size_t alignment = 8; alignment <= 4096; alignment *= 2) {
        void *block = nullptr;
        REQUIRE(GC_posix_memalign(&block, alignment, 100) == 0);
        REQUIRE((uintptr_t)block % alignment == 0 && !((char *)block)[99]);
    }
}

CASE(a_debug_block_follows_its_header_and_keeps_its_bytes) {
    GC_INIT();
    char *text = GC_debug_realloc(GC_debug_strdup("text", GC_EXTRAS), 500, GC_EXTRAS);
    REQUIRE(!strcmp(text, "text") && text == (char *)GC_base(text) + GC_get_debug_header_size());
    GC_debug_register_finalizer(text, count_call, nullptr, nullptr, nullptr);
    GC_finalize_all();
    REQUIRE(call_count == 1);
}

static void *volatile excluded_tokens[OBJECT_COUNT];

CASE(excluded_globals_are_not_roots) {
    struct link_set *link_set = link_set_create();
    GC_exclude_static_roots((void *)excluded_tokens, (void *)(excluded_tokens + OBJECT_COUNT));
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        excluded_tokens[i] = link_set_register(link_set, i, token_create(i));
    GC_gcollect();
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT);
}

static unsigned event_mask;

static void record_event(GC_EventType event) {
    event_mask |= 1U << event;
}

CASE(a_collection_reports_every_event) {
    GC_INIT();
    GC_set_on_collection_event(record_event);
    GC_gcollect();
    REQUIRE(event_mask == (1U << GC_EVENT_THREAD_SUSPENDED) - 1);
}

static GC_ToggleRefStatus toggle_status = GC_TOGGLE_REF_STRONG;

static GC_ToggleRefStatus get_toggle_status(void *) {
    return toggle_status;
}

CASE(a_toggle_reference_retains_only_while_it_is_strong) {
    struct link_set *link_set = link_set_create();
    GC_set_toggleref_func(get_toggle_status);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        REQUIRE(GC_toggleref_add(link_set_register(link_set, i, token_create(i)), 1) == GC_SUCCESS);
    GC_gcollect();
    REQUIRE(link_set_count_cleared(link_set) == 0);
    toggle_status = GC_TOGGLE_REF_WEAK;
    GC_gcollect();
    REQUIRE(link_set_count_cleared(link_set) >= MIN_FREED_COUNT);
}

CASE(a_closure_runs_once_for_each_dead_object) {
    static const struct GC_finalizer_closure closure = {count_call, nullptr};
    GC_INIT();
    GC_init_finalized_malloc();
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        REQUIRE(GC_finalized_malloc(24, &closure));
    for (int i = 0; i < 3; i++)
        GC_gcollect();
    REQUIRE_THAT(call_count >= MIN_FREED_COUNT / 2 && call_count <= OBJECT_COUNT, "%zu",
                 call_count);
}

static jmp_buf jump_buffer;

static void jump_once(void *, void *) {
    if (!call_count++)
        longjmp(jump_buffer, 1);
}

static NOT_INLINED void collect_in_deeper_frame(void) {
    for (volatile int i = 0; i < 10; i++)
        GC_gcollect();
}

CASE(finalizers_run_after_one_has_left_by_longjmp) {
    GC_disable();
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        GC_register_finalizer(GC_MALLOC(8), jump_once, nullptr, nullptr, nullptr);
    GC_enable();
    if (!setjmp(jump_buffer))
        GC_gcollect();
    collect_in_deeper_frame();
    REQUIRE(call_count >= MIN_FREED_COUNT);
}

CASE(freed_large_blocks_are_counted_and_reused_without_a_cycle) {
    GC_INIT();
    GC_disable();
    for (size_t i = 1; i <= 256; i++)
        GC_FREE(GC_MALLOC_ATOMIC(i * MIB / 64));
    REQUIRE(GC_get_total_bytes() >= 500UL * MIB && GC_get_heap_size() < 64UL * MIB);
    REQUIRE(GC_get_parallel() == 0);
}

static volatile size_t iteration_count;
static volatile bool should_exit;

static void *count_iterations(void *) {
    while (!__atomic_load_n(&should_exit, __ATOMIC_RELAXED))
        __atomic_fetch_add(&iteration_count, 1, __ATOMIC_RELAXED);
    return nullptr;
}

static void require_no_progress(void) {
    size_t old_count = __atomic_load_n(&iteration_count, __ATOMIC_RELAXED);
    usleep(10000);
    REQUIRE(__atomic_load_n(&iteration_count, __ATOMIC_RELAXED) == old_count);
}

CASE(a_suspended_or_stopped_thread_does_not_run) {
    GC_INIT();
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, count_iterations, nullptr) == 0);
    while (!__atomic_load_n(&iteration_count, __ATOMIC_RELAXED))
        usleep(100);
    GC_suspend_thread(thread);
    GC_gcollect();
    require_no_progress();
    GC_resume_thread(thread);
    GC_stop_world_external();
    require_no_progress();
    GC_start_world_external();
    __atomic_store_n(&should_exit, true, __ATOMIC_RELAXED);
    REQUIRE(pthread_join(thread, nullptr) == 0);
}

CASE(a_block_is_executable_on_request) {
#ifdef __x86_64__
    static const unsigned char return_42[] = {0xb8, 42, 0, 0, 0, 0xc3};
#else
    static const uint32_t return_42[] = {0x52800540, 0xd65f03c0};
#endif
    GC_set_pages_executable(true);
    GC_INIT();
    for (size_t size = 16; size <= MIB; size *= 16) {
        char *code = GC_MALLOC_ATOMIC(size);
        memcpy(code, return_42, sizeof return_42);
        __builtin___clear_cache(code, code + size);
        REQUIRE(((int (*)(void))code)() == 42);
    }
}

/* Each thread frees more large blocks than it may keep, so their pages pass between threads. */
static void *cycle_large_blocks(void *argument) {
    enum { BLOCK_COUNT = 12, ROUND_COUNT = 40 };
    uintptr_t base_number = (uintptr_t)argument;
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        void **blocks[BLOCK_COUNT];
        for (size_t i = 0; i < BLOCK_COUNT; i++) {
            size_t word_count = 5000 + (round * 7 + i * 13) % 32 * 1000;
            blocks[i] = GC_MALLOC(word_count * sizeof(void *));
            REQUIRE(!blocks[i][0] && !blocks[i][word_count - 1]);
            blocks[i][0] = blocks[i][word_count - 1] = token_create(base_number + i);
        }
        if (round % 10 == 0)
            GC_gcollect();
        for (size_t i = 0; i < BLOCK_COUNT; i++) {
            token_check(blocks[i][0], base_number + i);
            GC_FREE(blocks[i]);
        }
    }
    return nullptr;
}

CASE(threads_free_large_blocks_during_collections) {
    GC_INIT();
    pthread_t threads[3];
    for (uintptr_t i = 0; i < 3; i++)
        REQUIRE(pthread_create(&threads[i], nullptr, cycle_large_blocks, (void *)(i * 100)) == 0);
    for (size_t i = 0; i < 3; i++)
        REQUIRE(pthread_join(threads[i], nullptr) == 0);
}
