/* qsort, tsearch, hsearch, streams, the environment and exit handlers. */
#include <search.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <wchar.h>

#include "roots/libc_calls.h"

static constexpr size_t ELEMENT_COUNT = 3000;

/* A permutation of 1 to ELEMENT_COUNT. */
static uintptr_t get_shuffled_value(size_t index) {
    return index * 1237 % ELEMENT_COUNT + 1;
}

static struct node *create_node(uintptr_t value) {
    return DUSK_NEW_WITH(node_type, .value = value);
}

static size_t comparison_count;

/* Collects at intervals that divide no run length, so that cycles meet every step of a merge. */
static int compare_nodes(const void *first, const void *second) {
    if (++comparison_count % 997 == 0)
        dusk_collect();
    uintptr_t first_value = (*(struct node *const *)first)->value;
    uintptr_t second_value = (*(struct node *const *)second)->value;
    REQUIRE(first_value <= ELEMENT_COUNT && second_value <= ELEMENT_COUNT);
    return (first_value > second_value) - (first_value < second_value);
}

static atomic_bool should_stop;

static void *collect_continuously(void *) {
    while (!should_stop)
        dusk_collect();
    return nullptr;
}

/* Each element is `word_count` pointers to one node. verify=1 overwrites a node that is freed. */
static void check_sort(struct node *const *array, size_t word_count) {
    for (size_t i = 0; i < ELEMENT_COUNT; i++) {
        struct node *node = create_node(get_shuffled_value(i));
        for (size_t word = 0; word < word_count; word++)
            dusk_move(&array[i * word_count + word], (void *)&node, sizeof(void *));
    }
    qsort((void *)array, ELEMENT_COUNT, word_count * sizeof(void *), compare_nodes);
    for (size_t i = 0; i < ELEMENT_COUNT * word_count; i++)
        REQUIRE_THAT(array[i]->value == i / word_count + 1, "word %zu of %zu", i, word_count);
}

CASE(qsort_keeps_the_elements_of_every_kind_of_array, .options = "verify=1") {
    pthread_t collector = start_thread(collect_continuously, nullptr);
    for (size_t word_count = 1; word_count < 64; word_count = 5 * word_count + 2) {
        size_t size = ELEMENT_COUNT * word_count * sizeof(void *);
        check_sort(DUSK_NEW_REFS(struct node, ELEMENT_COUNT * word_count), word_count);
        check_sort(dusk_gc_malloc(size), word_count);
        void *block = dusk_root_malloc(size);
        check_sort(block, word_count);
        dusk_root_free(block);
    }
    should_stop = true;
    join_thread(collector);
}

struct record {
    void *pointer;
    size_t key, index;
};

static int compare_records(const void *first, const void *second, void *array) {
    const struct record *first_record = first, *second_record = second;
#ifdef __GLIBC__ /* musl compares a copy on its stack */
    REQUIRE((size_t)(first_record - (struct record *)array) < ELEMENT_COUNT);
#endif
    (void)array;
    return (first_record->key > second_record->key) - (first_record->key < second_record->key);
}

/* The array without pointers is sorted by libc alone. */
CASE(qsort_r_orders_equal_elements_as_libc_does) {
    static struct record with_pointers[ELEMENT_COUNT], without_pointers[ELEMENT_COUNT];
    for (size_t count = 2; count <= ELEMENT_COUNT; count = 3 * count + 1) {
        for (size_t i = 0; i < count; i++) {
            without_pointers[i] = (struct record){nullptr, get_shuffled_value(i) % 7, i};
            with_pointers[i] = (struct record){create_node(i), without_pointers[i].key, i};
        }
        qsort_r(with_pointers, count, sizeof(struct record), compare_records, with_pointers);
        qsort_r(without_pointers, count, sizeof(struct record), compare_records, without_pointers);
        for (size_t i = 0; i < count; i++)
            REQUIRE(with_pointers[i].index == without_pointers[i].index &&
                    ((struct node *)with_pointers[i].pointer)->value == with_pointers[i].index);
    }
}

static jmp_buf before_sort;

static int jump_out_late(const void *first, const void *second) {
    if (comparison_count == 5 * ELEMENT_COUNT)
        longjmp(before_sort, 1);
    return compare_nodes(first, second);
}

