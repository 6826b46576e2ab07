/* The scheduler in the child of a fork. */
#include <signal.h>

#include <sys/wait.h>

#include "runtime/tasks.h"
#include "support/process.h"

static dusk_chan *chan;
static atomic_int counter;
static atomic_bool must_stop;

static pid_t fork_checked(void) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (!child)
        alarm(30);
    return child;
}

static int wait_for_status(pid_t child) {
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

static int run_in_child(void (*function)(void)) {
    pid_t child = fork_checked();
    if (!child) {
        function();
        _exit(0);
    }
    return wait_for_status(child);
}

struct request {
    int descriptor;
    dusk_waitgroup *group;
};

static void write_after_sleep(void *argument) {
    const struct request *request = argument;
    dusk_sleep(DUSK_MILLISECOND);
    REQUIRE(dusk_write(request->descriptor, "x", 1, DUSK_NEVER) == 1);
    dusk_waitgroup_done(request->group);
}

static void use_goroutines_timers_and_io(void) {
    int pipe_ends[2];
    char byte = 0;
    dusk_waitgroup group = {};
    REQUIRE(pipe(pipe_ends) == 0);
    dusk_waitgroup_add(&group, 1);
    dusk_go_copy(write_after_sleep, &(struct request){pipe_ends[1], &group});
    REQUIRE(dusk_read(pipe_ends[0], &byte, 1, DUSK_NEVER) == 1 && byte == 'x');
    dusk_waitgroup_wait(&group);
}

static void close_all_and_serve(void) {
    for (int descriptor = 3; descriptor < 64; descriptor++)
        close(descriptor);
    use_goroutines_timers_and_io();
}

static void daemonize_and_serve(void) {
    REQUIRE(setsid() > 0 && run_in_child(close_all_and_serve) == 0);
    use_goroutines_timers_and_io();
    REQUIRE(run_in_child(close_all_and_serve) == 0);
}

static void read_byte(void *descriptor) {
    char byte = 0;
    REQUIRE(dusk_read(*(int *)descriptor, &byte, 1, DUSK_NEVER) == 1);
    counter++;
}

static void check_daemon(void) {
    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    task_start(read_byte, pipe_ends);
    wait_for_dump_lines("waiting for a descriptor", 1);
    REQUIRE(run_in_child(daemonize_and_serve) == 0);
    REQUIRE(counter == 0 && write(pipe_ends[1], "x", 1) == 1);
    task_wait_all();
}

CASE(a_daemon_uses_the_scheduler) {
    check_daemon();
}

GO_CASE(a_daemon_forked_by_a_goroutine_uses_the_scheduler, .options = "GOMAXPROCS=1") {
    check_daemon();
}

static void require_one_thread(void) {
    REQUIRE(process_count_threads() == 1);
}

GO_CASE(a_child_that_ignores_the_scheduler_has_one_thread) {
    REQUIRE(run_in_child(require_one_thread) == 0);
}

CASE(a_child_of_a_process_without_goroutines_can_start_them) {
    dusk_sleep(1);
    REQUIRE(run_in_child(use_goroutines_timers_and_io) == 0);
}

static void exit_after_sleep(void *) {
    dusk_sleep(DUSK_MILLISECOND);
    counter++;
}

static void exit_with_counter(void) {
    _exit(counter);
}

static void fork_and_return(void *child) {
    if (!(*(pid_t *)child = fork_checked())) {
        REQUIRE(atexit(exit_with_counter) == 0);
        dusk_go(exit_after_sleep, nullptr);
    }
}

CASE(a_child_ends_with_its_last_goroutine) {
    pid_t child = 0;
    task_start(fork_and_return, &child);
    task_wait_all();
    int status = wait_for_status(child);
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 1);
}

static void receive_for_ever(void) {
    dusk_chan_recv(nullptr, nullptr);
}

GO_CASE(a_deadlock_in_a_child_is_reported, .stderr_pattern = "deadlock.*[[:space:]]goroutine 1 ") {
    REQUIRE(WTERMSIG(run_in_child(receive_for_ever)) == SIGABRT);
}

