/* Goroutines pass lists of collected nodes through channels, select, a pool, spawns and each
 * other's stacks. A list has one owner at a time, so one missed root frees it, and each owner
 * checks every node. It runs for SECONDS, or DUSK_SOAK_SECONDS, or ten minutes.
 *
 *     runtime-stress [SECONDS]
 */
#include <stdio.h>

#include "runtime/tasks.h"
#include "support/duration.h"
#include "support/rng.h"

enum {
    MUTATOR_COUNT = 24,
    CHANNEL_COUNT = 4,
    LISTS_PER_MUTATOR = 4,
    SHARED_SLOT_COUNT = 8,
    MAX_LIST_LENGTH = 24
};

struct message {
    uintptr_t label;
    struct node *list;
};

/* On the stack of a parked goroutine, and written by others without the barrier. */
struct shared_slot {
    dusk_mutex mutex;
    struct node *list;
};

static dusk_chan *chans[CHANNEL_COUNT];
static dusk_pool *pool;
static struct shared_slot *shared_slots[SHARED_SLOT_COUNT];
static dusk_waitgroup slots_ready, slots_in_use;
static int64_t deadline_ns;
static atomic_long move_count;

/* Each node's value follows from its own address and the next node's. */
static uintptr_t compute_checksum(const struct node *node) {
    return ((uintptr_t)node ^ (uintptr_t)node->next << 7) * 0x9e3779b97f4a7c15 | (uintptr_t)1 << 63;
}

static struct node *prepend_node(struct node *list) {
    struct node *node = DUSK_NEW(node_type);
    DUSK_SET(node, next, list);
    node->value = compute_checksum(node);
    return node;
}

static void *create_list(void *unused) {
    return prepend_node(unused);
}

static size_t check_list(const struct node *list) {
    size_t length = 0;
    REQUIRE(list);
    for (; list; list = list->next, length++)
        REQUIRE_THAT(list->value == compute_checksum(list), "node %p is freed or reused",
                     (const void *)list);
    return length;
}

static void host_shared_slot(void *index) {
    struct shared_slot shared_slot = {.list = create_list(nullptr)};
    shared_slots[NUMBER(index)] = &shared_slot;
    dusk_waitgroup_done(&slots_ready);
    dusk_waitgroup_wait(&slots_in_use);
    check_list(shared_slot.list);
    shared_slots[NUMBER(index)] = nullptr;
}

static struct node *swap_shared_slot(struct shared_slot *shared_slot, struct node *list) {
    dusk_mutex_lock(&shared_slot->mutex);
    struct node *taken = shared_slot->list;
    shared_slot->list = list;
    dusk_mutex_unlock(&shared_slot->mutex);
    return taken;
}

/* A receive stores to the stack, or in a collected object. */
static struct node *exchange_by_select(struct rng *rng, struct node *list) {
    struct message out = {0, list};
    struct message in = {0};
    struct node *const *holder = DUSK_NEW_REFS(struct node, 2);
    dusk_case cases[] = {
        DUSK_SEND(chans[rng_next_below(rng, CHANNEL_COUNT)], &out),
        DUSK_RECV(chans[rng_next_below(rng, CHANNEL_COUNT)], &in),
        DUSK_RECV(chans[rng_next_below(rng, CHANNEL_COUNT)], (struct message *)holder)};
    int chosen = dusk_select_until(cases, 3, dusk_after((int64_t)rng_next_below(rng, 500000)));
    struct node *results[] = {list, nullptr, in.list, holder[1]};
    return chosen == 0 ? create_list(nullptr) : results[chosen + 1];
}

struct request {
    struct node *list;
    dusk_chan *reply;
    char padding[32];
};

static void echo_request(void *argument) {
    struct request *request = argument;
    check_list(request->list);
    dusk_chan_send(request->reply, &request->list);
}

