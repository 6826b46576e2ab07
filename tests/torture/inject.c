/* Fault injection for the checked build, which compiles the library's sources unchanged.
 *
 * The compiler inserts a call to __sanitizer_cov_trace_pc in every basic block, so a thread can be
 * delayed in every branch of every protocol. The linker redirects the library's system calls to the
 * __wrap_ functions here. */
#include "inject.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "alloc/pages/heap_arena.h"
#include "alloc/pages/mheap.h"
#include "base/os.h"
#include "support/rng.h"

#define INTERCEPT(name) typeof(name) __real_##name, __wrap_##name

INTERCEPT(mmap);
INTERCEPT(mremap);
INTERCEPT(madvise);
INTERCEPT(syscall);
INTERCEPT(dlsym);
void __sanitizer_cov_trace_pc(void);

constexpr size_t DELAY_SITE_COUNT = 1 << 16;
constexpr size_t MAX_PERIOD = 1 << 24;

/* Indexed by a hash of the program counter. Data races here only change when delays occur. */
static volatile struct delay_site {
    int countdown, period;
} delay_sites[DELAY_SITE_COUNT];

static atomic_bool is_started;
static uint64_t base_seed;
static size_t first_failing_mmap;
static atomic_size_t stream_count, mmap_count;
static atomic_size_t delay_count, mmap_failures, remap_or_advise_failures, thread_failures;

static size_t random_below(size_t limit) {
    static THREAD_LOCAL struct rng rng;
    if (!rng.state)
        rng.state = base_seed + rng_next(&(struct rng){++stream_count});
    return rng_next_below(&rng, limit);
}

void inject_start(uint64_t seed, size_t first_failing_mmap_index) {
    base_seed = seed;
    first_failing_mmap = first_failing_mmap_index;
    is_started = true;
}

void inject_reset_delays(void) {
    for (size_t i = 0; i < DELAY_SITE_COUNT; i++)
        delay_sites[i].countdown = delay_sites[i].period = 0;
}

struct injection_counts inject_get_counts(void) {
    return (struct injection_counts){delay_count, mmap_failures, remap_or_advise_failures,
                                     thread_failures};
}

/* The period doubles each time, so a site's delay count is logarithmic in its execution count: a
 * branch taken once per cycle gets about as many delays as one on the fast path. */
static NOINLINE void maybe_delay(volatile struct delay_site *site) {
    int period = site->period = (int)min_size(2 * (size_t)site->period + 1, MAX_PERIOD);
    site->countdown = (int)random_below((size_t)period);
    if (random_below(48))
        return;
    delay_count++;
    size_t choice = random_below(64);
    struct timespec time = {0, (long)random_below(choice ? 100 * MICROSECOND : 3 * MILLISECOND)};
    if (choice < 48)
        PRESERVE_ERRNO(__real_syscall(SYS_nanosleep, &time, nullptr));
    else
        for (size_t spins = random_below(1000); spins; spins--)
            AO_spin_hint();
}

void __sanitizer_cov_trace_pc(void) {
    volatile struct delay_site *site =
        &delay_sites[(uintptr_t)__builtin_return_address(0) / 8 % DELAY_SITE_COUNT];
    if (--site->countdown < 0 && is_started)
        maybe_delay(site);
}

static bool should_fail(size_t one_in, atomic_size_t *count, int error) {
    if (!is_started || random_below(one_in))
        return false;
    ++*count;
    errno = error;
    return true;
}

void *__wrap_mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset) {
    bool any_may_fail = is_started && first_failing_mmap && ++mmap_count >= first_failing_mmap;
    /* An arena is requested at twice its size, for alignment, and then at its exact size. */
    bool is_huge = size > HUGE_THRESHOLD_BYTES && size != ARENA_BYTES;
    return (any_may_fail || is_huge) && should_fail(2, &mmap_failures, ENOMEM)
               ? MAP_FAILED
               : __real_mmap(hint, size, protection, flags, file, offset);
}

void *__wrap_mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = va_arg(arguments, void *);
    va_end(arguments);
    if (!should_fail(3, &remap_or_advise_failures, ENOMEM))
        return __real_mremap(start, size, new_size, flags, target);
    /* With MREMAP_FIXED, the kernel unmaps the target range before it can fail. */
    if (flags & MREMAP_FIXED)
        munmap(target, new_size);
    return MAP_FAILED;
}

int __wrap_madvise(void *start, size_t size, int advice) {
    return (int)__wrap_syscall(SYS_madvise, start, size, (long)advice);
}

long __wrap_syscall(long number, ...) {
    long values[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_madvise && should_fail(4, &remap_or_advise_failures, EINVAL))
        return -1;
    return __real_syscall(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

static typeof(pthread_create) *libc_pthread_create;

static int create_thread_or_fail(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*function)(void *), void *argument) {
    return PRESERVE_ERRNO(should_fail(4, &thread_failures, EAGAIN))
               ? EAGAIN
               : libc_pthread_create(thread, attributes, function, argument);
}

/* dusk resolves libc's pthread_create with dlsym, for its own threads and the program's. */
void *__wrap_dlsym(void *scope, const char *name) {
    void *address = __real_dlsym(scope, name);
    if (scope != RTLD_NEXT || strcmp(name, "pthread_create") != 0)
        return address;
    libc_pthread_create = address;
    return (void *)create_thread_or_fail;
}
