/* What the runtime keeps alive, and what it does not. */
#include "runtime/tasks.h"

static dusk_chan *chan;
static dusk_waitgroup gate;
static atomic_int step;
static watch watched;

/* The bodies of these run in a frame of their own, which is then scrubbed. */
#define SCRUBBED(name)                        \
    static NOT_INLINED void name##_now(void); \
    static void name(void) {                  \
        call_and_scrub(name##_now);           \
    }                                         \
    static void name##_now(void)

static struct node *create_watched_node(void) {
    struct node *node = DUSK_NEW(node_type);
    watched = watch_object(node);
    return node;
}

static void hold_on_stack(void *unused) {
    void *volatile root = unused;
    watched = watch_new_in(&root);
    step++;
    dusk_waitgroup_wait(&gate);
    REQUIRE(root == watch_reveal(watched));
}

static void require_kept_while_parked(bool is_private) {
    dusk_waitgroup_add(&gate, 1);
    task_start_with(hold_on_stack, nullptr, (struct dusk_go_options){.private_stack = is_private});
    wait_for_dump_lines("waiting for a waitgroup]: run_task", 1);
    REQUIRE_KEPT(watched);
    REQUIRE_KEPT(watched);
    dusk_waitgroup_done(&gate);
    task_wait_all();
    for (; watch_is_alive(watched); dusk_yield())
        dusk_collect();
}

CASE(a_parked_stack_is_a_root_until_its_goroutine_ends) {
    require_kept_while_parked(false);
}

CASE(a_parked_private_stack_is_a_root_until_its_goroutine_ends) {
    require_kept_while_parked(true);
}

static void hold_list(void *) {
    struct node *list = list_create(2);
    step++;
    dusk_waitgroup_wait(&gate);
    list_check(list, 2);
}

/* Enough that the markers take part in the pause. Under verify=1 a freed node is overwritten. */
CASE(parked_stacks_are_roots_in_a_parallel_scan, .options = "verify=1") {
    dusk_waitgroup_add(&gate, 1);
    for (int i = 0; i < 24000; i++)
        task_start_with(hold_list, nullptr, (struct dusk_go_options){.private_stack = i % 8 == 0});
    wait_for_count(&step, 24000);
    for (int i = 0; i < 5; i++)
        dusk_collect();
    REQUIRE(read_gc_stats().roots > 21000 * 200);
    dusk_waitgroup_done(&gate);
    task_wait_all();
}

/* They are marking work like any other, so the goal must allow for them. */
CASE(private_stacks_count_as_roots) {
    dusk_collect();
    size_t before = read_gc_stats().roots;
    dusk_waitgroup_add(&gate, 1);
    for (int i = 0; i < 2000; i++)
        task_start_with(hold_list, nullptr, (struct dusk_go_options){.private_stack = true});
    wait_for_count(&step, 2000);
    dusk_collect();
    REQUIRE(read_gc_stats().roots > before + 2000 * 200);
    dusk_waitgroup_done(&gate);
    task_wait_all();
}

static void spin_with_node(void *) {
    struct node *list = list_create(100);
    for (step++; step < 4;)
        list_check(list, 100);
}

CASE(a_preempted_goroutines_stack_is_a_root, .options = "GOMAXPROCS=1,verify=1") {
    task_start_many(spin_with_node, 3);
    wait_for_count(&step, 3);
    for (int i = 0; i < 20; i++) {
        make_garbage(64 * KIB);
        dusk_collect();
    }
    step++;
    task_wait_all();
}

static void increment_step(void *) {
    step++;
}

static struct dusk_go_options options;

SCRUBBED(spawn_with_node) {
    struct node *copied[8] = {create_watched_node()};
    dusk_go_with(increment_step, options.copy_size ? (void *)copied : copied[0], &options);
}

GO_CASE(the_argument_of_a_new_goroutine_is_a_root, .options = "GOMAXPROCS=1,sysmon=0") {
    for (size_t i = 0; i < 6; i++) {
        options = (struct dusk_go_options){.copy_size = i / 2 * 32, .private_stack = i % 2};
        spawn_with_node();
        REQUIRE_KEPT(watched);
        REQUIRE(step == (int)i);
        wait_for_count(&step, (int)i + 1);
    }
}

SCRUBBED(send_node) {
    struct node *node = create_watched_node();
    dusk_chan_send(chan, &node);
}

CASE(a_buffer_keeps_an_element_until_it_is_received, .options = "verify=1") {
    for (int is_explicit = 0; is_explicit < 2; is_explicit++) {
        chan = (is_explicit ? dusk_chan_create : dusk_chan_new)(sizeof(void *), 2);
        send_node();
        REQUIRE_KEPT(watched);
        dusk_chan_recv(chan, nullptr);
        scrub();
        REQUIRE_FREED(watched);
    }
}

SCRUBBED(drop_channel) {
    chan = dusk_chan_new(sizeof(void *), 2);
    send_node();
    chan = nullptr;
}

CASE(an_unreachable_channel_is_freed_with_its_elements) {
    drop_channel();
    REQUIRE_FREED(watched);
}

static void send_lists(void *size) {
    for (int i = 0; i < 200; i++) {
        struct node *lists[64] = {list_create(10)};
        dusk_chan_send_sized(chan, lists, (size_t)NUMBER(size));
    }
    dusk_chan_close(chan);
}

GO_CASE(a_receive_into_a_collected_object_uses_the_barrier, .options = "verify=1,stress=1") {
    for (size_t count = 1; count <= 64; count *= 8) {
        struct node *const *holder = DUSK_NEW_REFS(struct node, count);
        size_t size = count * sizeof(void *);
        chan = dusk_chan_new(size, count % 3 - 1);
        task_start(send_lists, ARGUMENT(size));
        while (dusk_chan_recv_sized(chan, (void *)holder, size))
            list_check(holder[0], 10);
        dusk_collect();
        REQUIRE(!holder[0]);
        task_wait_all();
    }
}

static const dusk_local local;
static dusk_timer *timer;

SCRUBBED(set_local) {
    dusk_local_set(&local, create_watched_node());
}

SCRUBBED(set_timer) {
    timer = dusk_timer_create_call(DUSK_NEVER, increment_step, create_watched_node());
}

CASE(locals_and_the_arguments_of_timers_are_roots) {
    set_local();
    REQUIRE_KEPT(watched);
    dusk_local_set(&local, nullptr);
    REQUIRE_FREED(watched);
    set_timer();
    REQUIRE_KEPT(watched);
    dusk_timer_destroy(timer);
    scrub();
    REQUIRE_FREED(watched);
}

static dusk_context *parent;

SCRUBBED(cancel_child) {
    dusk_context *child = dusk_context_new_until(parent, dusk_after(600 * DUSK_SECOND));
    watched = watch_object(child);
    dusk_context_cancel(child);
}

CASE(a_parent_does_not_retain_a_cancelled_context) {
    parent = dusk_context_new(nullptr);
    cancel_child();
    REQUIRE_FREED(watched);
}

static dusk_pool *pool;

SCRUBBED(put_node) {
    dusk_pool_put(pool, create_watched_node());
}

SCRUBBED(get_and_put_back) {
    void *object = dusk_pool_get(pool);
    REQUIRE(object == watch_reveal(watched));
    dusk_pool_put(pool, object);
}

static void check_pool_ageing(void) {
    pool = dusk_pool_create(nullptr);
    put_node();
    REQUIRE_KEPT(watched);
    get_and_put_back();
    REQUIRE_KEPT(watched);
    REQUIRE_FREED(watched);
    REQUIRE(!dusk_pool_get(pool));
    put_node();
    dusk_pool_destroy(pool);
    scrub();
    REQUIRE_FREED(watched);
}

CASE(a_pool_keeps_a_threads_object_for_one_cycle) {
    check_pool_ageing();
}

GO_CASE(a_pool_keeps_a_goroutines_object_for_one_cycle, .options = "sysmon=0") {
    check_pool_ageing();
}

static void *construct_node(void *count) {
    ++*(atomic_int *)count;
    return DUSK_NEW(node_type);
}

static void get_and_put_many(void *index) {
    struct node *nodes[200];
    for (size_t round = 0; round < 200; round++) {
        for (size_t i = 0; i < round; i++) {
            nodes[i] = dusk_pool_get(pool);
            REQUIRE(!nodes[i]->value);
            nodes[i]->value = (uintptr_t)index + 1;
        }
        dusk_yield();
        for (size_t i = 0; i < round; i++) {
            REQUIRE(nodes[i]->value == (uintptr_t)index + 1);
            nodes[i]->value = 0;
            dusk_pool_put(pool, nodes[i]);
        }
    }
}

CASE(a_pool_reuses_objects_and_gives_each_to_one_user) {
    pool = dusk_pool_create(&(struct dusk_pool_options){construct_node, &step, 0});
    task_start_many(get_and_put_many, 9);
    get_and_put_many(ARGUMENT(9));
    task_wait_all();
    REQUIRE_THAT(step >= 199 && step < 4000, "%d", step);
}

CASE(a_pool_drops_what_is_oversized) {
    pool = dusk_pool_create(&(struct dusk_pool_options){.max_size = 100});
    void *small = dusk_new_bytes(100);
    dusk_pool_put_sized(pool, small, 100);
    dusk_pool_put_sized(pool, dusk_new_bytes(101), 101);
    dusk_pool_put(pool, nullptr);
    REQUIRE(dusk_pool_get(pool) == small && !dusk_pool_get(pool));
}

static void record_progress(void *) {
    struct dusk_gc_stats stats = read_gc_stats();
    step = (int)stats.forced_cycles + 1;
}

/* No time slice ends inside dusk_collect, so only a hand-off lets the other run that early. */
GO_CASE(a_goroutine_that_collects_blocks_no_other, .options = "GOMAXPROCS=1,GOGC=off") {
    struct node *list = list_create(3000000);
    for (int cycles = 1; step != cycles - 1 || cycles == 1; cycles++) {
        REQUIRE(cycles < 20);
        task_start(record_progress, nullptr);
        dusk_collect();
        task_wait_all();
    }
    dusk_keep_alive(list);
}
