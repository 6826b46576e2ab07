/* Finding the threads that have no record, in a pause.
 *
 * libc's list is the authority (libc_threads.h), and is read without its lock. A node whose thread
 * cannot exit during the pause is read directly, and any other with memory_copy_readable. A walk
 * that returns to its first node has visited each thread that was on the list throughout: insertion
 * and removal keep the order of the other nodes, and a node that is reused moves toward the head. A
 * walk that follows a removed node elsewhere does not return, and is repeated.
 *
 * A thread from a raw clone is on no list. It is found through /proc, where that can be read and
 * counts more threads than there are records. */
#pragma once

#include "gc/threads/thread.h"

/* Calls on_discovery for each thread that needs to be stopped and had no valid record, and removes
 * the records of dead threads. The search is to be repeated until it discovers none. Returns false
 * if some thread may have been missed. The caller holds world_lock, and no thread is
 * THREAD_REQUESTED. */
[[nodiscard]] bool discovery_find_threads(void (*on_discovery)(struct thread *thread));

/* Names a start routine that registers its thread before all else. A pause need not stop such a
 * thread until then, and often could not: libc starts it with every signal masked, and may make it
 * wait for a lock that its stopped creator holds. */
void discovery_set_registering_routine(void *(*routine)(void *));
bool discovery_has_registering_routine(void);

/* The results of the threads that had exited, and were not joined, at the last search. Only libc
 * holds those where pthread_create is not interposed. The caller holds world_lock. */
struct range discovery_get_thread_results(void);

/* Whether the thread, whose id the kernel may still know, will run no more code. */
bool discovery_has_exited(const struct thread *thread);

/* Whether any pause has found a thread in /proc that libc did not list. Async-signal-safe. */
bool discovery_found_unlisted_threads(void);

/* Whether the calling thread, whose id is `id`, has thread-locals of its own. One from a raw clone
 * or vfork shares its creator's. Async-signal-safe. */
bool discovery_owns_thread_locals(pid_t id);
