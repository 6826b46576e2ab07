/* A program that loads dusk by dlopen, so that none of libc's calls is interposed. */
#include <dlfcn.h>
#include <dusk.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include "case.h"
#include "support/thread.h"

static void *library;
static void *volatile global;
static __thread void *volatile local_to_thread;
static dusk_weak *weak;
static atomic_int stage;

#define CALL(name, ...) ((typeof(name) *)dlsym(library, #name))(__VA_ARGS__)

static void load_library(void) {
    library = dlopen(LIBRARY, RTLD_NOW);
    REQUIRE_THAT(library, "%s", dlerror());
}

static void *make_object(void *unused) {
    global = CALL(dusk_new_bytes_slow, 64, false);
    weak = CALL(dusk_weak_new, global);
    return unused;
}

static void *collect_and_test_weak(void *) {
    CALL(dusk_collect);
    return (void *)(uintptr_t)(CALL(dusk_weak_get, weak) != nullptr);
}

/* On a thread that then ends, and leaves no stale pointer behind. */
static bool run_on_new_thread(void *(*function)(void *)) {
    void *result = nullptr;
    REQUIRE(pthread_join(start_thread(function, nullptr), &result) == 0);
    return result;
}

static void wait_for_stage(int value) {
    while (stage < value)
        sched_yield();
}

enum {
    ON_STACK,
    IN_THREAD_LOCAL,
    ATTACHED_AFTER_MASKING,
    MASKED,
    MASKED_AFTER_ATTACHING,
    HOLDER_KIND_COUNT
};

static void *hold(void *holder_kind) {
    void *volatile local = nullptr;
    sigset_t all;
    sigfillset(&all);
    if ((uintptr_t)holder_kind == ATTACHED_AFTER_MASKING || (uintptr_t)holder_kind == MASKED)
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
    wait_for_stage(1);
    if ((uintptr_t)holder_kind == ATTACHED_AFTER_MASKING ||
        (uintptr_t)holder_kind == MASKED_AFTER_ATTACHING)
        CALL(dusk_collect);
    if ((uintptr_t)holder_kind == MASKED_AFTER_ATTACHING)
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
    *((uintptr_t)holder_kind == IN_THREAD_LOCAL ? &local_to_thread : &local) = global;
    global = nullptr;
    stage = 2;
    while (stage == 2)
        usleep(1000);
    return nullptr;
}

CASE(threads_that_were_never_wrapped_hold_roots) {
    for (uintptr_t holder_kind = 0; holder_kind < HOLDER_KIND_COUNT; holder_kind++) {
        stage = 0;
        pthread_t holder = start_thread(hold, (void *)holder_kind);
        load_library();
        run_on_new_thread(make_object);
        stage = 1;
        wait_for_stage(2);
        REQUIRE(run_on_new_thread(collect_and_test_weak));
        stage = 3;
        pthread_join(holder, nullptr);
        REQUIRE(!run_on_new_thread(collect_and_test_weak));
    }
}

CASE(the_main_thread_holds_a_root_and_never_calls_dusk) {
    load_library();
    run_on_new_thread(make_object);
    void *volatile local = global;
    global = nullptr;
    REQUIRE(run_on_new_thread(collect_and_test_weak) && local);
}

static void *mask_and_pause(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    stage = 1;
    pause();
    return unused;
}

CASE(a_thread_that_masks_everything_and_never_calls_dusk_hangs_nothing) {
    start_thread(mask_and_pause, nullptr);
    wait_for_stage(1);
    load_library();
    run_on_new_thread(make_object);
    global = nullptr;
    REQUIRE(!run_on_new_thread(collect_and_test_weak));
}

static void *allocate_and_outlive_unloading(void *unused) {
    make_object(nullptr);
    stage = 1;
    wait_for_stage(2);
    return unused;
}

CASE(dusk_is_unloaded_while_its_threads_live_on, .options = "stress=1") {
    load_library();
    pthread_t thread = start_thread(allocate_and_outlive_unloading, nullptr);
    wait_for_stage(1);
    REQUIRE(dlclose(library) == 0);
    usleep(20000);
    stage = 2;
    pthread_join(thread, nullptr);
    load_library();
    REQUIRE(run_on_new_thread(collect_and_test_weak));
}

static void check_unknown_holder(void) {
    stage = 1;
    pthread_t holder = start_thread(hold, (void *)MASKED);
    wait_for_stage(2);
    REQUIRE(run_on_new_thread(collect_and_test_weak));
    stage = 3;
    join_thread(holder);
    REQUIRE(!run_on_new_thread(collect_and_test_weak));
}

