/* Excessive sizes, exhausted memory and bad pointers. */
#include <errno.h>
#include <setjmp.h>
#include <sys/resource.h>

#include "probe.h"

static volatile size_t excessive_sizes[] = {SIZE_MAX,         SIZE_MAX - 7,    SIZE_MAX / 2 + 1,
                                            SIZE_MAX / 8 + 2, (size_t)1 << 47, (size_t)1 << 46};

#define REQUIRE_NO_MEMORY(call) REQUIRE((errno = 0, !(call) && errno == ENOMEM))

CASE(try_forms_reject_excessive_sizes, .options = "heap_limit=1GiB") {
    for (size_t i = 0; i < sizeof excessive_sizes / sizeof *excessive_sizes; i++) {
        REQUIRE_NO_MEMORY(dusk_try_new_bytes(excessive_sizes[i]));
        REQUIRE_NO_MEMORY(dusk_try_gc_malloc(excessive_sizes[i]));
        REQUIRE_NO_MEMORY(DUSK_TRY_NEW_REFS(void, excessive_sizes[i]));
        REQUIRE_NO_MEMORY(dusk_root_malloc(excessive_sizes[i]));
    }
    list_check(list_create(1000), 1000);
    dusk_check_heap();
}

CASE(an_excessive_size_is_fatal, .abort_pattern = "out of memory: .* bytes or more exceeds") {
    dusk_new_bytes(excessive_sizes[0]);
}

CASE(an_overflowing_count_is_fatal, .abort_pattern = "out of memory: .* bytes or more exceeds") {
    dusk_keep_alive(DUSK_NEW_REFS(void, excessive_sizes[3]));
}

static struct node *retained_list;
static size_t retained_count;

static bool retain_block(size_t size) {
    struct node *node = DUSK_TRY_NEW(node_type);
    void *block = node ? dusk_try_new_bytes(size) : nullptr;
    if (!block)
        return false;
    DUSK_SET(node, other, block);
    DUSK_SET(node, next, retained_list);
    node->value = ++retained_count;
    retained_list = node;
    return true;
}

static size_t block_size;

static void retain_until_failure(void) {
    while (retain_block(block_size)) {
    }
    REQUIRE(errno == ENOMEM);
    REQUIRE_THAT(retained_count * block_size > 24 * MIB, "%zu of %zu bytes", retained_count,
                 block_size);
    list_check(retained_list, retained_count);
    retained_list = nullptr;
    retained_count = 0;
}

static void exhaust_and_recover(void) {
    for (block_size = 200; block_size < 4 * MIB; block_size *= 100)
        call_and_scrub(retain_until_failure);
    make_garbage(256 * MIB);
    dusk_check_heap();
}

CASE(heap_limit_is_reached_and_the_program_recovers, .options = "heap_limit=48MiB") {
    exhaust_and_recover();
}

static void limit_address_space(void) {
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB}) == 0);
}

CASE(the_os_refuses_and_the_program_recovers) {
    limit_address_space();
    exhaust_and_recover();
}

#define ALLOCATION_FAILED \
    "out of memory: cannot allocate a collected object of 24 bytes after a full cycle"

CASE(passing_heap_limit_is_fatal, .options = "heap_limit=16MiB",
     .abort_pattern = ALLOCATION_FAILED) {
    dusk_keep_alive(list_create(16 * MIB));
}

CASE(a_refusal_by_the_os_is_fatal, .abort_pattern = ALLOCATION_FAILED) {
    limit_address_space();
    dusk_keep_alive(list_create(256 * MIB));
}

static int hook_call_count;
static jmp_buf jump_buffer;

static bool drop_retained_list(size_t size) {
    REQUIRE(size == 10 * MIB && read_gc_stats().forced_cycles);
    retained_list = nullptr;
    return ++hook_call_count;
}

static bool jump_out(size_t) {
    longjmp(jump_buffer, 1);
}

static bool decline_retry(size_t size) {
    return !size;
}

static void retain_most_of_limit(void) {
    REQUIRE(retain_block(10 * MIB));
}

