/* I/O that parks the goroutine and leaves its thread free.
 *
 * `deadline` is a value of dusk_now, or DUSK_NEVER. Each function fails as the system call of the
 * same name does, with -1 and errno, but never with EINTR or EAGAIN. Two errors are added:
 * ETIMEDOUT if it would have to wait past the deadline, and EBADF if the descriptor is closed
 * during the wait.
 */
#ifndef DUSK_IO_H
#define DUSK_IO_H

#include <dusk/goroutine.h>
#include <sys/socket.h>
#include <sys/types.h>

/* Accepts any descriptor, and leaves its flags unchanged. Effects: may wait and change threads. */
DUSK_API ssize_t dusk_read(int descriptor, void *buffer, size_t size, int64_t deadline);

/* Writes the whole buffer to any descriptor, and leaves its flags unchanged.
 * Effects: may wait and change threads.
 * Errors: after a partial write it returns the bytes written, and sets errno. A socket reports
 * EPIPE without SIGPIPE. */
DUSK_API ssize_t dusk_write(int descriptor, const void *buffer, size_t size, int64_t deadline);

/* Both make the socket non-blocking. An accepted socket is non-blocking and close-on-exec.
 * Effects: may wait and change threads. */
DUSK_API int dusk_accept(int descriptor, struct sockaddr *address, socklen_t *length,
                         int64_t deadline);
DUSK_API int dusk_connect(int descriptor, const struct sockaddr *address, socklen_t length,
                          int64_t deadline);

enum { DUSK_READABLE = 1, DUSK_WRITABLE = 4 };

/* Returns the subset of `events` that is ready. A hang-up or an error makes both ready.
 * Effects: may wait and change threads. */
DUSK_API int dusk_wait_fd(int descriptor, int events, int64_t deadline);

/* close, which also fails the descriptor's waiters at once. After libc's close they fail slightly
 * later.
 * Effects: may block, as close does. */
DUSK_API int dusk_close(int descriptor);

#endif
