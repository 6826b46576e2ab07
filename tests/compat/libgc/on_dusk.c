/* Behaviour of dusk's libgc.so.1 that libgc itself need not have. */
#include <dlfcn.h>
#include <dusk.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client.h"

static struct dusk_gc_stats read_stats(void) {
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    return stats;
}

CASE(a_linked_program_loads_dusks_library) {
    Dl_info library;
    REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "GC_malloc"), &library));
    char actual_path[PATH_MAX], expected_path[PATH_MAX];
    REQUIRE(realpath(library.dli_fname, actual_path) && realpath(COMPAT_LIBRARY, expected_path));
    REQUIRE(!strcmp(actual_path, expected_path));
    REQUIRE(dusk_base_of(GC_MALLOC(8)));
}

static void require_no_pause_in_a_sleep(void) {
    uint64_t pauses = read_stats().pauses;
    usleep(30000);
    REQUIRE(pauses > 0 && read_stats().pauses == pauses);
}

/* Some of these sleeps fall in a cycle, and some before one that would be minor. */
CASE(no_pause_comes_between_the_clients_calls, .options = "stress=1,idle_cycle=1ms") {
    for (int i = 0; i < 3; i++) {
        make_garbage(MIB);
        require_no_pause_in_a_sleep();
        GC_gcollect();
        require_no_pause_in_a_sleep();
    }
}

CASE(stress_collects_often_with_no_worker, .options = "stress=1,markers=0") {
    make_garbage(MIB);
    REQUIRE_THAT(GC_get_gc_no() >= 8, "%zu cycles", (size_t)GC_get_gc_no());
}

CASE(every_cycle_stops_the_world_once_there_is_a_described_object) {
    GC_malloc_explicitly_typed(16, GC_make_descriptor(&(GC_word){1}, 1));
    struct dusk_gc_stats before = read_stats();
    void **list = nullptr;
    for (size_t i = 0; i < MIB; i++)
        list = memcpy(GC_MALLOC(24), &list, sizeof list);
    struct dusk_gc_stats after = read_stats();
    REQUIRE(after.cycles > before.cycles && after.minor_cycles == before.minor_cycles);
    REQUIRE(after.stopped_cycles - before.stopped_cycles == after.cycles - before.cycles);
}

static void *allocate_and_set(void *) {
    GC_set_max_heap_size(16 * MIB);
    for (size_t i = 0; i < 10 * OBJECT_COUNT; i++)
        token_create(i);
    return token_create(1);
}

CASE(small_blocks_and_settings_work_under_the_lock, .options = "stress=1,verify=1") {
    GC_set_warn_proc(GC_ignore_warn_proc);
    void *token = GC_call_with_alloc_lock(allocate_and_set, nullptr);
    collect_and_overwrite();
    token_check(token, 1);
    REQUIRE(!GC_MALLOC(32 * MIB));
}

static void *collect_now(void *unused) {
    GC_gcollect();
    return unused;
}

CASE(collecting_under_the_lock, .abort_pattern = "under the allocation lock") {
    GC_call_with_alloc_lock(collect_now, nullptr);
}

static void *disable_collection(void *unused) {
    GC_disable();
    return unused;
}

CASE(disabling_under_the_lock, .abort_pattern = "under the allocation lock") {
    GC_call_with_alloc_lock(disable_collection, nullptr);
}

static void limit_heap(void) {
    GC_set_max_heap_size(16 * MIB);
}

CASE(a_setting_works_from_a_callback) {
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_start_callback(limit_heap);
    GC_gcollect();
    REQUIRE(!GC_MALLOC(32 * MIB));
}

static void collect_on_signal(int) {
    collect_and_overwrite();
}

static void raise_signal(void) {
    raise(SIGUSR1);
}

CASE(a_fiber_is_scanned_while_a_handler_runs_on_the_signal_stack) {
    GC_INIT();
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = malloc(MIB), .ss_size = MIB}, nullptr) == 0);
    struct sigaction action = {.sa_handler = collect_on_signal, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
    hold_tokens_on_fiber(raise_signal);
}

