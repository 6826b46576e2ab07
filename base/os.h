/* System calls. No function here changes errno or is a cancellation point. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/common.h"

/* The minimum of os_get_page_size(). */
constexpr size_t OS_PAGE_SIZE = 4 * KIB;
constexpr int OS_HUGE_PAGE_SHIFT = 21;
constexpr size_t OS_HUGE_PAGE_SIZE = (size_t)1 << OS_HUGE_PAGE_SHIFT;
constexpr uint64_t OS_NO_TIMEOUT = UINT64_MAX;

#define PRESERVE_ERRNO(call)       \
    __extension__({                \
        int saved_errno = errno;   \
        auto call_result = (call); \
        errno = saved_errno;       \
        call_result;               \
    })

/* A raw system call. Returns its result, or the negated error number. */
#define OS_SYSCALL(...) PRESERVE_ERRNO(os_decode_syscall_result(syscall(__VA_ARGS__)))

static inline long os_decode_syscall_result(long result) {
    return result == -1 ? -errno : result;
}

/* The granularity of mapping and releasing memory. */
static inline size_t os_get_page_size(void) {
    return (size_t)getpagesize();
}

/* Returns zeroed memory, or nullptr. For os_map_aligned, size is a multiple of the OS page size. */
[[nodiscard]] void *os_map(size_t size);
[[nodiscard]] void *os_map_aligned(size_t size, size_t alignment);
void os_unmap(void *start, size_t size);

/* Resizes a mapping in place if destination equals start, and otherwise moves it over destination.
 * Returns 0 or the error number. */
[[nodiscard]] int os_remap(void *start, size_t size, void *destination, size_t new_size);

/* On success the pages are no longer resident, and read as zero. */
bool os_release_pages(void *start, size_t size);
void os_advise_huge_pages(void *start, size_t size, bool enable);
bool os_is_mapped(uintptr_t start, size_t size);

/* For whole pages, of at most OS_MINCORE_MAX_BYTES. Returns 0 if any page is not mapped. */
constexpr size_t OS_MINCORE_MAX_BYTES = MIB;
size_t os_count_resident_bytes(uintptr_t start, size_t size);

/* An estimate, from a sample at the middle of the range. */
bool os_is_mostly_resident(uintptr_t start, size_t size);

/* The monotonic clock. The coarse one is cheaper, with a resolution of a few milliseconds. */
uint64_t os_now_ns(void);
uint64_t os_now_coarse_ns(void);
uint64_t os_get_process_cpu_ns(void);

/* Sleeps while *word equals expected_value, for at most timeout_ns. May return spuriously. */
void os_futex_wait(volatile unsigned *word, unsigned expected_value, uint64_t timeout_ns);
void os_futex_wake(volatile unsigned *word, int max_thread_count);
void os_sleep(uint64_t duration_ns);

/* Reads up to size - 1 bytes into text, and terminates them with a NUL. */
bool os_read_file(const char *path, char *text, size_t size);

pid_t os_get_thread_id(void);

/* Returns false if the thread does not exist. Signal 0 only tests for that. */
bool os_signal_thread(pid_t thread_id, int signal);

/* A signal set has signal n at bit n - 1. Returns the previous mask. */
#define OS_SIGNAL_BIT(signal) ((uint64_t)1 << ((signal) - 1))
uint64_t os_mask_signals(int how, uint64_t signals);

/* The number of cores that the affinity mask and the cgroup's quota allow. */
unsigned os_get_cpu_count(void);
