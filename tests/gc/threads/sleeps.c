/* Cycles run while a thread is in one of libc's waits, and the wait is not interrupted. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <threads.h>
#include <unistd.h>

#include "probe.h"

enum { WAIT_MS = 200 };

static const struct timespec wait_time = {0, WAIT_MS * 1000000L};
static atomic_int stage;

static struct timespec get_deadline(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    long nanoseconds = time.tv_nsec + wait_time.tv_nsec;
    return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

enum socket_call { SOCKET_READ, SOCKET_RECV, SOCKET_FGETS, SOCKET_FFLUSH };

static bool times_out_on_socket(enum socket_call call) {
    int ends[2];
    char text[4096] = {};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct timeval limit = {0, WAIT_MS * 1000L};
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0);
    if (call == SOCKET_READ || call == SOCKET_RECV)
        return (call == SOCKET_READ ? read(ends[0], text, 1) : recv(ends[0], text, 1, 0)) < 0 &&
               errno == EAGAIN;
    while (send(ends[0], text, sizeof text, MSG_DONTWAIT) > 0) {
    }
    FILE *stream = fdopen(ends[0], "r+");
    REQUIRE(stream);
    bool has_failed = call == SOCKET_FGETS ? !fgets(text, sizeof text, stream)
                                           : fputs("text", stream) >= 0 && fflush(stream) != 0;
    bool has_timed_out = has_failed && errno == EAGAIN;
    __fpurge(stream);
    fclose(stream);
    return has_timed_out;
}

enum { WAIT_KIND_COUNT = 18 };

static bool waits_until_timeout(uintptr_t wait_kind) {
    struct epoll_event event;
    struct timespec until = get_deadline();
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    sigset_t all;
    sigfillset(&all);
    /* clang-format off */
    switch (wait_kind) {
    case 0: return sleep(1) == 0;
    case 1: return usleep(WAIT_MS * 1000) == 0;
    case 2: return nanosleep(&wait_time, nullptr) == 0;
    case 3: return clock_nanosleep(CLOCK_MONOTONIC, 0, &wait_time, nullptr) == 0;
    case 4: return thrd_sleep(&wait_time, nullptr) == 0;
    case 5: return poll(nullptr, 0, WAIT_MS) == 0;
    case 6: return ppoll(nullptr, 0, &wait_time, &all) == 0;
    case 7: return select(0, nullptr, nullptr, nullptr, &(struct timeval){0, WAIT_MS * 1000L}) == 0;
    case 8: return pselect(0, nullptr, nullptr, nullptr, &wait_time, nullptr) == 0;
    case 9: return epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0;
    case 10: return epoll_pwait(epoll_create1(0), &event, 1, WAIT_MS, nullptr) == 0;
    case 11: return sem_timedwait(&semaphore, &until) < 0 && errno == ETIMEDOUT;
    case 12: return sem_clockwait(&semaphore, CLOCK_REALTIME, &until) < 0 && errno == ETIMEDOUT;
    case 13: return sigtimedwait(&all, nullptr, &wait_time) < 0 && errno == EAGAIN;
    default: return times_out_on_socket((enum socket_call)(wait_kind - 14));
    }
    /* clang-format on */
}

static void *wait_with_list(void *wait_kind) {
    struct node *list = list_create(100);
    REQUIRE_THAT(waits_until_timeout((uintptr_t)wait_kind), "wait %zu: %s", (uintptr_t)wait_kind,
                 strerror(errno));
    list_check(list, 100);
    stage++;
    return nullptr;
}

CASE(no_wait_is_interrupted, .options = "verify=1") {
    for (uintptr_t wait_kind = 0; wait_kind < WAIT_KIND_COUNT; wait_kind++)
        start_thread(wait_with_list, (void *)wait_kind);
    collect_until(&stage, WAIT_KIND_COUNT);
}

static void *sleep_repeatedly(void *unused) {
    for (int sleep_count = 0; sleep_count < 3000; sleep_count++)
        REQUIRE(nanosleep(&(struct timespec){0, 1000}, nullptr) == 0);
    stage++;
    return unused;
}

CASE(no_pause_that_races_the_start_of_a_sleep_interrupts_it) {
    start_thread(sleep_repeatedly, nullptr);
    start_thread(sleep_repeatedly, nullptr);
    collect_until(&stage, 2);
}

static int ends[2];

static void *read_into_collected(void *unused) {
    char *block = dusk_new_bytes(4 * KIB);
    stage = 1;
    REQUIRE(read(ends[0], block + 100, 6) == 6);
    dusk_collect();
    REQUIRE(block[99] == 0 && strcmp(block + 100, "hello") == 0);
    return unused;
}

CASE(read_fills_a_collected_block_in_mid_cycle, .options = "stress=1,verify=1") {
    REQUIRE(pipe(ends) == 0);
    pthread_t thread = start_thread(read_into_collected, nullptr);
    collect_until(&stage, 1);
    make_garbage(MIB);
    REQUIRE(write(ends[1], "hello", 6) == 6);
    join_thread(thread);
}

static void *volatile global;
static watch watched;
static sigjmp_buf escape;

/* A thread that still counted as asleep would have neither this frame nor its registers read. */
static NOT_INLINED void hold_deep_in_stack(void) {
    void *volatile frame[KIB];
    frame[0] = global;
    global = nullptr;
    stage = 2;
    spin_until_at_least(&stage, 3);
    dusk_keep_alive(frame[0]);
}

static void hold_in_handler(int) {
    hold_deep_in_stack();
}

static void jump_out(int) {
    siglongjmp(escape, 1);
}

static void hold_in_cleanup(void *) {
    hold_deep_in_stack();
}

static void *sleep_until_interrupted(void *unused) {
    pthread_cleanup_push(hold_in_cleanup, nullptr);
    if (sigsetjmp(escape, true)) {
        hold_deep_in_stack();
        REQUIRE(usleep(1000) == 0);
    } else {
        stage = 1;
        while (stage < 3)
            poll(nullptr, 0, 500);
    }
    pthread_cleanup_pop(false);
    /* This runs whatever cleanup the jump has left behind. */
    pthread_exit(unused);
}

static void interrupt_sleeper(void (*handler)(int)) {
    watched = watch_new_in(&global);
    pthread_t thread = start_thread(sleep_until_interrupted, nullptr);
    spin_until_at_least(&stage, 1);
    usleep(20000);
    if (handler)
        REQUIRE(signal(SIGUSR1, handler) != SIG_ERR && pthread_kill(thread, SIGUSR1) == 0);
    else
        REQUIRE(pthread_cancel(thread) == 0);
    spin_until_at_least(&stage, 2);
    REQUIRE_KEPT(watched);
    stage = 3;
    REQUIRE(join_thread(thread) == (handler ? nullptr : PTHREAD_CANCELED));
    REQUIRE_FREED(watched);
}

CASE(a_handler_interrupts_a_sleep) {
    interrupt_sleeper(hold_in_handler);
}

CASE(a_handler_jumps_out_of_a_sleep) {
    interrupt_sleeper(jump_out);
}

CASE(a_sleeping_thread_is_cancelled) {
    interrupt_sleeper(nullptr);
}