static struct node *shuffled_array[ELEMENT_COUNT];

static void fill_shuffled_array(void) {
    for (size_t i = 0; i < ELEMENT_COUNT; i++)
        shuffled_array[i] = create_node(get_shuffled_value(i));
}

CASE(a_comparator_that_jumps_out_loses_no_element_and_leaves_no_root) {
    call_and_scrub(fill_shuffled_array);
    watched = watch_new_in((void **)&shuffled_array[0]);
    if (!setjmp(before_sort))
        qsort((void *)shuffled_array, ELEMENT_COUNT, sizeof(void *), jump_out_late);
    REQUIRE(comparison_count == 5 * ELEMENT_COUNT);
    REQUIRE_KEPT(watched);
    explicit_bzero((void *)shuffled_array, sizeof shuffled_array);
    scrub();
    REQUIRE_FREED(watched);
}

static int compare_without_collecting(const void *first, const void *second) {
    comparison_count = 0;
    return compare_nodes(first, second);
}

CASE(qsort_needs_no_memory) {
    fill_shuffled_array();
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){}) == 0);
    static void *volatile last_block;
    do
        last_block = malloc(sizeof shuffled_array);
    while (last_block);
    qsort((void *)shuffled_array, ELEMENT_COUNT, sizeof(void *), compare_without_collecting);
    for (size_t i = 0; i < ELEMENT_COUNT; i++)
        REQUIRE(shuffled_array[i]->value == i + 1);
}

static int compare_strings(const void *first, const void *second) {
    return strcmp(first, second);
}

static void *trees[2];
static watch tree_keys[100];

static void fill_trees(void) {
    for (size_t i = 0; i < 100; i++) {
        char *key = create_watched_block(16);
        snprintf(key, 16, "%zu", i);
        tree_keys[i] = watched;
        for (size_t repeat = 0; repeat < 4; repeat++)
            REQUIRE(*(char **)tsearch(key, &trees[repeat % 2], compare_strings) == key);
    }
    REQUIRE(*(char **)tsearch(create_watched_string("7"), &trees[0], compare_strings) ==
            watch_reveal(tree_keys[7]));
}

static void delete_odd_keys(void) {
    for (size_t i = 1; i < 100; i += 2) {
        char key[16];
        snprintf(key, sizeof key, "%zu", i);
        REQUIRE(tdelete(key, &trees[0], compare_strings) &&
                !tdelete(key, &trees[0], compare_strings));
    }
}

static size_t destroyed_count;

static void count_destroyed_key(void *key) {
    dusk_collect();
    destroyed_count += strtoul(key, nullptr, 10) < 100 && *(char *)key >= '0';
}

static void destroy_second_tree(void) {
    tdestroy(trees[1], count_destroyed_key);
}

CASE(a_tree_keeps_each_key_while_some_node_holds_it, .options = "verify=1") {
    call_and_scrub(fill_trees);
    REQUIRE_FREED(watched);
    call_and_scrub(delete_odd_keys);
    dusk_collect();
    for (size_t i = 0; i < 100; i++)
        REQUIRE(watch_is_alive(tree_keys[i]));
    call_and_scrub(destroy_second_tree);
    dusk_collect();
    REQUIRE(destroyed_count == 100);
    for (size_t i = 0; i < 100; i++)
        REQUIRE_THAT(watch_is_alive(tree_keys[i]) == (i % 2 == 0), "key %zu", i);
}

static void enter_watched_key(void) {
    REQUIRE(hsearch((ENTRY){create_watched_string("key"), nullptr}, ENTER));
}

CASE(a_hash_table_keeps_its_keys_and_data_until_it_is_destroyed) {
    REQUIRE(hcreate(10));
    call_and_scrub(enter_watched_key);
    watch data = watch_new_in(&hsearch((ENTRY){"key", nullptr}, FIND)->data);
    REQUIRE(!hsearch((ENTRY){"absent", nullptr}, FIND));
    REQUIRE_KEPT(watched);
    REQUIRE_KEPT(data);
    hdestroy();
    scrub();
    REQUIRE_FREED(watched);
    REQUIRE_FREED(data);
}

static FILE *stream;

static void open_with_buffer(void) {
    stream = fopen("/dev/null", "we");
    REQUIRE(stream && setvbuf(stream, create_watched_block(BUFSIZ), _IOFBF, BUFSIZ) == 0);
}

