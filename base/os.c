#include "base/os.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

static void *map_near(uintptr_t hint, size_t size) {
    void *start = PRESERVE_ERRNO(
        mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return start == MAP_FAILED ? nullptr : start;
}

void *os_map(size_t size) {
    return map_near(0, size);
}

/* For when RLIMIT_AS does not allow mapping extra bytes and trimming them. */
static void *map_aligned_exactly(size_t size, size_t alignment) {
    uintptr_t hint = 0;
    for (int attempt = 0; attempt < 256; attempt++) {
        void *start = map_near(hint, size);
        if ((uintptr_t)start % alignment == 0)
            return start;
        os_unmap(start, size);
        hint = hint ? saturating_sub(hint, alignment) : align_down((uintptr_t)start, alignment);
    }
    return nullptr;
}

void *os_map_aligned(size_t size, size_t alignment) {
    uintptr_t mapping = (uintptr_t)os_map(size + alignment);
    if (!mapping)
        return map_aligned_exactly(size, alignment);
    /* The kernel maps downwards, so the higher address leaves no gap. */
    uintptr_t start = align_down(mapping + alignment, alignment);
    os_unmap((void *)mapping, start - mapping);
    os_unmap((void *)(start + size), mapping + alignment - start);
    return (void *)start;
}

void os_unmap(void *start, size_t size) {
    if (size)
        PRESERVE_ERRNO(munmap(start, size));
}

int os_remap(void *start, size_t size, void *destination, size_t new_size) {
    int flags = destination == start ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;
    return PRESERVE_ERRNO(mremap(start, size, new_size, flags, destination) == MAP_FAILED ? errno
                                                                                          : 0);
}

bool os_release_pages(void *start, size_t size) {
    return PRESERVE_ERRNO(madvise(start, size, MADV_DONTNEED)) == 0;
}

void os_advise_huge_pages(void *start, size_t size, bool enable) {
    OS_SYSCALL(SYS_madvise, start, size, enable ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* mincore fails on a hole. Unlike msync, Valgrind does not treat it as a read. */
bool os_is_mapped(uintptr_t start, size_t size) {
    unsigned char states[OS_MINCORE_MAX_BYTES / OS_PAGE_SIZE];
    for (uintptr_t address = align_down(start, os_get_page_size()); address < start + size;
         address += OS_MINCORE_MAX_BYTES)
        if (OS_SYSCALL(SYS_mincore, address, min_size(start + size - address, OS_MINCORE_MAX_BYTES),
                       states) != 0)
            return false;
    return true;
}

size_t os_count_resident_bytes(uintptr_t start, size_t size) {
    unsigned char states[OS_MINCORE_MAX_BYTES / OS_PAGE_SIZE];
    size_t page = os_get_page_size();
    size_t resident = 0;
    if (PRESERVE_ERRNO(mincore((void *)start, size, states)) == 0)
        for (size_t i = 0; i < size / page; i++)
            resident += states[i] & 1;
    return resident * page;
}

bool os_is_mostly_resident(uintptr_t start, size_t size) {
    size_t sample_bytes = align_down(min_size(size, OS_MINCORE_MAX_BYTES), os_get_page_size());
    uintptr_t first = align_down(start + (size - sample_bytes) / 2, os_get_page_size());
    return os_count_resident_bytes(first, sample_bytes) * 4 > sample_bytes * 3;
}

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t os_now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t os_now_coarse_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC_COARSE);
}

uint64_t os_get_process_cpu_ns(void) {
    return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void os_futex_wait(volatile unsigned *word, unsigned expected_value, uint64_t timeout_ns) {
    struct timespec time = {(time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND)};
    OS_SYSCALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected_value,
               timeout_ns == OS_NO_TIMEOUT ? nullptr : &time);
}

void os_futex_wake(volatile unsigned *word, int max_thread_count) {
    OS_SYSCALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, max_thread_count);
}

void os_sleep(uint64_t duration_ns) {
    unsigned constant_word = 0;
    os_futex_wait(&constant_word, 0, duration_ns);
}

bool os_read_file(const char *path, char *text, size_t size) {
    long descriptor = OS_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    long length = OS_SYSCALL(SYS_read, descriptor, text, size - 1);
    OS_SYSCALL(SYS_close, descriptor);
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

/* musl's gettid reads the control block, which a child of vfork or clone shares. */
pid_t os_get_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

bool os_signal_thread(pid_t thread_id, int signal) {
    return OS_SYSCALL(SYS_tgkill, getpid(), thread_id, signal) != -ESRCH;
}

uint64_t os_mask_signals(int how, uint64_t signals) {
    uint64_t old = 0;
    OS_SYSCALL(SYS_rt_sigprocmask, how, &signals, &old, sizeof signals);
    return old;
}
