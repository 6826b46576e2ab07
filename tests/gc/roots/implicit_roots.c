/* Each kind of root keeps an object, and the object dies once the root is cleared. */
#include <signal.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

#include "probe.h"

static void *volatile global;
static void *volatile initialized_global = "in the data segment";
static __thread void *volatile thread_local_root;
static watch watched;
static atomic_int stage;

static void check_root(void *volatile *root) {
    watched = watch_new_in(root);
    REQUIRE_KEPT(watched);
    *root = nullptr;
    REQUIRE_FREED(watched);
}

CASE(unbarriered_stores_make_roots) {
    void *volatile local = nullptr;
    check_root(&local);
    check_root(&global);
    check_root(&initialized_global);
    check_root(&thread_local_root);
}

CASE(a_root_block_is_a_root_until_it_is_freed) {
    for (size_t words = 1; words <= MIB; words *= 32) {
        void **block = dusk_root_malloc(words * sizeof *block);
        REQUIRE(!block[0] && !block[words - 1]);
        watched = watch_new_in(&block[words - 1]);
        REQUIRE_KEPT(watched);
        dusk_root_free(block);
        REQUIRE_FREED(watched);
    }
}

CASE(malloc_memory_and_byte_blocks_are_not_scanned) {
    watched = watch_new_in(dusk_malloc(64));
    REQUIRE_FREED(watched);
    global = dusk_new_bytes(64);
    watched = watch_new_in(global);
    REQUIRE_FREED(watched);
}

static void *volatile *volatile shared_root;

/* It never calls dusk. With an argument it should_sleep, and otherwise it spins. */
static void *share_roots(void *should_sleep) {
    void *volatile local = nullptr;
    for (int step = 0; step < 2; step++) {
        shared_root = step ? &local : &thread_local_root;
        stage++;
        while (stage == 2 * step + 1)
            if (should_sleep)
                usleep(100);
    }
    shared_root = nullptr;
    return nullptr;
}

CASE(another_threads_stack_and_thread_locals_are_roots) {
    for (uintptr_t should_sleep = 0; should_sleep < 2; should_sleep++) {
        stage = 0;
        pthread_t thread = start_thread(share_roots, (void *)should_sleep);
        for (int step = 0; step < 2; step++) {
            spin_until_at_least(&stage, 2 * step + 1);
            check_root(shared_root);
            stage++;
        }
        join_thread(thread);
    }
}

static pthread_key_t key;

static void store_in_key(void) {
    void *volatile object = nullptr;
    watched = watch_new_in(&object);
    REQUIRE(pthread_setspecific(key, object) == 0);
}

static void *hold_in_key(void *unused) {
    call_and_scrub(store_in_key);
    stage = 1;
    while (stage == 1)
        usleep(100);
    return unused;
}

/* Keys after the first 32 live in malloc memory. */
CASE(pthread_keys_are_roots) {
    dusk_collect();
    for (int round = 0; round < 3; round++) {
        for (int keys = round ? 40 : 1; keys; keys--)
            REQUIRE(pthread_key_create(&key, nullptr) == 0);
        call_and_scrub(store_in_key);
        REQUIRE_KEPT(watched);
        pthread_setspecific(key, nullptr);
        REQUIRE_FREED(watched);

        stage = 0;
        pthread_t thread = start_thread(hold_in_key, nullptr);
        spin_until_at_least(&stage, 1);
        require_kept_until_joined(watched, thread, &stage);
    }
}

static void destroy_key_after_wait(void *object) {
    stage = 1;
    spin_until_at_least(&stage, 2);
    dusk_keep_alive(object);
    list_check(list_create(5000), 5000);
}

static void *store_in_key_and_exit(void *unused) {
    call_and_scrub(store_in_key);
    return unused;
}

CASE(a_key_destructor_after_dusks_own_has_roots_and_allocates, .options = "stress=1") {
    dusk_collect();
    REQUIRE(pthread_key_create(&key, destroy_key_after_wait) == 0);
    pthread_t thread = start_thread(store_in_key_and_exit, nullptr);
    spin_until_at_least(&stage, 1);
    require_kept_until_joined(watched, thread, &stage);
}

static pthread_t result_thread;

static void *collect_and_return(void *object) {
    dusk_collect();
    stage = (int)gettid();
    return object;
}

static void *collect_and_exit(void *object) {
    pthread_exit(collect_and_return(object));
}

static void *(*thread_body)(void *);

static void start_with_object(void) {
    void *volatile object = nullptr;
    watched = watch_new_in(&object);
    result_thread = start_thread(thread_body, object);
}