CASE(an_unknown_thread_is_found_with_no_descriptor_free) {
    load_library();
    run_on_new_thread(make_object);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) == 0);
    check_unknown_holder();
}

/* musl keeps no list of the threads that have exited. */
#ifdef __GLIBC__

static void *return_object(void *) {
    void *object = global;
    global = nullptr;
    stage = gettid();
    return object;
}

CASE(the_result_of_an_unjoined_thread_is_a_root) {
    load_library();
    run_on_new_thread(make_object);
    pthread_t thread = start_thread(return_object, nullptr);
    wait_for_stage(1);
    while (tgkill(getpid(), stage, 0) == 0)
        sched_yield();
    REQUIRE(run_on_new_thread(collect_and_test_weak));
    REQUIRE(pthread_join(thread, nullptr) == 0);
    /* The next thread reuses the control block, which has the old result until that one returns. */
    run_on_new_thread(return_object);
    REQUIRE(!run_on_new_thread(collect_and_test_weak));
}

#endif

static void detach_in_destructor(void *) {
    CALL(dusk_detach_thread);
}

static void *attach_and_set_key(void *key) {
    CALL(dusk_attach_thread);
    REQUIRE(pthread_setspecific(*(pthread_key_t *)key, key) == 0);
    return nullptr;
}

/* The key is created after dusk's, so its destructor runs later. */
CASE(the_record_of_a_dead_detached_thread_hides_no_other) {
    load_library();
    run_on_new_thread(make_object);
    pthread_key_t key;
    REQUIRE(pthread_key_create(&key, detach_in_destructor) == 0);
    join_thread(start_thread(attach_and_set_key, &key));
    check_unknown_holder();
}

static void *accept_every_signal(void *) {
    sigset_t all;
    sigfillset(&all);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &all, nullptr) == 0);
    stage = 1;
    int signal = 0;
    REQUIRE(sigwait(&all, &signal) == 0 && signal == SIGUSR1);
    return nullptr;
}

CASE(a_signal_thread_accepts_no_signal_of_dusks) {
    pthread_t thread = start_thread(accept_every_signal, nullptr);
    wait_for_stage(1);
    load_library();
    for (int i = 0; i < 20; i++)
        CALL(dusk_collect);
    REQUIRE(pthread_kill(thread, SIGUSR1) == 0);
    join_thread(thread);
}

/* Elsewhere the number of an interrupted call is not a constant that dusk can read. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC_MINOR__ < 41

enum wait_kind { WAIT_SLEEP, WAIT_POLL, WAIT_SELECT, WAIT_STREAM, WAIT_PAUSE, WAIT_KIND_COUNT };

static constexpr int WAIT_MS = 150;

static bool times_out_on_stream(void) {
    int sockets[2];
    struct timeval timeout = {0, WAIT_MS * 1000L};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    REQUIRE(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    FILE *stream = fdopen(sockets[0], "r");
    REQUIRE(stream);
    bool has_timed_out = fgetc(stream) == EOF && errno == EAGAIN;
    fclose(stream);
    return has_timed_out;
}

static volatile sig_atomic_t has_signal;

static void note_signal(int) {
    has_signal = true;
}

static void *wait_without_interruption(void *kind) {
    switch ((uintptr_t)kind) {
    case WAIT_SLEEP:
        REQUIRE(usleep(WAIT_MS * 1000) == 0);
        break;
    case WAIT_POLL:
        REQUIRE(poll(nullptr, 0, WAIT_MS) == 0);
        break;
    case WAIT_SELECT:
        REQUIRE(select(0, nullptr, nullptr, nullptr, &(struct timeval){0, WAIT_MS * 1000L}) == 0);
        break;
    case WAIT_STREAM:
        REQUIRE(times_out_on_stream());
        break;
    default:
        REQUIRE(pause() < 0 && errno == EINTR && has_signal);
    }
    stage++;
    return nullptr;
}

/* The timeouts must expire although cycles come far more often. */
CASE(only_the_hosts_own_signal_interrupts_its_waits) {
    load_library();
    REQUIRE(signal(SIGUSR1, note_signal) == SIG_DFL);
    pthread_t last_thread = 0;
    for (uintptr_t kind = 0; kind < WAIT_KIND_COUNT; kind++)
        last_thread = start_thread(wait_without_interruption, (void *)kind);
    while (stage < WAIT_PAUSE)
        CALL(dusk_collect);
    while (stage == WAIT_PAUSE) {
        pthread_kill(last_thread, SIGUSR1);
        usleep(1000);
    }
}

#endif