CASE(freeing_twice, .abort_pattern = "is freed twice") {
    void *block = GC_MALLOC(8);
    GC_FREE(block);
    GC_FREE(block);
}

CASE(freeing_the_middle_of_a_block, .abort_pattern = "GC_free.*not the start of an object") {
    GC_FREE((char *)GC_MALLOC(64) + 16);
}

CASE(a_link_that_is_not_aligned,
     .abort_pattern = "disappearing link .* is not the address of an aligned word") {
    char *block = GC_MALLOC(64);
    GC_general_register_disappearing_link((void **)(block + 1), block);
}

CASE(an_unknown_kind, .abort_pattern = "kind \\(9\\) is not predefined") {
    GC_generic_malloc(8, 9);
}

static void do_nothing(void *, void *) {
}

static NOT_INLINED void drop_finalizable_blocks(void) {
    GC_disable();
    for (size_t i = 0; i < 24; i++)
        GC_register_finalizer(GC_MALLOC_ATOMIC(MIB), do_nothing, nullptr, nullptr, nullptr);
    GC_enable();
}

CASE(allocation_at_the_limit_runs_finalizers_and_retries) {
    GC_set_max_heap_size(32 * MIB);
    drop_finalizable_blocks();
    REQUIRE(GC_MALLOC_ATOMIC(16 * MIB));
}

static rlim_t saved_limit;

static void set_address_space_limit(rlim_t limit_bytes) {
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    saved_limit = limit.rlim_cur;
    limit.rlim_cur = limit_bytes;
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

enum { PUSHED_COUNT = 50000 };
static void **pushed_tokens;
static int push_count;

/* The first pause cannot map memory for the words. */
static void push_tokens(void) {
    if (push_count == 0)
        set_address_space_limit(0);
    GC_push_all_eager(pushed_tokens, pushed_tokens + PUSHED_COUNT);
    if (push_count++ == 0)
        set_address_space_limit(saved_limit);
}

CASE(a_pause_that_cannot_store_pushed_roots_frees_nothing, .options = "collector=stw") {
    GC_INIT();
    GC_disable();
    pushed_tokens = calloc(PUSHED_COUNT, sizeof *pushed_tokens);
    REQUIRE(pushed_tokens);
    for (size_t i = 0; i < PUSHED_COUNT; i++)
        pushed_tokens[i] = token_create(i);
    GC_set_push_other_roots(push_tokens);
    GC_enable();
    GC_gcollect();
    REQUIRE(push_count >= 2 && GC_get_gc_no() == 1);
    make_garbage(4 * MIB);
    for (size_t i = 0; i < PUSHED_COUNT; i++)
        token_check(pushed_tokens[i], i);
}

CASE(a_leak_is_reported_with_its_site, .stderr_pattern = "Leaked object at .*site.c:7, 40 bytes") {
    GC_set_find_leak(1);
    for (int i = 0; i < 10; i++)
        REQUIRE(GC_debug_malloc(40, "site.c", 7));
    GC_gcollect();
}

CASE(an_overrun_is_reported_with_its_site,
     .stderr_pattern = "smashed object at .*site.c:7, 3 bytes") {
    volatile size_t size = 3;
    GC_debug_free(memset(GC_debug_malloc(size, "site.c", 7), 0, size + 1));
}

static char *corrected_pointer;

static void correct_stack_pointer(void **stack_pointer, void *) {
    *stack_pointer = corrected_pointer;
}

CASE(the_stack_is_scanned_from_the_corrected_pointer) {
    typedef void setter_function(void (*corrector)(void **stack_pointer, void *thread_id));
    struct link_set *link_set = link_set_create();
    struct link_set *stack = link_set_create();
    corrected_pointer = (char *)stack;
    GC_set_stackbottom(nullptr, &(struct GC_stack_base){stack + 1});
    ((setter_function *)dlsym(RTLD_DEFAULT, "GC_set_sp_corrector"))(correct_stack_pointer);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        stack->links[i] = link_set_register(link_set, i, token_create(i));
    GC_gcollect();
    REQUIRE(link_set_count_cleared(link_set) == 0);
}
