/* Tagged words, initialisers and atomic stores. */
#include "shapes.h"

static void *volatile global;
static watch retained;

static NOT_INLINED uintptr_t create_boxed_node(void) {
    struct node *node = DUSK_NEW(node_type);
    retained = watch_object(node);
    return (uintptr_t)node | BOXED;
}

static void *return_boxed(void *) {
    return (void *)create_boxed_node();
}

static void fail_if_called(void *unused) {
    REQUIRE(!unused);
}

static void start_boxed_timer(void) {
    dusk_timer_create_call(3600 * DUSK_SECOND, fail_if_called, (void *)create_boxed_node());
}

static void send_boxed(void) {
    uintptr_t word = create_boxed_node();
    dusk_chan_send(global, &word);
}

CASE(a_boxed_pointer_is_a_root_wherever_a_pointer_is) {
    volatile uintptr_t on_the_stack = create_boxed_node();
    scrub();
    REQUIRE_KEPT(retained);
    dusk_keep_alive((void *)on_the_stack);
    on_the_stack = 0;
    REQUIRE_FREED(retained);

#ifdef __x86_64__
    register uintptr_t in_a_register __asm__("r12") = create_boxed_node();
#else
    register uintptr_t in_a_register __asm__("x19") = create_boxed_node();
#endif
    __asm__ volatile("" : "+r"(in_a_register));
    scrub();
    REQUIRE_KEPT(retained);
    __asm__ volatile("" : "+r"(in_a_register));

    global = join_thread(start_thread(return_boxed, nullptr));
    REQUIRE_KEPT(retained);

    call_and_scrub(start_boxed_timer);
    REQUIRE_KEPT(retained);

    global = dusk_chan_new(sizeof(uintptr_t), 4);
    call_and_scrub(send_boxed);
    REQUIRE_KEPT(retained);
}

CASE(boxed_words_move_during_marking, .options = "stress=1,verify=1") {
    constexpr size_t WORD_COUNT = 500;
    DUSK_WORD *words = DUSK_NEW_WORDS(WORD_COUNT);
    for (size_t i = 0; i < WORD_COUNT; i++)
        DUSK_SET_AT(words, i, (uintptr_t)list_create(20) | BOXED);
    while (read_gc_stats().cycles < 100) {
        uintptr_t first = words[0];
        dusk_move(words, words + 1, (WORD_COUNT - 1) * sizeof *words);
        DUSK_SET_AT(words, WORD_COUNT - 1, first);
    }
    for (size_t i = 0; i < WORD_COUNT; i++)
        list_check((struct node *)(words[i] & ~BOXED), 20);
}

/* An old list is rebuilt repeatedly, so most initialisers are the only pointer to the rest. */
static void rebuild_with_initialisers(void) {
    struct node *list = list_create(2000);
    while (read_gc_stats().cycles < 300) {
        struct node *reversed = nullptr;
        for (; list; list = list->next)
            reversed = DUSK_NEW_WITH(node_type, .next = reversed, .value = 2001 - list->value);
        list_check(list = reversed, 2000);
    }
}

CASE(initialised_objects_keep_their_referents, .options = "stress=1") {
    rebuild_with_initialisers();
}

CASE(initialised_objects_pass_verification, .options = "stress=1,verify=1") {
    rebuild_with_initialisers();
}

constexpr size_t PUSH_COUNT = 20000;
constexpr size_t THREAD_COUNT = 3;

static void *push_and_drain(void *argument) {
    struct node *stack = argument;
    size_t popped_count = 0;
    for (size_t i = 1; i <= PUSH_COUNT; i++) {
        struct node *node = create_numbered_node(1);
        struct node *top = nullptr;
        do
            DUSK_SET(node, next, top);
        while (!DUSK_COMPARE_AND_SWAP(stack, next, &top, node));
        for (node = i % 500 ? nullptr : DUSK_EXCHANGE(stack, next, nullptr); node;
             node = node->next)
            popped_count += node->value;
    }
    return (void *)popped_count;
}

CASE(a_lock_free_stack_loses_nothing, .options = "stress=1,verify=1") {
    struct node *stack = DUSK_NEW(node_type);
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(push_and_drain, stack);
    size_t popped_count = 0;
    for (size_t i = 0; i < THREAD_COUNT; i++)
        popped_count += (size_t)join_thread(threads[i]);
    REQUIRE(popped_count == PUSH_COUNT * THREAD_COUNT);
}