static void leave_result_unjoined(void *(*body)(void *)) {
    stage = 0;
    thread_body = body;
    call_and_scrub(start_with_object);
    collect_until(&stage, 1);
    while (tgkill(getpid(), stage, 0) == 0)
        dusk_collect();
    REQUIRE_KEPT(watched);
}

static void join_and_drop_result(void) {
    REQUIRE(~(uintptr_t)join_thread(result_thread) == watch_hidden(watched));
}

CASE(an_argument_and_a_result_in_flight_are_roots, .options = "stress=1") {
    for (int round = 0; round < 40; round++) {
        leave_result_unjoined(round % 2 ? collect_and_return : collect_and_exit);
        if (round % 4 < 2)
            call_and_scrub(join_and_drop_result);
        else
            REQUIRE(pthread_detach(result_thread) == 0);
        REQUIRE_FREED(watched);
    }
}

static int check_list_in_c11_thread(void *list) {
    dusk_collect();
    list_check(list, 100);
    return 7;
}

CASE(a_c11_thread_keeps_its_argument, .options = "stress=1,verify=1") {
    for (int round = 0; round < 50; round++) {
        thrd_t thread;
        int result = 0;
        REQUIRE(thrd_create(&thread, check_list_in_c11_thread, list_create(100)) == thrd_success);
        REQUIRE(thrd_join(thread, &result) == thrd_success && result == 7);
    }
}

#ifdef __x86_64__

/* Spins with the only pointer in one location, to which `load` moves it from rax. */
#define HOLDER(name, load, ...)                                                           \
    static void *hold_in_##name(void *hidden) {                                           \
        __asm__ volatile("mov %1, %%rax\n\tnot %%rax\n\t" load "\n\txor %%eax, %%eax\n\t" \
                         "movl $1, %0\n1:\tpause\n\tcmpl $1, %0\n\tje 1b"                 \
                         : "+m"(stage)                                                    \
                         : "m"(hidden)                                                    \
                         : "rax", "memory", "cc", ##__VA_ARGS__);                         \
        return nullptr;                                                                   \
    }

HOLDER(scratch_register, "mov %%rax, %%r11", "r11")
HOLDER(saved_register, "mov %%rax, %%r15", "r15")
HOLDER(red_zone, "mov %%rax, -128(%%rsp)")
HOLDER(xmm, "movq %%rax, %%xmm9", "xmm9")
HOLDER(ymm_top, "vmovq %%rax, %%xmm9\n\tvperm2f128 $8, %%ymm9, %%ymm9, %%ymm9", "xmm9")
HOLDER(late_zmm, "vmovq %%rax, %%xmm27")

#else

/* The same from x9. Setting the low half of a vector register clears the rest. */
#define HOLDER(name, load, ...)                                                 \
    static void *hold_in_##name(void *hidden) {                                 \
        __asm__ volatile("mvn x9, %1\n\t" load "\n\tmov x9, 1\n\tstlr w9, %0\n" \
                         "1:\tldar w9, %0\n\tcmp w9, 1\n\tb.eq 1b"              \
                         : "+Q"(stage)                                          \
                         : "r"(hidden)                                          \
                         : "x9", "memory", "cc", __VA_ARGS__);                  \
        return nullptr;                                                         \
    }

HOLDER(scratch_register, "mov x17, x9", "x17")
HOLDER(saved_register, "mov x28, x9", "x28")
HOLDER(link_register, "mov x30, x9", "x30")
HOLDER(vector, "mov v31.d[1], x9", "v31")
/* Moves it up by 16 bytes, out of the part that is v9. */
HOLDER(sve_top, ".arch_extension sve\n\tfmov d9, x9\n\tinsr z9.d, xzr\n\tinsr z9.d, xzr", "v9")

#endif

static void check_holder(void *(*holder)(void *)) {
    stage = 0;
    watched = watch_new_in(&global);
    pthread_t thread = start_thread(holder, (void *)watch_hidden(watched));
    spin_until_at_least(&stage, 1);
    global = nullptr;
    require_kept_until_joined(watched, thread, &stage);
}

CASE(registers_and_the_red_zone_are_roots) {
    check_holder(hold_in_scratch_register);
    check_holder(hold_in_saved_register);
#ifdef __x86_64__
    check_holder(hold_in_red_zone);
    check_holder(hold_in_xmm);
    if (__builtin_cpu_supports("avx"))
        check_holder(hold_in_ymm_top);
    if (__builtin_cpu_supports("avx512f"))
        check_holder(hold_in_late_zmm);
#else
    check_holder(hold_in_link_register);
    check_holder(hold_in_vector);
    int sve = prctl(PR_SVE_GET_VL);
    if (sve > 0 && (sve & PR_SVE_VL_LEN_MASK) > 16)
        check_holder(hold_in_sve_top);
#endif
}

