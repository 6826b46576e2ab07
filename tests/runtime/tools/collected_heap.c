/* A correct program on dusk's memory, which tools_test.c runs under each tool while cycles run back
 * to back. With an argument it makes the mistake that is named, which the tool must find. */
#include <dusk.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/require.h"
#include "support/thread.h"

enum { PAIR_COUNT = 2, CYCLE_COUNT = 6, LIST_LENGTH = 200, OBJECT_COUNT = 100, THREAD_COUNT = 3 };

struct node {
    DUSK_PTR(struct node) next;
    long value;
    char *text; /* from dusk_malloc */
};
DUSK_TYPE(node_type, struct node, next);

/* Its padding is never written, and the collector scans it in a channel and in conservative
 * objects. */
struct message {
    char tag;
    struct node *list;
};

static dusk_chan *messages;
static dusk_waitgroup group;
static struct node *shared_node;
static int arrival_count;

static uint64_t get_cycle_count(void) {
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    return stats.cycles;
}

static struct node *create_list(void) {
    struct node *list = nullptr;
    for (long i = 1; i <= LIST_LENGTH; i++)
        list = DUSK_NEW_WITH(node_type, .next = list, .value = i);
    return list;
}

/* Writes, so that the next owner of these slots would seem to race with it. */
static void check_and_modify_list(struct node *list) {
    for (long i = LIST_LENGTH; i; i--, list = list->next)
        REQUIRE(list && list->value-- == i);
}

static void *produce_lists(void *first) {
    check_and_modify_list(first);
    for (uint64_t end = get_cycle_count() + CYCLE_COUNT; get_cycle_count() < end;) {
        struct message *message = malloc(sizeof *message);
        REQUIRE(message);
        struct node *list = message->list = create_list();
        list->text = dusk_calloc(1, 10);
        if (get_cycle_count() + CYCLE_COUNT / 2 >= end)
            memcpy(dusk_gc_malloc(sizeof *message), message, sizeof *message);
        dusk_chan_send(messages, message);
        free(message);
        dusk_keep_alive(list);
    }
    return create_list();
}

static void consume_lists(void *) {
    for (struct message message; dusk_chan_recv(messages, &message);) {
        char *text = dusk_realloc(message.list->text, 100);
        REQUIRE(text && !text[9] && dusk_usable_size(text) >= 100);
        dusk_free(text);
        check_and_modify_list(message.list);
    }
    dusk_waitgroup_done(&group);
}

/* It never calls dusk, and nothing but the barrier's store orders it with the writer. */
static void *wait_for_published_list(void *unused) {
    struct node *list = nullptr;
    while (!(list = __atomic_load_n(&shared_node->next, __ATOMIC_ACQUIRE)))
        usleep(100);
    check_and_modify_list(list);
    return unused;
}

static void *read_byte(void *descriptor) {
    char byte = 0;
    REQUIRE(read(*(int *)descriptor, &byte, 1) == 1);
    return nullptr;
}

static void finalize_list(void *object, void *) {
    check_and_modify_list(object);
    __atomic_fetch_add(&arrival_count, 1, __ATOMIC_RELAXED);
}

static void share_correctly(void) {
    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    messages = dusk_chan_new(sizeof(struct message), 8);
    shared_node = DUSK_NEW(node_type);
    shared_node->text = malloc(10); /* no leak, since a collected object points at it */
    pthread_t blocked = start_thread(read_byte, pipe_ends),
              reader = start_thread(wait_for_published_list, nullptr), producers[PAIR_COUNT];
    DUSK_SET(shared_node, next, create_list());
    dusk_waitgroup_add(&group, PAIR_COUNT);
    for (int i = 0; i < OBJECT_COUNT; i++)
        dusk_set_finalizer(create_list(), finalize_list, nullptr);
    for (int i = 0; i < PAIR_COUNT; i++) {
        producers[i] = start_thread(produce_lists, create_list());
        dusk_go(consume_lists, nullptr);
    }
    for (int i = 0; i < PAIR_COUNT; i++)
        check_and_modify_list(join_thread(producers[i]));
    dusk_chan_close(messages);
    REQUIRE(write(pipe_ends[1], "x", 1) == 1);
    join_thread(blocked);
    join_thread(reader);
    dusk_waitgroup_wait(&group);
    while (!__atomic_load_n(&arrival_count, __ATOMIC_RELAXED))
        dusk_collect();
}

/* To ThreadSanitizer this orders nothing. */
static void wait_for_turn(intptr_t turn) {
    while (__atomic_load_n(&arrival_count, __ATOMIC_RELAXED) != turn)
        usleep(100);
}

static void *allocate_in_turn(void *turn) {
    wait_for_turn((intptr_t)turn);
    for (int i = 0; i < OBJECT_COUNT; i++)
        dusk_keep_alive(dusk_gc_malloc(8));
    dusk_detach_thread();
    __atomic_fetch_add(&arrival_count, 1, __ATOMIC_RELAXED);
    return nullptr;
}

/* They share only dusk's state: that of a thread yet to attach, and what each leaves to the next.
 */
static void run_threads_in_sequence(void) {
    pthread_t threads[THREAD_COUNT];
    for (intptr_t i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(allocate_in_turn, (void *)i);
    for (size_t i = 0; i < THREAD_COUNT; i++)
        join_thread(threads[i]);
    arrival_count = 0;
}

static void *race_on_node(void *turn) {
    wait_for_turn(turn != nullptr);
    shared_node->value++;
    __atomic_store_n(&arrival_count, 1, __ATOMIC_RELAXED);
    return nullptr;
}

/* The collector does not scan memory from malloc. */
static void use_after_collection(void) {
    struct node **lists = calloc(OBJECT_COUNT, sizeof(void *));
    REQUIRE(lists);
    for (int i = 0; i < OBJECT_COUNT; i++)
        lists[i] = create_list();
    dusk_collect();
    for (int i = 0; i < OBJECT_COUNT; i++)
        lists[i]->value++;
    free(lists);
}

static void *collect_for_ever(void *unused) {
    for (;;)
        dusk_collect();
    return unused;
}

/* No mistake: the process ends while a thread is, most likely, marking. */
static void end_in_mid_cycle(void) {
    for (int i = 0; i < OBJECT_COUNT * LIST_LENGTH * 10; i++)
        shared_node = DUSK_NEW_WITH(node_type, .next = shared_node);
    REQUIRE(pthread_detach(start_thread(collect_for_ever, nullptr)) == 0);
    for (uint64_t end = get_cycle_count() + 2; get_cycle_count() < end;)
        usleep(100);
    usleep(5000);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        run_threads_in_sequence();
        REQUIRE(dusk_set_option("stress", "1"));
        share_correctly();
    } else if (strcmp(argv[1], "race") == 0) {
        shared_node = DUSK_NEW(node_type);
        dusk_collect();
        pthread_t first = start_thread(race_on_node, nullptr),
                  second = start_thread(race_on_node, shared_node);
        join_thread(first);
        join_thread(second);
    } else if (strcmp(argv[1], "ending") == 0) {
        end_in_mid_cycle();
    } else if (strcmp(argv[1], "collected") == 0) {
        use_after_collection();
    } else {
        volatile char *block = dusk_malloc(10);
        dusk_free((void *)block);
        return *block;
    }
    return 0;
}