static dusk_mutex mutex, cond_mutex;
static dusk_rwmutex read_locked, write_locked;
static dusk_cond cond;
static dusk_waitgroup group;

enum wait_kind { RECEIVE, SELECT, MUTEX, COND, WAITGROUP, READ_LOCK, WRITE_LOCK, WAIT_KIND_COUNT };

static void wait_once(void *kind) {
    switch (NUMBER(kind) % WAIT_KIND_COUNT) {
    case RECEIVE:
        dusk_chan_recv(chan, nullptr);
        break;
    case SELECT:
        dusk_chan_recv_until(chan, nullptr, dusk_after(600 * DUSK_SECOND));
        break;
    case MUTEX:
        dusk_mutex_lock(&mutex);
        dusk_mutex_unlock(&mutex);
        break;
    case COND:
        dusk_mutex_lock(&cond_mutex);
        dusk_cond_wait(&cond, &cond_mutex);
        dusk_mutex_unlock(&cond_mutex);
        break;
    case WAITGROUP:
        dusk_waitgroup_wait(&group);
        break;
    case READ_LOCK:
        dusk_rwmutex_read_lock(&write_locked);
        dusk_rwmutex_read_unlock(&write_locked);
        break;
    default:
        dusk_rwmutex_lock(&read_locked);
        dusk_rwmutex_unlock(&read_locked);
    }
    counter++;
}

static void *wait_once_on_thread(void *kind) {
    wait_once(kind);
    return nullptr;
}

static void release_waiters(int receiver_count) {
    for (int i = 0; i < receiver_count; i++)
        dusk_chan_send(chan, nullptr);
    dusk_mutex_unlock(&mutex);
    dusk_cond_signal(&cond);
    dusk_waitgroup_done(&group);
    dusk_rwmutex_unlock(&write_locked);
    dusk_rwmutex_read_unlock(&read_locked);
}

static void reuse_objects_in_child(void) {
    char *text = read_goroutine_dump();
    REQUIRE_THAT(!*text, "%s", text);
    REQUIRE(dusk_chan_try_send(chan, nullptr) == DUSK_CHAN_NOT_READY);
    for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
        dusk_go(wait_once, ARGUMENT(kind));
    wait_for_dump_lines("[waiting", WAIT_KIND_COUNT);
    release_waiters(2);
    wait_for_count(&counter, WAIT_KIND_COUNT);
    REQUIRE(dusk_rwmutex_try_lock(&write_locked) && dusk_rwmutex_try_lock(&read_locked));
    dusk_chan_destroy(chan);
}

CASE(the_parents_waiters_do_not_exist_in_the_child) {
    chan = dusk_chan_create(0, 0);
    dusk_mutex_lock(&mutex);
    dusk_waitgroup_add(&group, 1);
    dusk_rwmutex_lock(&write_locked);
    dusk_rwmutex_read_lock(&read_locked);
    task_start_many(wait_once, WAIT_KIND_COUNT);
    pthread_t thread = start_thread(wait_once_on_thread, ARGUMENT(RECEIVE));
    wait_for_dump_lines("[waiting to receive", 3);
    wait_for_dump_lines("[waiting on a cond", 1);
    wait_for_dump_lines("[waiting", WAIT_KIND_COUNT + 1);
    REQUIRE(run_in_child(reuse_objects_in_child) == 0);
    release_waiters(3);
    task_wait_all();
    join_thread(thread);
    REQUIRE(counter == WAIT_KIND_COUNT + 1);
}

static dusk_timer *ticker, *call_timer;
static dusk_context *context;

static void increment_counter(void *) {
    counter++;
}

static void check_timers_in_child(void) {
    while (!dusk_context_error(context))
        usleep(1000);
    for (int tick = 0; tick < 3; tick++)
        REQUIRE(dusk_chan_recv(dusk_timer_chan(ticker), nullptr));
    REQUIRE(!dusk_timer_reset(call_timer, 0));
    wait_for_count(&counter, 1);
}