enum block_kind { BYTES, REFS, CONSERVATIVE };

static NOT_INLINED void point_into_new_block(enum block_kind kind, size_t size, size_t offset,
                                             void *volatile *root) {
    char *block = kind == BYTES  ? dusk_new_bytes(size)
                  : kind == REFS ? (char *)DUSK_NEW_REFS(void, size / sizeof(void *))
                                 : dusk_gc_malloc(size);
    watched = watch_object(block);
    *root = block + offset;
}

static void check_offset(enum block_kind kind, size_t size, size_t offset, void *volatile *root) {
    point_into_new_block(kind, size, offset, root);
    scrub();
    REQUIRE_THAT((dusk_collect(), watch_is_alive(watched)), "%d %zu %zu", kind, size, offset);
    *root = nullptr;
    REQUIRE_THAT((dusk_collect(), !watch_is_alive(watched)), "%d %zu %zu", kind, size, offset);
}

static const size_t sizes[] = {8, 16, 48, 256, 4096, 32 * KIB, 64 * KIB, 4 * MIB, 64 * MIB};

CASE(a_root_may_point_inside_or_just_past_a_block) {
    for (enum block_kind kind = BYTES; kind <= CONSERVATIVE; kind++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            check_offset(kind, sizes[i], sizes[i] - 1, &global);
            check_offset(kind, sizes[i], sizes[i], &global);
        }
    }
}

CASE(a_conservative_block_may_point_inside_any_block_or_just_past_a_conservative_one) {
    global = dusk_gc_malloc(1000);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        check_offset(BYTES, sizes[i], sizes[i] - 1, (void **)global + 124);
        check_offset(CONSERVATIVE, sizes[i], sizes[i], (void **)global + 124);
    }
}

static NOT_INLINED void collect_at_depth(size_t frames) {
    void *volatile frame[KIB] = {nullptr};
    if (frames)
        collect_at_depth(frames - 1);
    else
        check_root(&frame[0]);
    dusk_keep_alive((void *)frame);
}

CASE(the_main_stack_grows_after_the_collector_has_seen_it) {
    dusk_collect();
    collect_at_depth(400);
}

static void leave_head_on_dead_stack(void) {
    void *volatile stale_copies[64];
    struct node *head = DUSK_NEW(node_type);
    for (size_t i = 0; i < 64; i++)
        stale_copies[i] = head;
    watched = watch_object(stale_copies[0]);
    global = head;
}

/* In a frame of its own, where the compiler may spill `tail`. */
static NOT_INLINED void advance_queue(void) {
    for (size_t i = 0; i < 4000000; i++) {
        struct node *tail = DUSK_NEW(node_type);
        DUSK_SET((struct node *)global, next, tail);
        global = tail;
    }
}

/* The stack is not cleared here: neither dead frames nor dusk's own may keep the first node, and
 * with it all. */
CASE(a_queue_whose_head_is_in_dead_frames_stays_small) {
    void (*volatile start)(void) = leave_head_on_dead_stack;
    start();
    advance_queue();
    dusk_collect();
    REQUIRE_THAT(read_gc_stats().live < MIB, "%zu bytes live", read_gc_stats().live);
}

struct with_integer {
    uintptr_t integer;
    DUSK_PTR(void) pointer;
};
DUSK_TYPE(with_integer_type, struct with_integer, pointer);

static void store_address_as_integer(void) {
    struct with_integer *holder = DUSK_NEW(with_integer_type);
    holder->integer = (uintptr_t)dusk_new_bytes(MIB) + 5000;
    watched = watch_object((void *)holder->integer);
    global = holder;
}

CASE(an_integer_in_a_typed_object_keeps_nothing) {
    call_and_scrub(store_address_as_integer);
    REQUIRE_FREED(watched);
}

/* Each integer can keep the block that it falls in, or the one that it is just past, and no more.
 */
CASE(integers_that_look_like_addresses_keep_a_bounded_number_of_large_blocks) {
    enum { INTEGER_COUNT = 8, STALE_WORD_COUNT = 8, BLOCK_COUNT = 500 };
    static volatile uintptr_t integers[INTEGER_COUNT];
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        uintptr_t block = (uintptr_t)(i % 2 ? dusk_new_bytes(MIB) : dusk_gc_malloc(MIB));
        if (i < INTEGER_COUNT)
            integers[i] = block + i * 150 * KIB;
    }
    dusk_collect();
    size_t live = read_gc_stats().live;
    REQUIRE_THAT(integers[0] && live < (2 * INTEGER_COUNT + STALE_WORD_COUNT) * MIB,
                 "%zu bytes live", live);
}
