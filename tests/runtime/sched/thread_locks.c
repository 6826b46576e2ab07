/* A goroutine is pinned while it holds a lock that belongs to its thread. */
#include <stdio.h>
#include <threads.h>
#include <time.h>

#include "runtime/tasks.h"
#include "support/text.h"

#ifdef __GLIBC__
#include <printf.h>
#endif

static bool is_pinned(void) {
    char *text = read_goroutine_dump();
    char *line = text_format("goroutine %lu [running, pinned]", dusk_goroutine_id());
    bool is_found = strstr(text, line);
    free(line);
    free(text);
    return is_found;
}

#define REQUIRE_PINNED_BETWEEN(lock, unlock)    \
    do {                                        \
        REQUIRE((lock) == 0 && is_pinned());    \
        REQUIRE((unlock) == 0 && !is_pinned()); \
    } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const struct timespec deadline = {.tv_sec = INT32_MAX};

GO_CASE(each_way_to_take_a_mutex_pins) {
    REQUIRE_PINNED_BETWEEN(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex));
    REQUIRE_PINNED_BETWEEN(pthread_mutex_trylock(&mutex), pthread_mutex_unlock(&mutex));
    REQUIRE_PINNED_BETWEEN(pthread_mutex_timedlock(&mutex, &deadline),
                           pthread_mutex_unlock(&mutex));
    mtx_t c11_mutex;
    REQUIRE(mtx_init(&c11_mutex, mtx_timed) == thrd_success);
    REQUIRE_PINNED_BETWEEN(mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex));
    REQUIRE_PINNED_BETWEEN(mtx_trylock(&c11_mutex), mtx_unlock(&c11_mutex));
    REQUIRE_PINNED_BETWEEN(mtx_timedlock(&c11_mutex, &deadline), mtx_unlock(&c11_mutex));
#ifdef __GLIBC__
    REQUIRE_PINNED_BETWEEN(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &deadline),
                           pthread_mutex_unlock(&mutex));
#endif
}

GO_CASE(each_way_to_take_a_rwlock_pins) {
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_rdlock(&lock), pthread_rwlock_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_tryrdlock(&lock), pthread_rwlock_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_timedrdlock(&lock, &deadline),
                           pthread_rwlock_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_wrlock(&lock), pthread_rwlock_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_trywrlock(&lock), pthread_rwlock_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_timedwrlock(&lock, &deadline),
                           pthread_rwlock_unlock(&lock));
#ifdef __GLIBC__
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_clockrdlock(&lock, CLOCK_MONOTONIC, &deadline),
                           pthread_rwlock_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_rwlock_clockwrlock(&lock, CLOCK_MONOTONIC, &deadline),
                           pthread_rwlock_unlock(&lock));
#endif
}

GO_CASE(spin_locks_and_stream_locks_pin) {
    pthread_spinlock_t lock;
    REQUIRE(pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE) == 0);
    REQUIRE_PINNED_BETWEEN(pthread_spin_lock(&lock), pthread_spin_unlock(&lock));
    REQUIRE_PINNED_BETWEEN(pthread_spin_trylock(&lock), pthread_spin_unlock(&lock));
    REQUIRE_PINNED_BETWEEN((flockfile(stdout), 0), (funlockfile(stdout), 0));
    REQUIRE_PINNED_BETWEEN(ftrylockfile(stdout), (funlockfile(stdout), 0));
}

GO_CASE(a_condition_wait_leaves_the_count_of_locks_unchanged) {
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    REQUIRE(pthread_cond_timedwait(&cond, &mutex, &(struct timespec){}) == ETIMEDOUT);
    REQUIRE_PINNED_BETWEEN(0, pthread_mutex_unlock(&mutex));
    mtx_t c11_mutex;
    cnd_t c11_cond;
    REQUIRE(mtx_init(&c11_mutex, mtx_plain) == thrd_success && cnd_init(&c11_cond) == thrd_success);
    REQUIRE(mtx_lock(&c11_mutex) == thrd_success);
    REQUIRE(cnd_timedwait(&c11_cond, &c11_mutex, &(struct timespec){}) == thrd_timedout);
    REQUIRE_PINNED_BETWEEN(0, mtx_unlock(&c11_mutex));
}

