/* A program of its own, which tools_test.c builds with each compiler. Goroutines use errno and
 * allocate inline on both sides of waits that move them to other threads. */
#include <dusk.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/require.h"

struct cell {
    DUSK_PTR(struct cell) next;
    uint64_t owner;
};
DUSK_TYPE(cell_type, struct cell, next);

static atomic_int moves;
static dusk_waitgroup group;

static uintptr_t read_cursor(void) {
    return dusk_thread_mutator->runs[cell_type.cache.run].cursor;
}

/* Through a pointer, so that this reading of the thread-local is a fresh one. */
static uintptr_t (*volatile present_cursor)(void) = read_cursor;

static void wander(void *unused) {
    struct cell *list = unused;
    for (int i = 0; moves < 2000; i++) {
        pid_t thread = gettid();
        errno = 0;
        struct cell *before = DUSK_NEW(cell_type);
        dusk_sleep(1000);
        struct cell *after = DUSK_NEW(cell_type);
        moves += gettid() != thread;
        REQUIRE(close(-1) == -1 && errno == EBADF);
        REQUIRE(present_cursor() == (uintptr_t)(after + 1));
        REQUIRE(!before->owner && !after->owner);
        before->owner = after->owner = dusk_goroutine_id();
        DUSK_SET(before, next, i % 64 ? list : NULL);
        DUSK_SET(after, next, before);
        list = after;
        for (const struct cell *cell = list; cell; cell = cell->next)
            REQUIRE(cell->owner == dusk_goroutine_id());
    }
    dusk_waitgroup_done(&group);
}

int main(void) {
    dusk_set_max_procs(4);
    while (!cell_type.cache.run)
        dusk_keep_alive(DUSK_NEW(cell_type));
    dusk_waitgroup_add(&group, 16);
    for (int i = 0; i < 16; i++)
        dusk_go(wander, NULL);
    dusk_waitgroup_wait(&group);
    return 0;
}
