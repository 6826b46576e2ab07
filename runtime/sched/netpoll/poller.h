/* The scheduler's epoll instance. netpoll.c keeps the waiters. */
#pragma once

#include <sys/epoll.h>

#include "base/atomic.h"

/* Creates the instance, or continues from where an earlier call failed. The caller holds the lock
 * of netpoll.c. This and the next return 0 or a negated error number. */
[[nodiscard]] long poller_open(void);
[[nodiscard]] long poller_control(int operation, int descriptor, unsigned events, uint64_t data);

/* The goroutines and threads that wait for a descriptor. Each counts itself. */
extern AO_t poller_waiter_count;

/* Acquire: the epoll instance exists. Pairs with the increment in netpoll_add_waiter. */
static inline bool poller_has_waiters(void) {
    return AO_load_acquire(&poller_waiter_count);
}

/* Whether a poll would wake a waiter. It consumes no event. */
bool poller_has_events(void);

/* The data of the event that poller_interrupt causes. */
constexpr uint64_t POLLER_INTERRUPT_DATA = UINT64_MAX;

struct poller_events {
    int count;
    struct epoll_event entries[128];
};

/* Both fill a poller_events, which the caller must deliver. Only the poller calls the second. */
void poller_poll(struct poller_events *events);
void poller_sleep(void *events, uint64_t deadline_ns);

void poller_interrupt(void);

/* In a child process, which must not share the parent's instance. */
void poller_reset_after_fork(void);