static void call_unpin(void *) {
    dusk_unpin();
}

GO_CASE(a_failed_lock_does_not_count_and_dusk_pin_is_independent) {
    pthread_mutex_lock(&mutex);
    REQUIRE(pthread_mutex_trylock(&mutex) == EBUSY);
    require_panic(call_unpin, nullptr, "dusk_unpin");
    dusk_pin();
    dusk_unpin();
    REQUIRE(is_pinned());
    dusk_pin();
    pthread_mutex_unlock(&mutex);
    REQUIRE(is_pinned());
    dusk_unpin();
    REQUIRE(!is_pinned());
}

constexpr int GOROUTINE_COUNT = 16;
static atomic_int owner_count, entry_count;

static void wait_as_only_owner(void) {
    pid_t thread = gettid();
    REQUIRE(++owner_count == 1);
    dusk_sleep(200 * DUSK_MICROSECOND);
    dusk_yield();
    REQUIRE(--owner_count == 0 && gettid() == thread);
    entry_count++;
}

static void run_contenders(void (*function)(void *), int expected_entry_count) {
    task_start_many(function, GOROUTINE_COUNT);
    task_wait_all();
    REQUIRE_THAT(entry_count == expected_entry_count, "%d", entry_count);
}

static void lock_recursively(void *) {
    REQUIRE(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_lock(&mutex) == 0);
    REQUIRE(pthread_mutex_unlock(&mutex) == 0);
    wait_as_only_owner();
    REQUIRE(pthread_mutex_unlock(&mutex) == 0);
}

CASE(a_recursive_mutex_excludes_across_a_wait) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&mutex, &attributes);
    run_contenders(lock_recursively, GOROUTINE_COUNT);
}

static void initialize_pinned(void) {
    REQUIRE(is_pinned());
    dusk_sleep(DUSK_MILLISECOND);
    entry_count++;
}

static void call_both_onces(void *) {
    static pthread_once_t posix_once = PTHREAD_ONCE_INIT;
    static once_flag c11_once = ONCE_FLAG_INIT;
    REQUIRE(pthread_once(&posix_once, initialize_pinned) == 0 && entry_count >= 1);
    call_once(&c11_once, initialize_pinned);
    REQUIRE(entry_count == 2 && !is_pinned());
}

CASE(a_once_function_is_pinned) {
    run_contenders(call_both_onces, 2);
}

static FILE *stream;

static ssize_t write_slowly(void *cookie, const char *, size_t size) {
    list_check(cookie, 100);
    wait_as_only_owner();
    return (ssize_t)size;
}

static void print_line(void *) {
    REQUIRE(fputs("text\n", stream) >= 0 && !is_pinned());
}

static NOT_INLINED void open_slow_stream(void) {
    stream = fopencookie(list_create(100), "w", (cookie_io_functions_t){.write = write_slowly});
    REQUIRE(stream && setvbuf(stream, nullptr, _IOLBF, 0) == 0);
}

CASE(a_stream_callback_excludes_across_a_wait_and_keeps_its_cookie) {
    open_slow_stream();
    dusk_collect();
    make_garbage(8 * MIB);
    run_contenders(print_line, GOROUTINE_COUNT);
    REQUIRE(fclose(stream) == 0);
}

#ifdef __GLIBC__

static int convert_slowly(FILE *output, const struct printf_info *, const void *const *) {
    wait_as_only_owner();
    return fputc('x', output) == 'x';
}

/* NOLINTNEXTLINE(readability-non-const-parameter): glibc's type. */
static int take_no_argument(const struct printf_info *, size_t, int *, int *) {
    return 0;
}

static void print_conversion(void *) {
    static const char *volatile format = "%Y";
    REQUIRE(fprintf(stream, format, 0) == 1);
}

CASE(a_printf_handler_excludes_across_a_wait) {
    stream = tmpfile();
    REQUIRE(stream && register_printf_specifier('Y', convert_slowly, take_no_argument) == 0);
    run_contenders(print_conversion, GOROUTINE_COUNT);
}

#endif
