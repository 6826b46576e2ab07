/* The calls that a signal would interrupt even under SA_RESTART, that a signal cannot interrupt, or
 * that threads often wait in. Each runs in a blocking region, where a pause neither signals the
 * thread nor waits for it. */
#include "base/interpose.h"
#include "gc/threads/blocking_region.h"

/* All take integers and pointers only, so one prototype serves. */
#define BLOCKING_VERSION(name, version)                                          \
    DECLARE_ORIGINAL(name, version);                                             \
    long wrapper_##name(long a, long b, long c, long d, long e, long f) __asm__( \
        WRAPPER_NAME(name)) __attribute__((visibility("default")));              \
    long wrapper_##name(long a, long b, long c, long d, long e, long f) {        \
        return blocking_region_call(ORIGINAL_ADDRESS(name), a, b, c, d, e, f);   \
    }
#define BLOCKING(name) BLOCKING_VERSION(name, nullptr)

/* On x86-64 glibc has an older kind of condition variable too, which dlsym may find first. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define COND_VERSION "GLIBC_2.3.2"
#else
#define COND_VERSION nullptr
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's names. */
BLOCKING(sleep)
BLOCKING(usleep)
BLOCKING(nanosleep)
BLOCKING(clock_nanosleep)
BLOCKING(thrd_sleep)
BLOCKING(pause)

BLOCKING(poll)
BLOCKING(select)
BLOCKING(epoll_wait)
BLOCKING(aio_suspend)

/* These may mask the stop signal or accept it, which is harmless where it is never sent. */
BLOCKING(sigwait)
BLOCKING(sigwaitinfo)
BLOCKING(sigtimedwait)
BLOCKING(sigsuspend)
BLOCKING(ppoll)
BLOCKING(pselect)
BLOCKING(epoll_pwait)

BLOCKING(sem_wait)
BLOCKING(sem_timedwait)
BLOCKING(semop)
BLOCKING(semtimedop)
BLOCKING(msgrcv)
BLOCKING(msgsnd)
BLOCKING_VERSION(pthread_cond_wait, COND_VERSION)
BLOCKING_VERSION(pthread_cond_timedwait, COND_VERSION)

/* A signal fails these on a socket with a timeout, and ends a long transfer early. */
BLOCKING(read)
BLOCKING(readv)
BLOCKING(write)
BLOCKING(writev)
BLOCKING(accept)
BLOCKING(accept4)
BLOCKING(connect)
BLOCKING(recv)
BLOCKING(recvfrom)
BLOCKING(recvmsg)
BLOCKING(recvmmsg)
BLOCKING(send)
BLOCKING(sendto)
BLOCKING(sendmsg)
BLOCKING(sendmmsg)

/* These may wait for a device, where the kernel delivers no signal. */
BLOCKING(pread)
BLOCKING(pwrite)
BLOCKING(preadv)
BLOCKING(pwritev)
BLOCKING(sendfile)
BLOCKING(splice)
BLOCKING(tee)
BLOCKING(vmsplice)
BLOCKING(copy_file_range)
BLOCKING(fsync)
BLOCKING(fdatasync)
BLOCKING(sync)
BLOCKING(syncfs)
BLOCKING(sync_file_range)
BLOCKING(msync)
BLOCKING(readahead)
BLOCKING(fallocate)
BLOCKING(posix_fallocate)
BLOCKING(truncate)
BLOCKING(ftruncate)
BLOCKING(open)
BLOCKING(openat)
BLOCKING(creat)
BLOCKING(close)
BLOCKING(rename)
BLOCKING(renameat)
BLOCKING(unlink)
BLOCKING(unlinkat)
BLOCKING(flock)
BLOCKING(lockf)
BLOCKING(getrandom)
BLOCKING(tcdrain)

#ifdef __GLIBC__
BLOCKING(__poll_chk)
BLOCKING(aio_suspend64)
BLOCKING(__ppoll_chk)
BLOCKING(epoll_pwait2)
BLOCKING(sem_clockwait)
BLOCKING(pthread_cond_clockwait)
BLOCKING(__read_chk)
BLOCKING(__recv_chk)
BLOCKING(__recvfrom_chk)
BLOCKING(pread64)
BLOCKING(pwrite64)
BLOCKING(preadv64)
BLOCKING(pwritev64)
BLOCKING(preadv2)
BLOCKING(pwritev2)
BLOCKING(preadv64v2)
BLOCKING(pwritev64v2)
BLOCKING(__pread_chk)
BLOCKING(__pread64_chk)
BLOCKING(sendfile64)
BLOCKING(fallocate64)
BLOCKING(posix_fallocate64)
BLOCKING(truncate64)
BLOCKING(ftruncate64)
BLOCKING(open64)
BLOCKING(openat64)
BLOCKING(creat64)
BLOCKING(renameat2)
BLOCKING(lockf64)
#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
