#include "runtime/sched/netpoll/poller.h"

#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/fatal.h"
#include "base/os.h"

AO_t poller_waiter_count CACHE_ALIGNED;

/* Negative until poller_open, and then constant. */
static int epoll_descriptor CACHE_ALIGNED = -1;
static int interrupt_descriptor = -1;

long poller_control(int operation, int descriptor, unsigned events, uint64_t data) {
    struct epoll_event event = {events, {.u64 = data}};
    return OS_SYSCALL(SYS_epoll_ctl, epoll_descriptor, operation, descriptor, &event);
}

long poller_open(void) {
    if (epoll_descriptor < 0)
        epoll_descriptor = (int)OS_SYSCALL(SYS_epoll_create1, EPOLL_CLOEXEC);
    if (epoll_descriptor < 0)
        return epoll_descriptor;
    if (interrupt_descriptor < 0)
        interrupt_descriptor = (int)OS_SYSCALL(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (interrupt_descriptor < 0)
        return interrupt_descriptor;
    long error =
        poller_control(EPOLL_CTL_ADD, interrupt_descriptor, EPOLLIN, POLLER_INTERRUPT_DATA);
    return error == -EEXIST ? 0 : error;
}

static void collect_events(struct poller_events *events, int timeout_ms) {
    long count = OS_SYSCALL(SYS_epoll_pwait, epoll_descriptor, events->entries,
                            COUNT_OF(events->entries), timeout_ms, nullptr, 0);
    if (count < 0 && count != -EINTR)
        fatal(
            "epoll_wait fails with error %ld; the program may have closed descriptor %d, which is "
            "the scheduler's",
            -count, epoll_descriptor);
    events->count = count < 0 ? 0 : (int)count;
}

void poller_poll(struct poller_events *events) {
    collect_events(events, 0);
}

/* timeout_ns is less than a second. */
static bool wait_for_events(uint64_t timeout_ns) {
    struct pollfd request = {.fd = epoll_descriptor, .events = POLLIN};
    struct timespec timeout = {0, (long)timeout_ns};
    return OS_SYSCALL(SYS_ppoll, &request, 1, &timeout, nullptr, 0) > 0;
}

bool poller_has_events(void) {
    return poller_has_waiters() && wait_for_events(0);
}

/* epoll_wait counts whole milliseconds, so ppoll waits for the last one. */
void poller_sleep(void *events, uint64_t deadline_ns) {
    struct poller_events *result = events;
    uint64_t timeout_ns = saturating_sub(deadline_ns, os_now_ns());
    if (deadline_ns == OS_NO_TIMEOUT)
        collect_events(result, -1);
    else if (timeout_ns >= MILLISECOND || wait_for_events(timeout_ns))
        collect_events(result, (int)min_size(timeout_ns / MILLISECOND, INT_MAX));
    for (int i = 0; i < result->count; i++) {
        uint64_t interrupt_count = 0;
        if (result->entries[i].data.u64 == POLLER_INTERRUPT_DATA)
            OS_SYSCALL(SYS_read, interrupt_descriptor, &interrupt_count, sizeof interrupt_count);
    }
}

void poller_interrupt(void) {
    uint64_t increment = 1;
    OS_SYSCALL(SYS_write, interrupt_descriptor, &increment, sizeof increment);
}

/* The program may have closed both and reused their numbers. Then the modification fails. */
void poller_reset_after_fork(void) {
    if (interrupt_descriptor >= 0 &&
        poller_control(EPOLL_CTL_MOD, interrupt_descriptor, EPOLLIN, POLLER_INTERRUPT_DATA) == 0) {
        OS_SYSCALL(SYS_close, interrupt_descriptor);
        OS_SYSCALL(SYS_close, epoll_descriptor);
    }
    epoll_descriptor = interrupt_descriptor = -1;
    poller_waiter_count = 0;
}
