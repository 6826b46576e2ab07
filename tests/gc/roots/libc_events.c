/* Timers, message queues, queued signals, AIO, epoll, and the stacks and results of threads. */
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mapped.h"
#include "roots/libc_calls.h"

static atomic_int callback_count;

static void count_callback(union sigval value) {
    REQUIRE(value.sival_ptr == watch_reveal(watched) && watch_is_alive(watched));
    callback_count++;
}

/* SIGEV_THREAD or SIGEV_SIGNAL. */
static int notify_kind;

static struct sigevent create_event(void) {
    struct sigevent event = {.sigev_notify = notify_kind, .sigev_signo = SIGUSR1};
    event.sigev_value.sival_ptr = create_watched_block(64);
    if (notify_kind == SIGEV_THREAD)
        event.sigev_notify_function = count_callback;
    return event;
}

static sigset_t get_signal_set(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return set;
}

static void block_signal(void) {
    sigset_t set = get_signal_set();
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, nullptr) == 0);
}

static void accept_signal(void) {
    sigset_t set = get_signal_set();
    siginfo_t info;
    REQUIRE(sigwaitinfo(&set, &info) == SIGUSR1 && info.si_ptr == watch_reveal(watched));
}

/* A signal is first left pending. */
static void receive_notification(void) {
    if (notify_kind == SIGEV_THREAD) {
        collect_until(&callback_count, 1);
    } else {
        require_kept_beyond_grace_period();
        call_and_scrub(accept_signal);
    }
    callback_count = 0;
}

static void check_both_kinds(void (*check)(void)) {
    block_signal();
    notify_kind = SIGEV_SIGNAL;
    check();
    notify_kind = SIGEV_THREAD;
    check();
}

static timer_t timer;

static void create_timer(void) {
    struct sigevent event = create_event();
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

static void delete_timer(void) {
    REQUIRE(timer_delete(timer) == 0);
}

static void check_timer(void) {
    call_and_scrub(create_timer);
    for (int i = 0; i < (notify_kind == SIGEV_THREAD ? 2 : 1); i++) {
        REQUIRE_KEPT(watched);
        REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, nullptr) == 0);
        receive_notification();
    }
    call_and_scrub(delete_timer);
    collect_until_freed();
}

CASE(a_timer_keeps_its_value_until_it_is_deleted) {
    check_both_kinds(check_timer);
}

CASE(a_child_process_releases_the_value_of_its_parents_timer) {
    notify_kind = SIGEV_SIGNAL;
    call_and_scrub(create_timer);
    pid_t child = fork();
    if (child == 0) {
        scrub();
        REQUIRE_FREED(watched);
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE_KEPT(watched);
}

static mqd_t queue;

static void request_queue_notification(void) {
    struct sigevent event = create_event();
    REQUIRE(mq_notify(queue, &event) == 0);
}

static void cancel_queue_notification(void) {
    REQUIRE(mq_notify(queue, nullptr) == 0);
}

static void close_queue(void) {
    REQUIRE(mq_close(queue) == 0);
}

static void check_queue(void) {
    char name[32];
    snprintf(name, sizeof name, "/dusk-test-%d", getpid());
    queue =
        mq_open(name, O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    REQUIRE(queue >= 0 && mq_unlink(name) == 0);
    call_and_scrub(request_queue_notification);
    REQUIRE_KEPT(watched);
    call_and_scrub(cancel_queue_notification);
    collect_until_freed();

    call_and_scrub(request_queue_notification);
    REQUIRE(mq_send(queue, "x", 1, 0) == 0);
    call_and_scrub(close_queue);
    receive_notification();
    collect_until_freed();
}

CASE(a_message_queue_keeps_its_value_until_it_is_delivered_or_cancelled) {
    check_both_kinds(check_queue);
}

static void queue_signal(void) {
    REQUIRE(sigqueue(getpid(), SIGUSR1, create_event().sigev_value) == 0);
}

CASE(a_queued_signal_keeps_its_value_while_it_is_pending) {
    block_signal();
    notify_kind = SIGEV_SIGNAL;
    call_and_scrub(queue_signal);
    receive_notification();
    collect_until_freed();
}

#ifdef __GLIBC__
static void queue_thread_signal(void) {
    REQUIRE(pthread_sigqueue(pthread_self(), SIGUSR1, create_event().sigev_value) == 0);
}

static void *require_kept_on_this_thread(void *) {
    require_kept_beyond_grace_period();
    return nullptr;
}

/* The cycles run on another thread, whose own set of pending signals is empty. */
CASE(a_signal_queued_for_one_thread_keeps_its_value_while_it_is_pending) {
    block_signal();
    notify_kind = SIGEV_SIGNAL;
    call_and_scrub(queue_thread_signal);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, require_kept_on_this_thread, nullptr) == 0);
    REQUIRE(pthread_join(thread, nullptr) == 0);
    call_and_scrub(accept_signal);
    collect_until_freed();
}
#endif

