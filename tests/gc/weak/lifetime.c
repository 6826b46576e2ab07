/* Weak references and finalizers. */
#include <stdlib.h>
#include <unistd.h>

#include "probe.h"

enum { RING_LENGTH = 1000 };

static void *volatile global;
static watch watched;
static atomic_int finalized_count, stage;

static void add_to_count(void *, void *amount) {
    finalized_count += (int)(uintptr_t)amount;
}

static void collect_and_let_finalizers_run(void) {
    for (int cycles = 0; cycles < 3; cycles++) {
        dusk_collect();
        usleep(5000);
    }
}

CASE(a_weak_reference_returns_the_original_pointer) {
    REQUIRE(!dusk_weak_get(dusk_weak_new(nullptr)));
    char *block = dusk_new_bytes(100);
    dusk_weak *weak = dusk_weak_new(block + 50);
    dusk_collect();
    REQUIRE(dusk_weak_get(weak) == block + 50);
}

static void watch_weak_to_global(void) {
    watched = watch_object(dusk_weak_new(global));
}

CASE(a_weak_reference_is_itself_collected) {
    global = DUSK_NEW(node_type);
    call_and_scrub(watch_weak_to_global);
    REQUIRE_FREED(watched);
}

static void check_neighbour_and_count(void *object, void *argument) {
    const struct node *node = object;
    REQUIRE(!watch_is_alive(watched));
    REQUIRE(node->next->value == node->value - 1 || node->next->value == RING_LENGTH);
    list_check(argument, 3);
    finalized_count++;
}

static void drop_ring(void) {
    struct node *first = list_create(RING_LENGTH);
    struct node *last = nullptr;
    for (struct node *node = first; node; last = node, node = node->next)
        dusk_set_finalizer(node, check_neighbour_and_count, list_create(3));
    DUSK_SET(last, next, first);
    watched = watch_object(first);
}

CASE(one_cycle_finalizes_a_whole_ring_once, .options = "verify=1") {
    call_and_scrub(drop_ring);
    dusk_collect();
    spin_until_at_least(&finalized_count, RING_LENGTH);
    collect_and_let_finalizers_run();
    REQUIRE(finalized_count == RING_LENGTH);
    REQUIRE(read_gc_stats().live < 4 * KIB);
}

static void drop_replaced_and_cancelled(void) {
    for (int cancels = 0; cancels < 2; cancels++) {
        struct node *node = DUSK_NEW(node_type);
        dusk_set_finalizer(node, add_to_count, (void *)100);
        dusk_set_finalizer(node, cancels ? nullptr : add_to_count, (void *)1);
    }
    global = DUSK_NEW(node_type);
    dusk_set_finalizer(global, add_to_count, (void *)10);
}

CASE(a_finalizer_is_replaced_cancelled_or_waits_for_death) {
    call_and_scrub(drop_replaced_and_cancelled);
    collect_until(&finalized_count, 1);
    collect_and_let_finalizers_run();
    REQUIRE(finalized_count == 1);
    global = nullptr;
    collect_until(&finalized_count, 11);
}

static void resurrect_once(void *object, void *argument) {
    REQUIRE(object == argument);
    if (!finalized_count) {
        dusk_set_finalizer(object, resurrect_once, object);
        global = object;
    }
    finalized_count++;
}

static void drop_list_that_resurrects(void) {
    struct node *list = list_create(100);
    dusk_set_finalizer(list, resurrect_once, list);
}

static void check_and_drop_global(void) {
    list_check(global, 100);
    global = nullptr;
}

CASE(a_finalizer_resurrects_its_object_and_is_set_again, .options = "verify=1") {
    call_and_scrub(drop_list_that_resurrects);
    collect_until(&finalized_count, 1);
    collect_and_let_finalizers_run();
    REQUIRE(finalized_count == 1);
    call_and_scrub(check_and_drop_global);
    collect_until(&finalized_count, 2);
}

static void make_tiny_neighbours(void) {
    for (int i = 0; i < 4; i++) {
        char *tiny = dusk_new_bytes(4);
        REQUIRE(!global || tiny == (char *)global + 4);
        dusk_set_finalizer(tiny, add_to_count, (void *)1);
        watched = i ? watched : watch_object(tiny);
        global = tiny;
    }
}

CASE(tiny_neighbours_have_a_finalizer_each_and_die_together) {
    call_and_scrub(make_tiny_neighbours);
    collect_and_let_finalizers_run();
    REQUIRE(finalized_count == 0 && watch_is_alive(watched));
    global = nullptr;
    REQUIRE_FREED(watched);
    spin_until_at_least(&finalized_count, 4);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_allocate_and_collect(void *list, void *) {
    stage = 1;
    pthread_mutex_lock(&lock);
    make_garbage(100 * KIB);
    dusk_collect();
    list_check(list, 100);
    finalized_count++;
    pthread_mutex_unlock(&lock);
}

static void drop_lists_that_lock(void) {
    for (int i = 0; i < 10; i++)
        dusk_set_finalizer(list_create(100), lock_allocate_and_collect, nullptr);
}

CASE(a_finalizer_needs_a_lock_that_the_allocating_thread_holds, .options = "verify=1") {
    pthread_mutex_lock(&lock);
    call_and_scrub(drop_lists_that_lock);
    collect_until(&stage, 1);
    make_garbage(16 * MIB);
    collect_and_let_finalizers_run();
    REQUIRE(finalized_count == 0);
    pthread_mutex_unlock(&lock);
    spin_until_at_least(&finalized_count, 10);
}

static _Atomic(dusk_weak *) shared_weak;

static void *upgrade_repeatedly(void *unused) {
    while (finalized_count < 100) {
        struct node *list = shared_weak ? dusk_weak_get(shared_weak) : nullptr;
        if (list) {
            list_check(list, 50);
        } else {
            shared_weak = dusk_weak_new(list_create(50));
            finalized_count++;
        }
        /* Only a cycle that sees no read clears it. */
        if (++stage % 200 == 0) {
            scrub();
            usleep(1000);
        }
    }
    return unused;
}

CASE(upgrades_across_cycle_ends_never_give_a_freed_object, .options = "stress=1,verify=1") {
    pthread_t thread = start_thread(upgrade_repeatedly, nullptr);
    while (finalized_count < 100)
        dusk_collect();
    join_thread(thread);
}
