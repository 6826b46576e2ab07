/* The waiters of each descriptor. See netpoll.c. */
#pragma once

#include "runtime/sched/wait_queue.h"

/* The caller of the first three is outside the runtime. */

/* Changes whenever dusk_close closes the descriptor. */
unsigned netpoll_get_close_count(int descriptor);

/* A byte for the caller's hints about the descriptor. NULL if the descriptor has no record yet. */
volatile uint8_t *netpoll_get_hint(int descriptor);

/* Fails the waiters of a descriptor that is about to be closed. */
void netpoll_cancel_waiters(int descriptor);

/* Queues a waiter whose number is EPOLLIN, EPOLLOUT or both. Its result will be the events that are
 * ready, or -EBADF. Returns 0 or a negated error number, which is -EBADF if the descriptor's count
 * is no longer close_count. After 0, the caller parks and then calls netpoll_remove_waiter. */
[[nodiscard]] long netpoll_add_waiter(struct machine *machine, int descriptor,
                                      struct dusk_waiter *waiter, unsigned close_count);
void netpoll_remove_waiter(int descriptor, struct dusk_waiter *waiter, bool has_timed_out);

/* Both wake waiters. The second polls first, without sleeping. */
void netpoll_deliver(struct machine *machine, const struct poller_events *events);
void netpoll_poll(struct machine *machine);

/* For sysmon: checks some of the descriptors that have waiters, and fails the waiters of those that
 * the program has closed without dusk_close. */
void netpoll_check_closed(struct machine *machine);

/* In a child process: drops every waiter, and the epoll instance. */
void netpoll_reset_after_fork(void);