static struct node *pass_through_goroutine(struct rng *rng, struct node **slot) {
    dusk_chan *reply = dusk_chan_new(sizeof *slot, rng_next_below(rng, 2));
    struct request request = {*slot, reply, ""};
    dusk_go_with(echo_request, &request,
                 &(struct dusk_go_options){.copy_size = rng_next_below(rng, 2) ? sizeof request
                                                                               : 2 * sizeof(void *),
                                           .private_stack = rng_next_below(rng, 2)});
    explicit_bzero(&request, sizeof request);
    *slot = nullptr;
    dusk_chan_recv(reply, &request.list);
    return request.list;
}

static NOT_INLINED void move_list(struct rng *rng, struct node **slot) {
    size_t choice = rng_next_below(rng, 1000);
    if (choice < 350) {
        *slot = exchange_by_select(rng, *slot);
    } else if (choice < 500) {
        *slot = swap_shared_slot(shared_slots[rng_next_below(rng, SHARED_SLOT_COUNT)], *slot);
    } else if (choice < 650) {
        struct node *taken = dusk_pool_get(pool);
        dusk_pool_put(pool, *slot);
        *slot = taken;
    } else if (choice < 800) {
        *slot = pass_through_goroutine(rng, slot);
    } else if (choice < 995) {
        *slot = prepend_node(check_list(*slot) < MAX_LIST_LENGTH ? *slot : nullptr);
    } else if (choice < 997) {
        dusk_sleep((int64_t)rng_next_below(rng, 5 * DUSK_MILLISECOND));
    } else if (choice < 999) {
        dusk_blocking_begin();
        usleep(50);
        dusk_blocking_end();
    } else if (rng_next_below(rng, 20)) {
        dusk_pin();
        dusk_yield();
        dusk_unpin();
    } else if (rng_next_below(rng, 2)) {
        usleep(3000);
    } else {
        for (int64_t spin_deadline_ns = dusk_after(15 * DUSK_MILLISECOND);
             dusk_now() < spin_deadline_ns;)
            *slot = prepend_node(check_list(*slot) < MAX_LIST_LENGTH ? *slot : nullptr);
    }
}

static void run_mutator(void *index) {
    struct rng rng = rng_create_stream((uint64_t)NUMBER(index));
    struct node *lists[LISTS_PER_MUTATOR];
    for (size_t i = 0; i < LISTS_PER_MUTATOR; i++)
        lists[i] = create_list(nullptr);
    for (; dusk_now() < deadline_ns; move_count++) {
        struct node **slot = &lists[rng_next_below(&rng, LISTS_PER_MUTATOR)];
        check_list(*slot);
        move_list(&rng, slot);
        if (rng_next_below(&rng, 8) == 0)
            scrub();
        check_list(*slot);
    }
}

int main(int argc, char **argv) {
    deadline_ns = dusk_after(duration_parse_seconds(argc > 1 ? argv[1] : "soak") * DUSK_SECOND);
    pool = dusk_pool_create(&(struct dusk_pool_options){.construct = create_list});
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        chans[i] = (i % 2 ? dusk_chan_create : dusk_chan_new)(sizeof(struct message), i / 2 * 5);
    dusk_waitgroup_add(&slots_ready, SHARED_SLOT_COUNT);
    dusk_waitgroup_add(&slots_in_use, 1);
    for (size_t i = 0; i < SHARED_SLOT_COUNT; i++)
        task_start_case(host_shared_slot, ARGUMENT(i));
    dusk_waitgroup_wait(&slots_ready);

    for (size_t i = 0; i < MUTATOR_COUNT; i++)
        task_start_with(run_mutator, ARGUMENT(i), (struct dusk_go_options){.private_stack = i % 2});
    run_mutator(ARGUMENT(MUTATOR_COUNT));
    task_wait_all();
    dusk_waitgroup_done(&slots_in_use);
    dusk_waitgroup_wait(&case_tasks);
    dusk_check_heap();
    printf("%ld moves in %lu cycles\n", move_count, read_gc_stats().cycles);
    REQUIRE(move_count > 0);
    return 0;
}