static int pipe_ends[2];
static watch control_block, buffer;
static bool uses_list;

static void begin_read(void) {
    struct aiocb *block = create_watched_block(sizeof *block);
    control_block = watched;
    *block =
        (struct aiocb){.aio_fildes = pipe_ends[0], .aio_lio_opcode = LIO_READ, .aio_nbytes = 1};
    block->aio_buf = create_watched_block(64);
    buffer = watched;
    void *volatile buffer_root = (void *)block->aio_buf;
    /* musl reads it when the list completes. */
    struct sigevent *event = map_unscanned(sizeof *event);
    *event = create_event();
    block->aio_sigevent = uses_list ? (struct sigevent){.sigev_notify = SIGEV_NONE} : *event;
    REQUIRE((uses_list ? lio_listio(LIO_NOWAIT, &block, 1, event) : aio_read(block)) == 0);

    (void)buffer_root;
}

static void check_read(void) {
    call_and_scrub(begin_read);
    if (notify_kind == SIGEV_THREAD)
        require_kept_beyond_grace_period();
    REQUIRE(watch_is_alive(control_block) && watch_is_alive(buffer));
    REQUIRE(write(pipe_ends[1], "x", 1) == 1);
    receive_notification();
}

/* libc's idle worker thread may have stale copies on its stack, until it ends after a second. */
static void check_reads(void) {
    REQUIRE(pipe(pipe_ends) == 0);
    check_both_kinds(check_read);
    collect_until_freed();
    watched = buffer;
    collect_until_freed();
    watched = control_block;
    collect_until_freed();
}

CASE(an_asynchronous_read_keeps_its_memory_until_it_completes) {
    check_reads();
}

CASE(a_list_of_asynchronous_reads_keeps_its_memory_until_it_completes) {
    uses_list = true;
    check_reads();
}

static struct aiocb reused_block;

static void read_into_watched_block(void) {
    char *bytes = create_watched_block(64);
    reused_block = (struct aiocb){.aio_fildes = pipe_ends[0], .aio_buf = bytes, .aio_nbytes = 1};
    reused_block.aio_sigevent.sigev_notify = SIGEV_NONE;
    REQUIRE(aio_read(&reused_block) == 0 && write(pipe_ends[1], "x", 1) == 1);
    while (aio_error(&reused_block) == EINPROGRESS)
        dusk_collect();
    REQUIRE(aio_return(&reused_block) == 1 && *bytes == 'x');
}

/* The control block is in progress again, so polling it would never release the first buffer. */
CASE(aio_return_releases_the_buffer) {
    static char byte;
    REQUIRE(pipe(pipe_ends) == 0);
    call_and_scrub(read_into_watched_block);
    reused_block.aio_buf = &byte;
    REQUIRE(aio_read(&reused_block) == 0);
    collect_until_freed();
}

static int epoll;

static void change_registration(int operation) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = create_watched_block(64)};
    REQUIRE(epoll_ctl(epoll, operation, pipe_ends[0], &event) == 0);
}

static void add_registration(void) {
    change_registration(EPOLL_CTL_ADD);
}

static void modify_registration(void) {
    change_registration(EPOLL_CTL_MOD);
}