CASE(the_hook_frees_memory_or_calls_longjmp, .options = "heap_limit=16MiB") {
    call_and_scrub(retain_most_of_limit);
    dusk_set_out_of_memory_hook(jump_out);
    REQUIRE_NO_MEMORY(dusk_try_new_bytes(10 * MIB));
    if (!setjmp(jump_buffer))
        REQUIRE(!dusk_new_bytes(10 * MIB));
    dusk_set_out_of_memory_hook(drop_retained_list);
    REQUIRE(dusk_new_bytes(10 * MIB) && hook_call_count == 1);
}

CASE(the_hook_declines_a_retry, .options = "heap_limit=16MiB", .abort_pattern = ALLOCATION_FAILED) {
    dusk_set_out_of_memory_hook(decline_retry);
    dusk_keep_alive(list_create(16 * MIB));
}

#define BAD_CALL(name, call, message)      \
    CASE(name, .abort_pattern = message) { \
        call;                              \
    }

static void do_nothing(void *, void *) {
}

static void *create_freed_object(void) {
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
    return watch_reveal(garbage);
}

static void *create_freed_root_block(size_t size) {
    void *block = dusk_root_malloc(size);
    dusk_root_free(block);
    return block;
}

#define COLLECTED "\\(0x[0-9a-f]+\\): that is a collected object"
#define NOT_COLLECTED "\\(.+\\): that is not a collected object"
#define NOT_WEAK "dusk_weak_get: weak .* is not a result of dusk_weak_new"
#define NOT_ROOT "dusk_root_free\\(0x[0-9a-f]+\\): dusk_root_malloc did not return that"

BAD_CALL(free_of_a_typed_object, dusk_free(DUSK_NEW(node_type)), COLLECTED)
BAD_CALL(free_of_a_large_conservative_block, dusk_free(dusk_gc_malloc(100 * MIB)), COLLECTED)
BAD_CALL(realloc_of_a_byte_block, dusk_realloc(dusk_new_bytes(64), 100), COLLECTED)
BAD_CALL(free_of_a_root_block, dusk_free(dusk_root_malloc(64)), "takes dusk_root_free")
BAD_CALL(weak_to_a_global, dusk_weak_new(&retained_list), "dusk_weak_new" NOT_COLLECTED)
BAD_CALL(weak_to_a_malloc_block, dusk_weak_new(dusk_malloc(8)), "dusk_weak_new" NOT_COLLECTED)
BAD_CALL(weak_to_a_freed_object, dusk_weak_new(create_freed_object()),
         "dusk_weak_new" NOT_COLLECTED)
BAD_CALL(weak_read_of_null, dusk_weak_get(nullptr), NOT_WEAK)
BAD_CALL(weak_read_of_an_object, dusk_weak_get(dusk_new_bytes(16)), NOT_WEAK)
BAD_CALL(finalizer_on_null, dusk_set_finalizer(nullptr, do_nothing, nullptr),
         "finalizer" NOT_COLLECTED)
BAD_CALL(finalizer_on_a_wild_pointer, dusk_set_finalizer((void *)-8, do_nothing, nullptr),
         NOT_COLLECTED)
BAD_CALL(root_free_of_a_global, dusk_root_free(&retained_list), NOT_ROOT)
BAD_CALL(root_free_of_a_malloc_block, dusk_root_free(dusk_malloc(64)), NOT_ROOT)
BAD_CALL(root_free_of_an_object, dusk_root_free(dusk_new_bytes(64)), NOT_ROOT)
BAD_CALL(root_free_inside_a_block, dusk_root_free((char *)dusk_root_malloc(256) + 64), NOT_ROOT)
BAD_CALL(root_free_twice, dusk_root_free(create_freed_root_block(64)), NOT_ROOT)
BAD_CALL(root_free_of_a_huge_block_twice, dusk_root_free(create_freed_root_block(100 * MIB)),
         NOT_ROOT)
BAD_CALL(move_from_null, dusk_move(&retained_list, nullptr, 8), "the source is NULL")

static struct dusk_type overrun = {.name = "overrun",
                                   .size = 16,
                                   .alignment = 8,
                                   .fields = (const struct dusk_field[]){{8, 2}, {0, 0}}};
BAD_CALL(a_malformed_type, dusk_new_slow(&overrun, true), "type overrun: the pointer at offset 8")
