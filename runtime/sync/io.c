/* Each call tries first, and waits only if it must. The system calls are raw, since none blocks. */
#include <dusk/io.h>
#include <dusk/timer.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "runtime/sched/netpoll/netpoll.h"
#include "runtime/sched/startup.h"
#include "runtime/sched/wait.h"

static_assert((int)DUSK_READABLE == EPOLLIN && (int)DUSK_WRITABLE == EPOLLOUT, "epoll's bits");
static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT, "poll's bits");

/* The state of one call. Errors are negated numbers until convert_result. */
struct operation {
    int descriptor;
    unsigned close_count;
    int64_t deadline;
};

/* The last operation on a socket. After it was drained and then written, the peer is unlikely to
 * have replied yet, so a read waits first. A wrong hint costs one pass through the poller. */
enum { HINT_NONE, HINT_DRAINED, HINT_REPLIED };

/* For ThreadSanitizer, each write happens before each later read. */
static char transfer_sync_token;

static struct operation begin_operation(int descriptor, int64_t deadline) {
    return (struct operation){descriptor, netpoll_get_close_count(descriptor), deadline};
}

static long convert_result(long result) {
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

/* Returns those of the events that are ready, or a negated error number. */
static long wait_for_events(const struct operation *operation, unsigned events) {
    if (deadline_has_passed(operation->deadline))
        return -ETIMEDOUT;
    startup_ensure();
    struct machine *machine = runtime_enter();
    struct wait_arbiter arbiter = {};
    struct dusk_waiter waiter = {.goroutine = scheduler_prepare_wait(machine, WAIT_DESCRIPTOR),
                                 .arbiter = operation->deadline == DUSK_NEVER ? nullptr : &arbiter,
                                 .number = events};
    long error =
        netpoll_add_waiter(machine, operation->descriptor, &waiter, operation->close_count);
    if (error) {
        waiter.goroutine->reason = WAIT_NONE;
        machine_leave(machine);
        /* epoll refuses files that are always ready. */
        return error == -EPERM ? events : error;
    }
    wakeup_notify_role(machine, true);
    machine = wait_until(machine, &arbiter, operation->deadline);
    bool has_timed_out = arbiter.winner == WAIT_TIMED_OUT;
    netpoll_remove_waiter(operation->descriptor, &waiter, has_timed_out);
    machine_leave(machine);
    if (netpoll_get_close_count(operation->descriptor) != operation->close_count)
        return -EBADF;
    if (has_timed_out)
        return -ETIMEDOUT;
    return waiter.result < 0 ? waiter.result : waiter.result & (int)events;
}

/* Those of the events that are ready now, or -EAGAIN. */
static long poll_events(int descriptor, unsigned events) {
    struct pollfd request = {.fd = descriptor, .events = (short)events};
    long result = OS_SYSCALL(SYS_ppoll, &request, 1, &(struct timespec){}, nullptr, 0);
    if (descriptor < 0 || request.revents & POLLNVAL)
        return -EBADF;
    if (result <= 0)
        return result && result != -EINTR ? result : -EAGAIN;
    return request.revents & (POLLERR | POLLHUP) ? events : request.revents & events;
}

/* A pipe or terminal may be in blocking mode, and shared with other processes. Once it is ready, a
 * read does not block, and nor does a short write. If it does after all, sysmon hands off. */
static long transfer_file(int descriptor, void *buffer, size_t size, bool is_write) {
    long flags = OS_SYSCALL(SYS_fcntl, descriptor, F_GETFL);
    struct stat status = {};
    bool is_allowed = (flags & O_ACCMODE) != (is_write ? O_RDONLY : O_WRONLY);
    if (flags >= 0 && size && is_allowed && !(flags & O_NONBLOCK)) {
        long ready = poll_events(descriptor, is_write ? POLLOUT : POLLIN);
        if (ready < 0)
            return ready;
        if (is_write && OS_SYSCALL(SYS_fstat, descriptor, &status) == 0 && !S_ISREG(status.st_mode))
            size = min_size(size, PIPE_BUF);
    }
    return PRESERVE_ERRNO(os_decode_syscall_result(is_write ? write(descriptor, buffer, size)
                                                            : read(descriptor, buffer, size)));
}

static long transfer_data(const struct operation *operation, void *buffer, size_t size,
                          bool is_write) {
    volatile uint8_t *hint = netpoll_get_hint(operation->descriptor);
    uint8_t last_hint = hint ? *hint : HINT_NONE;
    if (!is_write && last_hint == HINT_REPLIED && wait_for_events(operation, EPOLLIN) == -EBADF)
        return -EBADF;
    for (;;) {
        long result =
            OS_SYSCALL(is_write ? SYS_sendto : SYS_recvfrom, operation->descriptor, buffer, size,
                       MSG_DONTWAIT | (is_write ? MSG_NOSIGNAL : 0), nullptr, nullptr);
        if (hint && result > 0 && (is_write ? last_hint != HINT_NONE : (size_t)result < size))
            *hint = is_write ? HINT_REPLIED : HINT_DRAINED;
        else if (hint)
            *hint = HINT_NONE;
        if (result == -ENOTSOCK)
            result = transfer_file(operation->descriptor, buffer, size, is_write);
        if (result == -EAGAIN)
            result = wait_for_events(operation, is_write ? EPOLLOUT : EPOLLIN);
        else if (result != -EINTR)
            return result;
        if (result < 0 && result != -EINTR)
            return result;
    }
}

ssize_t dusk_read(int descriptor, void *buffer, size_t size, int64_t deadline) {
    struct operation operation = begin_operation(descriptor, deadline);
    long result = size ? transfer_data(&operation, buffer, size, false)
                       : transfer_file(descriptor, buffer, 0, false);
    sanitizer_acquire(&transfer_sync_token);
    return convert_result(result);
}

ssize_t dusk_write(int descriptor, const void *buffer, size_t size, int64_t deadline) {
    struct operation operation = begin_operation(descriptor, deadline);
    size_t written_bytes = 0;
    sanitizer_release(&transfer_sync_token);
    do {
        long result = convert_result(
            transfer_data(&operation, (char *)buffer + written_bytes, size - written_bytes, true));
        if (result <= 0)
            return written_bytes ? (ssize_t)written_bytes : result;
        written_bytes += (size_t)result;
    } while (written_bytes < size);
    return (ssize_t)written_bytes;
}

static long make_nonblocking(int descriptor) {
    long flags = OS_SYSCALL(SYS_fcntl, descriptor, F_GETFL);
    return flags < 0 || flags & O_NONBLOCK
               ? flags
               : OS_SYSCALL(SYS_fcntl, descriptor, F_SETFL, flags | O_NONBLOCK);
}

int dusk_accept(int descriptor, struct sockaddr *address, socklen_t *length, int64_t deadline) {
    struct operation operation = begin_operation(descriptor, deadline);
    long result = make_nonblocking(descriptor);
    while (result >= 0) {
        result = OS_SYSCALL(SYS_accept4, descriptor, address, length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (result == -EAGAIN)
            result = wait_for_events(&operation, EPOLLIN);
        else if (result == -ECONNABORTED || result == -EINTR)
            result = 0;
        else
            break;
    }
    return (int)convert_result(result);
}

/* A local socket whose listener has a full queue gives EAGAIN, and no event reports a free slot.
 */
static long begin_connecting(const struct operation *operation, const struct sockaddr *address,
                             socklen_t length) {
    for (;;) {
        long result = OS_SYSCALL(SYS_connect, operation->descriptor, address, length);
        if (result != -EAGAIN || address->sa_family != AF_UNIX)
            return result;
        if (deadline_has_passed(operation->deadline))
            return -ETIMEDOUT;
        dusk_sleep(DUSK_MILLISECOND);
        if (netpoll_get_close_count(operation->descriptor) != operation->close_count)
            return -EBADF;
    }
}

/* An event may be left from before the connection was begun, so it calls connect again. */
int dusk_connect(int descriptor, const struct sockaddr *address, socklen_t length,
                 int64_t deadline) {
    struct operation operation = begin_operation(descriptor, deadline);
    long result = make_nonblocking(descriptor);
    result = result < 0 ? result : begin_connecting(&operation, address, length);
    while (result == -EINPROGRESS || result == -EALREADY) {
        result = wait_for_events(&operation, EPOLLOUT);
        result = result < 0 ? result : OS_SYSCALL(SYS_connect, descriptor, address, length);
        result = result == -EISCONN ? 0 : result;
    }
    return (int)convert_result(result);
}

int dusk_wait_fd(int descriptor, int events, int64_t deadline) {
    if (!events || events & ~(DUSK_READABLE | DUSK_WRITABLE))
        return (int)convert_result(-EINVAL);
    struct operation operation = begin_operation(descriptor, deadline);
    for (;;) {
        long result = poll_events(descriptor, (unsigned)events);
        if (result != -EAGAIN || (result = wait_for_events(&operation, (unsigned)events)) < 0)
            return (int)convert_result(result);
    }
}

int dusk_close(int descriptor) {
    netpoll_cancel_waiters(descriptor);
    return close(descriptor);
}
