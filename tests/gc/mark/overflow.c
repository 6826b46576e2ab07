/* Cycles during which mmap fails, so that nearly every grey object and root overflows. */
#include <errno.h>

#include "hidden_list.h"

constexpr size_t NODE_COUNT = 20000;
constexpr size_t SPARE_PACKET_COUNT = 2;

/* Each node has two children, and is followed in memory by garbage. */
static uintptr_t hidden_nodes[NODE_COUNT], hidden_garbage[NODE_COUNT];

static struct node *create_node(size_t index) {
    struct node *node = DUSK_NEW(node_type);
    DUSK_SET(node, next, list_create(2));
    DUSK_SET(node, other, dusk_new_bytes(48));
    hidden_nodes[index] = ~(uintptr_t)node;
    hidden_garbage[index] = ~(uintptr_t)DUSK_NEW(node_type);
    return node;
}

static void check_nodes(void) {
    size_t freed_count = 0;
    for (size_t i = 0; i < NODE_COUNT; i++) {
        const struct node *node = (const struct node *)~hidden_nodes[i];
        REQUIRE_THAT(!driver_is_free(hidden_nodes[i]) && !driver_is_free(~(uintptr_t)node->other) &&
                         !driver_is_free(~(uintptr_t)node->next->next),
                     "node %zu", i);
        freed_count += driver_is_free(hidden_garbage[i]);
    }
    /* A stale word on the stack may retain a few. */
    REQUIRE_THAT(freed_count > NODE_COUNT - 10, "%zu", freed_count);
    dusk_check_heap();
}

static void collect_without_packets(void) {
    driver_exhaust_packets(SPARE_PACKET_COUNT);
    driver_start();
    driver_finish();
    check_nodes();
}

static void *volatile roots[NODE_COUNT];
static void *volatile array_ends[NODE_COUNT];

static void fill_roots(void) {
    for (size_t i = 0; i < NODE_COUNT; i++) {
        roots[i] = create_node(i);
        array_ends[i] = (char *)dusk_new_bytes(32) + 32;
        dusk_keep_alive(dusk_new_bytes(32));
    }
}

CASE(roots_overflow, .options = DRIVEN) {
    call_and_scrub(fill_roots);
    collect_without_packets();
    for (size_t i = 0; i < NODE_COUNT; i++)
        REQUIRE(!driver_is_free(~((uintptr_t)array_ends[i] - 1)));
    size_t live_bytes = read_gc_stats().live;
    dusk_collect();
    REQUIRE_THAT(read_gc_stats().live + KIB > live_bytes && read_gc_stats().live < live_bytes + KIB,
                 "%zu, and %zu after an overflow", (size_t)read_gc_stats().live, live_bytes);
}

struct table {
    uintptr_t slots[NODE_COUNT];
};

static void trace_table(const void *table, dusk_tracer *tracer) {
    dusk_trace_range(tracer, table, sizeof(struct table));
}
DUSK_TRACED_TYPE(table_type, struct table, trace_table);

static void create_table(void) {
    roots[0] = DUSK_NEW(table_type);
}

static void fill_table(void) {
    for (size_t i = 0; i < NODE_COUNT; i++)
        dusk_store(&((struct table *)roots[0])->slots[i], (uintptr_t)create_node(i));
}

CASE(the_mark_stack_overflows, .options = DRIVEN ",verify=1") {
    call_and_scrub(create_table);
    call_and_scrub(fill_table);
    collect_without_packets();
}

CASE(a_card_scan_overflows, .options = DRIVEN) {
    call_and_scrub(create_table);
    driver_enable_minor_cycles();
    call_and_scrub(fill_table);
    collect_without_packets();
    REQUIRE(read_gc_stats().minor_cycles == 1);
}

/* Each key but the first is reachable only as the value of the previous ephemeron. */
static void chain_ephemerons(void) {
    create_table();
    struct node *key = roots[1] = create_node(0);
    for (size_t i = 1; i < NODE_COUNT; i++) {
        struct node *value = create_node(i);
        dusk_store(&((struct table *)roots[0])->slots[i * 7919 % NODE_COUNT],
                   (uintptr_t)dusk_ephemeron_new(key, (uintptr_t)value));
        key = value;
    }
}

