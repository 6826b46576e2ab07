/* fork may be called from a signal handler that interrupted a critical section of dusk's. The
 * prepare step then cannot acquire the interrupted code's locks, nor those whose owners wait for
 * them, and skips both kinds (see try_for_fork in lock.c).
 *
 * The parent releases only what it acquired. The child may call exec or _exit at once, or return
 * from the handler, so it does the same and lets the interrupted code finish. It also breaks the
 * locks of the owners that were waiting, which no longer exist. The FORK_CHILD step is deferred
 * until the interrupted code has released its last lock.
 *
 * Breaking a lock of FORK_ALLOC or FORK_BASE loses at most the memory that its owner had unlinked:
 * those layers' structures are consistent wherever they wait for another lock. The collector's are
 * not, which is why base/signal_deferral.h keeps handlers out of its critical sections. */
#include "base/fork.h"

#include <pthread.h>

#include "base/libc.h"
#include "base/signal_deferral.h"

/* libc's fork locks its stream list after the prepare handlers. A thread in fflush(nullptr) may
 * hold that lock while it waits for a stream whose owner waits in malloc, so it must precede dusk's
 * locks. musl does not export it, so there libdusk-malloc takes this lock around that call. */
#ifndef __GLIBC__
static struct lock stream_list_lock;

void libc_lock_stream_list(void) {
    lock_acquire_unranked(&stream_list_lock);
}

void libc_unlock_stream_list(void) {
    lock_release_unranked(&stream_list_lock);
}
#endif

/* Written by constructors only. */
static void (*handlers[FORK_LAYER_COUNT])(enum fork_step step);

static THREAD_LOCAL struct {
    volatile unsigned depth; /* above 1 if a signal handler that interrupted fork calls fork */
    bool holds_stream_list;
    volatile bool is_nested_child;
} current_fork;

void fork_set_handler(enum fork_layer layer, void (*handler)(enum fork_step step)) {
    handlers[layer] = handler;
}

static void acquire_layers_before(enum fork_layer end) {
    for (int layer = 0; layer < (int)end; layer++)
        if (handlers[layer])
            handlers[layer](FORK_PREPARE);
}

/* The stream list precedes every layer, so no layer may be held while it is locked again: its next
 * owner may be another forking thread, which waits for that layer. */
void fork_wait_for_lock(enum fork_layer layer, struct lock *lock) {
    for (int earlier = (int)layer - 1; earlier >= 0; earlier--)
        if (handlers[earlier])
            handlers[earlier](FORK_PARENT);
    if (current_fork.holds_stream_list)
        libc_unlock_stream_list();
    lock_acquire_unranked(lock);
    lock_release_unranked(lock);
    if (current_fork.holds_stream_list)
        libc_lock_stream_list();
    acquire_layers_before(layer);
}

static void acquire_layers(void) {
    thread_locks.fork_skipped_lock = false;
    acquire_layers_before(FORK_LAYER_COUNT);
    thread_locks.is_forking = true;
}

/* Returns whether it broke a lock of the collector or the scheduler. */
static bool release_layers(enum fork_step step) {
    thread_locks.is_forking = false;
    for (int layer = FORK_LAYER_COUNT - 1; layer >= 0; layer--) {
        if (layer == FORK_GC)
            thread_locks.fork_broke_lock = false;
        if (handlers[layer])
            handlers[layer](step);
    }
    return thread_locks.fork_broke_lock;
}

static void abort_inconsistent_child(void) {
    fatal("fork: a signal handler that dusk does not interpose interrupted the collector, and "
          "returned in the child; call exec or _exit there, or link libdusk before libc");
}

static void reset_child(void);

static void release_layers_in_child(void) {
    lock_set_fork_phase(LOCK_FORK_CHILD);
    if (!thread_locks.held_ranks && !thread_locks.fork_skipped_lock)
        release_layers(FORK_CHILD);
    else
        lock_defer_call(LOCK_DEFERRED_FORK_RESET,
                        release_layers(FORK_PARENT) ? abort_inconsistent_child : reset_child);
}

/* The deferred FORK_CHILD step. */
static void reset_child(void) {
    current_fork.depth++;
    lock_set_fork_phase(LOCK_FORK_PARENT);
    acquire_layers();
    release_layers_in_child();
    lock_set_fork_phase(LOCK_FORK_NONE);
    current_fork.depth--;
}

static void prepare_fork(void) {
    if (current_fork.depth++)
        return;
    lock_set_fork_phase(LOCK_FORK_PARENT);
    /* Like glibc: in a single-threaded process, the interrupted code may be updating this lock. */
    current_fork.holds_stream_list = !libc_needs_no_atomics();
    if (current_fork.holds_stream_list)
        libc_lock_stream_list();
    acquire_layers();
}

static void end_fork(void) {
    current_fork.holds_stream_list = false;
    lock_set_fork_phase(LOCK_FORK_NONE);
    current_fork.depth--;
    if (AO_SWAP(&current_fork.is_nested_child, false))
        reset_child();
}

static void resume_parent(void) {
    if (current_fork.depth > 1) {
        current_fork.depth--;
        return;
    }
    release_layers(FORK_PARENT);
    if (current_fork.holds_stream_list)
        libc_unlock_stream_list();
    end_fork();
}

static void resume_child(void) {
    signal_discard_deferred();
    if (current_fork.depth > 1) {
        current_fork.depth--;
        current_fork.is_nested_child = true;
        return;
    }
    release_layers_in_child();
    if (current_fork.holds_stream_list)
        libc_reset_stream_list_lock();
    end_fork();
}

/* The first handlers registered are the last to prepare, so other libraries can still allocate
 * while they take their own locks. That is why libdusk.so is linked with -z initfirst. */
EARLY_CONSTRUCTOR static void register_handlers(void) {
    if (pthread_atfork(prepare_fork, resume_parent, resume_child) != 0)
        fatal("out of memory in pthread_atfork");
}