CASE(a_child_inherits_timers_but_not_their_calls) {
    ticker = dusk_ticker_create(DUSK_MILLISECOND);
    call_timer = dusk_timer_create_call(600 * DUSK_SECOND, increment_counter, nullptr);
    context = dusk_context_new_until(nullptr, dusk_after(50 * DUSK_MILLISECOND));
    REQUIRE(run_in_child(check_timers_in_child) == 0);
    REQUIRE(dusk_timer_stop(call_timer));
}

static void exchange_until_stopped(void *index) {
    long value = 7;
    dusk_case cases[] = {DUSK_SEND(chan, &value), DUSK_RECV(chan, &value)};
    while (!must_stop) {
        dusk_select_until(&cases[NUMBER(index) % 2], 1, dusk_after(DUSK_MILLISECOND));
        list_check(list_create(10), 10);
    }
}

static void send_sequence(void *) {
    for (long value = 100; value < 200; value++)
        dusk_chan_send(chan, &value);
}

static void reuse_busy_channel(void) {
    struct node *list = list_create(1000);
    long value = 0;
    while (dusk_chan_try_recv(chan, &value) == DUSK_CHAN_OK)
        REQUIRE(value == 7);
    dusk_go(send_sequence, nullptr);
    for (long expected = 100; expected < 200; expected++)
        REQUIRE(dusk_chan_recv(chan, &value) && value == expected);
    dusk_collect();
    list_check(list, 1000);
}

static void exec_shell(void) {
    execlp("sh", "sh", "-c", "kill -TERM $$", nullptr);
}

GO_CASE(a_child_finds_a_busy_channel_consistent, .options = "GOMAXPROCS=4") {
    chan = dusk_chan_new(sizeof(long), 2);
    for (int i = 0; i < 8; i++)
        task_start_with(exchange_until_stopped, ARGUMENT(i),
                        (struct dusk_go_options){.private_stack = i < 4});
    for (int i = 0; i < 50; i++)
        REQUIRE(run_in_child(reuse_busy_channel) == 0);
    REQUIRE(run_in_child(exec_shell) == SIGTERM);
    must_stop = true;
    task_wait_all();
}

/* Large blocks bypass glibc's thread cache, so most of the time passes under an arena's lock. */
static void allocate_until_stopped(void *) {
    for (counter++; !must_stop;) {
        void *volatile block = malloc(64 * KIB);
        free(block);
    }
}

CASE(a_preempted_goroutine_may_hold_a_lock_that_fork_takes, .options = "GOMAXPROCS=1") {
    task_start_many(allocate_until_stopped, 3);
    wait_for_count(&counter, 3);
    for (int i = 0; i < 10; i++)
        REQUIRE(run_in_child(use_goroutines_timers_and_io) == 0);
    must_stop = true;
    task_wait_all();
}

static void *collect_until_stopped(void *) {
    while (!must_stop)
        dusk_collect();
    return nullptr;
}

static void *fork_repeatedly(void *) {
    for (int round = 0; round < 100; round++) {
        pid_t child = fork_checked();
        if (!child)
            _exit(0);
        REQUIRE(wait_for_status(child) == 0);
    }
    return nullptr;
}

/* A fork that finds a pause in progress releases libc's stream list, which another fork takes. */
CASE(threads_fork_concurrently_during_pauses) {
    constexpr int FORKING_THREAD_COUNT = 4;
    pthread_t collector = {};
    pthread_t threads[FORKING_THREAD_COUNT];
    REQUIRE(pthread_create(&collector, nullptr, collect_until_stopped, nullptr) == 0);
    for (int i = 0; i < FORKING_THREAD_COUNT; i++)
        REQUIRE(pthread_create(&threads[i], nullptr, fork_repeatedly, nullptr) == 0);
    for (int i = 0; i < FORKING_THREAD_COUNT; i++)
        REQUIRE(pthread_join(threads[i], nullptr) == 0);
    must_stop = true;
    REQUIRE(pthread_join(collector, nullptr) == 0);
}