static void add_duplicate_registration(void) {
    REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, pipe_ends[0], &(struct epoll_event){}) == -1);
}

static void delete_registration(void) {
    REQUIRE(epoll_ctl(epoll, EPOLL_CTL_DEL, pipe_ends[0], nullptr) == 0);
}

CASE(epoll_keeps_its_data_until_it_is_replaced_deleted_or_closed) {
    epoll = epoll_create1(EPOLL_CLOEXEC);
    REQUIRE(pipe(pipe_ends) == 0);
    call_and_scrub(add_registration);
    call_and_scrub(add_duplicate_registration);
    require_kept_beyond_grace_period();
    watch first_data = watched;
    call_and_scrub(modify_registration);
    REQUIRE_FREED(first_data);
    REQUIRE_KEPT(watched);
    call_and_scrub(delete_registration);
    REQUIRE_FREED(watched);
    call_and_scrub(add_registration);
    REQUIRE(close(pipe_ends[0]) == 0);
    collect_until_freed();
}

CASE(epoll_keeps_its_data_while_a_duplicate_of_the_target_is_open) {
    epoll = epoll_create1(EPOLL_CLOEXEC);
    REQUIRE(pipe(pipe_ends) == 0);
    call_and_scrub(add_registration);
    int duplicate = dup(pipe_ends[0]);
    REQUIRE(duplicate >= 0 && close(pipe_ends[0]) == 0);
    /* A container's seccomp filter may refuse kcmp. Type 1 compares address spaces. */
    if (syscall(SYS_kcmp, getpid(), getpid(), 1, 0L, 0L) == 0)
        require_kept_beyond_grace_period();
    REQUIRE(close(duplicate) == 0);
    collect_until_freed();
}

static void set_signal_stack(void) {
    stack_t stack = {.ss_sp = create_watched_block(64 * KIB), .ss_size = 64 * KIB};
    REQUIRE(sigaltstack(&stack, nullptr) == 0);
}

CASE(a_signal_stack_is_kept_until_it_is_disabled) {
    call_and_scrub(set_signal_stack);
    REQUIRE_KEPT(watched);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0);
    REQUIRE_FREED(watched);
}

static uintptr_t inverted_thread;
static atomic_int thread_id;

static void *publish_thread_id(void *) {
    thread_id = gettid();
    return nullptr;
}

static void start_on_collected_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstack(&attributes, create_watched_block(MIB), MIB) == 0);
    REQUIRE(pthread_create(&thread, &attributes, publish_thread_id, nullptr) == 0);
    inverted_thread = ~(uintptr_t)thread;
}

static void join_hidden_thread(void) {
    join_thread((pthread_t)~inverted_thread);
}

static void wait_for_thread_exit(void) {
    collect_until(&thread_id, 1);
    while (tgkill(getpid(), thread_id, 0) == 0)
        dusk_collect();
}

CASE(a_threads_stack_is_kept_until_it_is_joined) {
    call_and_scrub(start_on_collected_stack);
    wait_for_thread_exit();
    REQUIRE_KEPT(watched);
    call_and_scrub(join_hidden_thread);
    collect_until_freed();
}

static constexpr size_t DETACHED_COUNT = 1000;
static watch results[DETACHED_COUNT];
static atomic_int started_count;

static void *return_block_after_delay(void *argument) {
    size_t index = (uintptr_t)argument;
    void *result = dusk_new_bytes(64);
    results[index] = watch_object(result);
    started_count++;
    for (volatile size_t spins = index % 50 * 10; spins;)
        spins--;
    return result;
}

CASE(a_thread_that_ends_while_it_is_detached_leaves_no_root) {
    for (size_t i = 0; i < DETACHED_COUNT; i++) {
        pthread_t thread = start_thread(return_block_after_delay, (void *)i);
        spin_until_at_least(&started_count, (int)i + 1);
        REQUIRE(pthread_detach(thread) == 0);
    }
    for (size_t i = 0; i < DETACHED_COUNT; i++) {
        watched = results[i];
        if (watch_is_alive(watched))
            collect_until_freed();
    }
}
