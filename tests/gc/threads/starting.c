/* A pause comes while dusk is starting a thread of its own. pthread_create calls calloc, and this
 * one waits, as it might for a lock that a stopped thread holds. */
#include <stdlib.h>

#include "probe.h"

void *__libc_calloc(size_t count, size_t size);

static __thread bool waits_in_calloc;
static atomic_int stage;

void *calloc(size_t count, size_t size) { /* NOLINT(readability-inconsistent-*) */
    if (waits_in_calloc) {
        waits_in_calloc = false;
        stage = 1;
        spin_until_at_least(&stage, 2);
    }
    return __libc_calloc(count, size);
}

static void *collect_meanwhile(void *unused) {
    spin_until_at_least(&stage, 1);
    dusk_collect();
    stage = 2;
    return unused;
}

CASE(a_thread_can_be_stopped_while_it_starts_a_marker, .options = "markers=0") {
    dusk_collect();
    pthread_t thread = start_thread(collect_meanwhile, nullptr);
    REQUIRE(dusk_set_option("markers", "1"));
    waits_in_calloc = true;
    dusk_collect();
    REQUIRE(stage == 2);
    join_thread(thread);
}