CASE(ephemerons_overflow, .options = DRIVEN) {
    call_and_scrub(chain_ephemerons);
    collect_without_packets();
}

/* Each holder has a page of its own, and there is a dead object between two holders. */
static void create_conservative_holders(void) {
    for (size_t i = 0; i < NODE_COUNT / 10; i++) {
        roots[i] = dusk_gc_malloc(4000);
        dusk_keep_alive(dusk_gc_malloc(4000));
    }
}

static void fill_conservative_holders(void) {
    for (size_t i = 0; i < NODE_COUNT; i++)
        ((void **)roots[i / 10])[i % 10 * 40] = create_node(i);
}

CASE(a_dirty_page_pass_overflows, .options = TRACKED) {
    call_and_scrub(create_conservative_holders);
    driver_enable_minor_cycles();
    call_and_scrub(fill_conservative_holders);
    collect_without_packets();
    REQUIRE(read_gc_stats().minor_cycles == 1);
}

static void clear_table(void) {
    dusk_clear(roots[0], sizeof(struct table));
}

CASE(a_satb_buffer_flush_overflows, .options = DRIVEN) {
    call_and_scrub(create_table);
    call_and_scrub(fill_table);
    driver_exhaust_packets(SPARE_PACKET_COUNT);
    driver_start();
    call_and_scrub(clear_table);
    driver_finish();
    check_nodes();
}

constexpr size_t MANY_ROOTS = 1 << 20;

/* The roots need twice the packets that are reserved. Workers and the pacer are on. */
CASE(allocation_continues_with_many_roots_when_mmap_fails) {
    struct node **table = dusk_root_malloc(MANY_ROOTS * sizeof(void *));
    for (size_t i = 0; i < MANY_ROOTS; i++)
        table[i] = nullptr;
    dusk_keep_alive(DUSK_NEW(node_type));
    dusk_collect();
    driver_refuse_mappings();
    for (size_t i = 0; i < 6 * MANY_ROOTS; i++) {
        struct node *node = DUSK_TRY_NEW(node_type);
        REQUIRE_THAT(node, "node %zu", i);
        REQUIRE(i < MANY_ROOTS || table[i % MANY_ROOTS]->value == i - MANY_ROOTS);
        node->value = i;
        table[i % MANY_ROOTS] = node;
    }
    REQUIRE(!dusk_try_new_bytes(100 * MIB) && errno == ENOMEM);
}

CASE(the_collector_cannot_start_when_mmap_fails) {
    driver_refuse_mappings();
    REQUIRE(!DUSK_TRY_NEW(node_type) && errno == ENOMEM);
    REQUIRE(!dusk_try_gc_malloc(100) && !DUSK_TRY_NEW_REFS(void, 100));
    driver_allow_mappings();
    list_check(list_create(NODE_COUNT), NODE_COUNT);
    dusk_check_heap();
}

/* Their mutator records need more than the metadata that is already mapped. */
constexpr int THREAD_COUNT = 32;
static pthread_barrier_t stage_barrier;
static atomic_int failure_count;

static void *allocate_without_and_with_memory(void *unused) {
    pthread_barrier_wait(&stage_barrier);
    pthread_barrier_wait(&stage_barrier);
    errno = 0;
    failure_count += !dusk_try_new_bytes(64) && errno == ENOMEM;
    pthread_barrier_wait(&stage_barrier);
    pthread_barrier_wait(&stage_barrier);
    REQUIRE(dusk_try_new_bytes(64));
    return unused;
}

CASE(a_thread_cannot_attach_when_mmap_fails) {
    dusk_keep_alive(dusk_new_bytes(64));
    pthread_barrier_init(&stage_barrier, nullptr, THREAD_COUNT + 1);
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(allocate_without_and_with_memory, nullptr);
    pthread_barrier_wait(&stage_barrier);
    driver_refuse_mappings();
    pthread_barrier_wait(&stage_barrier);
    pthread_barrier_wait(&stage_barrier);
    driver_allow_mappings();
    pthread_barrier_wait(&stage_barrier);
    for (int i = 0; i < THREAD_COUNT; i++)
        join_thread(threads[i]);
    REQUIRE(failure_count > 0);
}
