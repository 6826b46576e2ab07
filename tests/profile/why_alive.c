/* Each case prints a retention path on stderr. Where a stack is the root, the case has no other. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../gc/probe.h"

#define NEWLINE "[[:cntrl:]]"
#define LINK(offset) "  -> node_type 0x[0-9a-f]+, offset " #offset "" NEWLINE
#define LAST "  -> node_type 0x[0-9a-f]+$"

static void *volatile cache[3];

/* Returns the end of a path of two objects. */
static NOT_INLINED struct node *create_path_from(void *volatile *root) {
    struct node *holder = DUSK_NEW(node_type);
    struct node *end = DUSK_NEW(node_type);
    DUSK_SET(holder, other, end);
    *root = holder;
    return end;
}

static void print_retention_path(const void *object) {
    REQUIRE(dusk_why_alive(object, STDERR_FILENO));
}

CASE(names_the_global_and_each_link, .options = "stress=1,verify=1",
     .stderr_pattern = "^the global cache\\+0x10 .*" NEWLINE LINK(8) LAST) {
    print_retention_path(&create_path_from(&cache[2])->value);
    dusk_collect();
}

CASE(takes_the_shortest_path, .stderr_pattern = "^the global cache\\+0x8 .*" NEWLINE LINK(8) LAST) {
    struct node *end = create_path_from(&cache[1]);
    struct node *longer = create_path_from(&cache[0]);
    DUSK_SET(longer, next, end);
    print_retention_path(end);
}

CASE(truncates_a_long_path, .stderr_pattern = LINK(0) "  \\.\\.\\. 99960 more" NEWLINE LINK(0)) {
    const struct node *last = cache[0] = list_create(100000);
    while (last->next)
        last = last->next;
    print_retention_path(last);
}

CASE(names_a_root_block,
     .stderr_pattern = "^offset 16 of the root block 0x[0-9a-f]+" NEWLINE LINK(8) LAST) {
    print_retention_path(create_path_from((void **)dusk_root_malloc(32) + 2));
}

CASE(names_an_added_root, .stderr_pattern = "^an added root, at 0x[0-9a-f]+" NEWLINE LINK(8) LAST) {
    void **range = dusk_calloc(1, sizeof *range);
    dusk_root_add_range((void *)range, sizeof *range);
    print_retention_path(create_path_from(range));
}

CASE(names_a_thread_local, .stderr_pattern = "^a thread-local .*" NEWLINE LINK(8) LAST) {
    static __thread void *volatile local;
    print_retention_path(create_path_from(&local));
}

CASE(names_a_pointer_that_libc_holds,
     .stderr_pattern = "^a pointer that was passed to libc.*" NEWLINE LINK(8) LAST) {
    void *volatile holder = nullptr;
    struct node *end = create_path_from(&holder);
    REQUIRE(fmemopen(holder, sizeof(struct node), "r"));
    print_retention_path(end);
}

static void ignore_object(void *, void *) {
}

CASE(names_a_finalizer, .stderr_pattern = "^a finalizer, .*" NEWLINE LINK(8) LAST) {
    void *volatile holder = nullptr;
    struct node *end = create_path_from(&holder);
    dusk_set_finalizer(cache[0] = DUSK_NEW(node_type), ignore_object, holder);
    print_retention_path(end);
}

CASE(names_a_pool, .stderr_pattern = "^a pool" NEWLINE LINK(8) LAST) {
    void *volatile holder = nullptr;
    struct node *end = create_path_from(&holder);
    dusk_pool_put(dusk_pool_create(nullptr), holder);
    print_retention_path(end);
}

CASE(names_the_callers_stack,
     .stderr_pattern = "^the stack or registers of thread [0-9]+" NEWLINE LINK(8) LAST) {
    void *volatile holder = nullptr;
    print_retention_path(create_path_from(&holder));
    REQUIRE(holder);
}

static void hold_and_park(void *channel) {
    void *volatile holder = nullptr;
    uintptr_t inverted_address = ~(uintptr_t)create_path_from(&holder);
    dusk_chan_send((dusk_chan *)channel, &inverted_address);
    dusk_sleep(3600 * (int64_t)1000000000);
    REQUIRE(holder);
}

static void signal_done(void *group) {
    dusk_waitgroup_done(group);
}

/* With one processor, the second goroutine runs only once the first has parked. */
CASE(names_a_goroutine, .options = "GOMAXPROCS=1,sysmon=0",
     .stderr_pattern = "^the stack or argument of goroutine [0-9]+" NEWLINE) {
    dusk_chan *channel = dusk_chan_new(sizeof(uintptr_t), 1);
    dusk_waitgroup group = {0};
    uintptr_t inverted_address = 0;
    dusk_go(hold_and_park, channel);
    dusk_chan_recv(channel, &inverted_address);
    dusk_waitgroup_add(&group, 1);
    dusk_go(signal_done, &group);
    dusk_waitgroup_wait(&group);
    print_retention_path((void *)~inverted_address);
}

/* The key is further from the root than the pair is. */
CASE(follows_an_ephemeron_whose_key_lives,
     .stderr_pattern = "ephemeron 0x[0-9a-f]+, offset 8" NEWLINE LAST) {
    struct node *value = DUSK_NEW(node_type);
    cache[0] = dusk_ephemeron_new(create_path_from(&cache[1]), (uintptr_t)value);
    print_retention_path(value);
}

CASE(follows_no_weak_or_unlisted_word,
     .stderr_pattern = "^nothing but the caller reaches 0x[0-9a-f]+$") {
    struct node *object = DUSK_NEW(node_type);
    struct node *holder = cache[0] = DUSK_NEW(node_type);
    holder->value = (uintptr_t)object;
    cache[1] = dusk_weak_new(object);
    cache[2] = dusk_ephemeron_new(object, (uintptr_t)object);
    REQUIRE(!dusk_why_alive(object, STDERR_FILENO));
}

CASE(refuses_what_is_not_collected, .stderr_pattern = "^0x[0-9a-f]+ is not a collected object$") {
    REQUIRE(!dusk_why_alive((const void *)cache, STDERR_FILENO));
}