static void open_memory(void) {
    stream = fmemopen(create_watched_block(64), 64, "w");
}

static size_t text_size;

static void open_with_text_variable(void) {
    stream = open_memstream(create_watched_block(16), &text_size);
}

static void open_with_size_variable(void) {
    static wchar_t *text;
    stream = open_wmemstream(&text, create_watched_block(16));
}

static void open_with_cookie(void) {
    stream = fopencookie(create_watched_block(64), "w", (cookie_io_functions_t){});
}

static void close_stream(void) {
    REQUIRE(fclose(stream) == 0);
}

CASE(a_stream_keeps_its_memory_until_it_is_closed) {
    void (*const openers[])(void) = {open_with_buffer, open_memory, open_with_text_variable,
                                     open_with_size_variable};
    for (size_t i = 0; i < sizeof openers / sizeof *openers; i++) {
        call_and_scrub(openers[i]);
        REQUIRE(stream);
        REQUIRE_KEPT(watched);
        call_and_scrub(close_stream);
        REQUIRE_FREED(watched);
    }
}

CASE(a_stream_keeps_its_cookie_until_it_is_closed) {
    call_and_scrub(open_with_cookie);
    REQUIRE_KEPT(watched);
    call_and_scrub(close_stream);
    REQUIRE_FREED(watched);
}

static void replace_buffer(void) {
    setbuffer(stream, create_watched_block(BUFSIZ), BUFSIZ);
}

CASE(a_stream_releases_a_buffer_that_is_replaced) {
    call_and_scrub(open_with_buffer);
    watch first_buffer = watched;
    call_and_scrub(replace_buffer);
    REQUIRE_FREED(first_buffer);
    REQUIRE_KEPT(watched);
}

static void put_variable(void) {
    REQUIRE(putenv(create_watched_string("DUSK_TEST_VARIABLE=value")) == 0);
}

static void check_and_unset_variable(void) {
    const char *value = getenv("DUSK_TEST_VARIABLE");
    REQUIRE(value && strcmp(value, "value") == 0);
    REQUIRE(unsetenv("DUSK_TEST_VARIABLE") == 0);
}

CASE(the_environment_keeps_a_string_until_it_is_replaced_or_unset) {
    call_and_scrub(put_variable);
    watch first_string = watched;
    call_and_scrub(put_variable);
    REQUIRE_FREED(first_string);
    REQUIRE_KEPT(watched);
    call_and_scrub(check_and_unset_variable);
    REQUIRE_FREED(watched);
}

int register_destructor(void (*function)(void *), void *argument,
                        void *module) __asm__("__cxa_atexit");

static int pending_handler_count;

static void check_list_at_exit(void *list) {
    dusk_collect();
    list_check(list, 10);
    if (--pending_handler_count == 0)
        _exit(0);
}

#ifdef __GLIBC__
static void check_status_and_list(int status, void *list) {
    REQUIRE(status == 3);
    check_list_at_exit(list);
}
#endif

/* libc's first 32 handlers are in a global. */
CASE(exit_handlers_keep_their_arguments, .options = "verify=1") {
    for (int i = 0; i < 50; i++) {
        pending_handler_count +=
            register_destructor(check_list_at_exit, list_create(10), nullptr) == 0;
#ifdef __GLIBC__
        pending_handler_count += on_exit(check_status_and_list, list_create(10)) == 0;
#endif
    }
    exit(3);
}

#ifdef __GLIBC__
int register_thread_destructor(void (*function)(void *), void *argument,
                               void *module) __asm__("__cxa_thread_atexit_impl");

static void count_destroyed_block(void *block) {
    destroyed_count += block == watch_reveal(watched);
}

static void register_watched_block(void) {
    REQUIRE(register_thread_destructor(count_destroyed_block, create_watched_block(16), &stream) ==
            0);
}

static void *hold_in_thread_destructor(void *) {
    call_and_scrub(register_watched_block);
    REQUIRE_KEPT(watched);
    return nullptr;
}

CASE(a_thread_destructor_keeps_its_argument_until_it_has_run) {
    join_thread(start_thread(hold_in_thread_destructor, nullptr));
    REQUIRE(destroyed_count == 1);
    collect_until_freed();
}
#endif
