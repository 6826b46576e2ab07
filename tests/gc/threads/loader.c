/* A fork while the loader's lock is held. */
#include <link.h>
#include <unistd.h>

#include "forked.h"

static atomic_int stage;

static int wait_for_fork(struct dl_phdr_info *module, size_t size, void *unused) {
    stage = 1;
    while (stage == 1)
        usleep(100);
    return module || size || unused;
}

static void *block_in_dl_iterate_phdr(void *unused) {
    dl_iterate_phdr(wait_for_fork, unused);
    return unused;
}

static void fork_while_loader_is_locked(const struct node *list, size_t count) {
    pthread_t thread = start_thread(block_in_dl_iterate_phdr, nullptr);
    spin_until_at_least(&stage, 1);
    collect_in_child(list, count);
    stage = 2;
    join_thread(thread);
    dusk_collect();
    list_check(list, count);
}

CASE(fork_while_a_thread_is_in_dl_iterate_phdr_before_the_collector_starts) {
    fork_while_loader_is_locked(nullptr, 0);
}

/* The fork must not wait for the collector's thread, which waits for the loader. */
CASE(fork_while_a_thread_is_in_dl_iterate_phdr_and_a_cycle_is_due, .options = "stress=1") {
    fork_while_loader_is_locked(list_create(1000), 1000);
}

static int fork_in_callback(struct dl_phdr_info *module, size_t size, void *list) {
    collect_in_child(list, 1000);
    return module || size;
}

CASE(fork_inside_dl_iterate_phdr) {
    REQUIRE(dl_iterate_phdr(fork_in_callback, list_create(1000)));
}
