/* The process as a whole: deadlock, dumps, and its end. */
#include <signal.h>
#include <sys/wait.h>

#include "runtime/tasks.h"
#include "support/process.h"
#include "support/text.h"

static dusk_chan *chan;
static dusk_mutex mutex;
static atomic_int step;

static void receive_value(void *unused) {
    dusk_chan_recv(chan, unused);
}

static void lock_mutex(void *) {
    dusk_mutex_lock(&mutex);
}

static void *receive_on_thread(void *unused) {
    receive_value(unused);
    return nullptr;
}

CASE(a_deadlock_is_reported,
     .abort_pattern =
         "deadlock.*[[:space:]](thread [0-9]+ \\[waiting (to receive\\]|for a mutex\\]: "
         "main)[[:space:]]){2}"
         "goroutine 1 \\[waiting to receive\\]: receive_value at .*process.c:[0-9]+[[:space:]]"
         "goroutine 2 \\[waiting for a mutex\\]: lock_mutex at .*process.c:[0-9]+[[:space:]]") {
    chan = dusk_chan_new(0, 0);
    lock_mutex(nullptr);
    dusk_go(receive_value, nullptr);
    dusk_go(lock_mutex, nullptr);
    dusk_timer_destroy(dusk_timer_create(600 * DUSK_SECOND));
    start_thread(receive_on_thread, nullptr);
    lock_mutex(nullptr);
}

CASE(a_single_thread_can_deadlock,
     .abort_pattern = "deadlock.*[[:space:]]thread [0-9]+ \\[waiting on a NULL channel") {
    receive_value(nullptr);
}

GO_CASE(a_pinned_goroutine_can_deadlock, .abort_pattern = "\\[waiting in select, pinned\\]") {
    dusk_pin();
    dusk_select(nullptr, 0);
}

constexpr int64_t DELAY_NS = 400 * DUSK_MILLISECOND;

static void send_now(void *unused) {
    dusk_chan_send(chan, unused);
}

static void send_after_blocking(void *unused) {
    usleep(DELAY_NS / DUSK_MICROSECOND);
    send_now(unused);
}

static void *send_from_thread(void *unused) {
    send_after_blocking(unused);
    return nullptr;
}

static void send_after_reading(void *pipe_ends) {
    char byte = 0;
    REQUIRE(dusk_read(*(int *)pipe_ends, &byte, 1, DUSK_NEVER) == 1);
    send_now(nullptr);
}

CASE(a_possible_wake_up_prevents_a_deadlock_report) {
    chan = dusk_chan_create(0, 0);
    dusk_timer_create_call(DELAY_NS, send_now, nullptr);
    receive_value(nullptr);
    dusk_go(send_after_blocking, nullptr);
    receive_value(nullptr);
    pthread_t thread = start_thread(send_from_thread, nullptr);
    receive_value(nullptr);
    join_thread(thread);
    REQUIRE(dusk_chan_recv_until(chan, nullptr, dusk_after(DELAY_NS)) == DUSK_CHAN_NOT_READY);

    int pipe_ends[2];
    REQUIRE(pipe(pipe_ends) == 0);
    if (fork() == 0) {
        usleep(DELAY_NS / DUSK_MICROSECOND);
        _exit(write(pipe_ends[1], "x", 1) != 1);
    }
    dusk_go(send_after_reading, pipe_ends);
    receive_value(nullptr);
}

static void sleep_long(void *) {
    dusk_sleep(600 * DUSK_SECOND);
}

GO_CASE(a_dump_shows_each_goroutines_state, .options = "GOMAXPROCS=1,sysmon=0") {
    dusk_go(sleep_long, nullptr);
    wait_for_dump_lines("[sleeping]: sleep_long at ", 1);
    wait_for_dump_lines("[waiting for a waitgroup]: main", 1);
    (dusk_go)(lock_mutex, nullptr);
    char *text = read_goroutine_dump();
    REQUIRE_THAT(text_count_matches(text, "[running]: run_task at ") == 1 &&
                     text_count_matches(text, "[not started]: a call of dusk_go") == 1 &&
                     text_count_matches(text, "\n") == 4,
                 "%s", text);
}

static void finish_after_sleep(void *) {
    dusk_sleep(DELAY_NS);
    step++;
}

static void require_finished(void) {
    REQUIRE(step == 1);
}

CASE(the_process_ends_with_its_last_thread_and_goroutine) {
    atexit(require_finished);
    dusk_go(finish_after_sleep, nullptr);
    pthread_exit(nullptr);
}

CASE(goroutines_alone_start_no_collector, .options = "GOMAXPROCS=1,sysmon=0") {
    chan = dusk_chan_create(0, 1);
    send_now(nullptr);
    receive_value(nullptr);
    dusk_sleep(1);
    REQUIRE(process_count_threads() == 1);
    task_start(send_now, nullptr);
    task_wait_all();
    REQUIRE(dusk_set_option("verify", "1"));
}

static bool wake_once(void) {
    return step++ == 0 && dusk_chan_try_send(chan, nullptr) == DUSK_CHAN_OK;
}

CASE(a_hook_may_end_a_deadlock_or_not, .abort_pattern = "woken[[:space:]]dusk: fatal: deadlock") {
    chan = dusk_chan_new(0, 0);
    dusk_set_deadlock_hook(wake_once);
    dusk_chan_recv(chan, nullptr);
    REQUIRE(write(STDERR_FILENO, "woken\n", 6) == 6);
    dusk_chan_recv(chan, nullptr);
}

CASE(a_timer_that_never_fires_hides_no_deadlock, .abort_pattern = "deadlock") {
    dusk_chan_recv(dusk_timer_chan(dusk_timer_create(DUSK_NEVER)), nullptr);
}

static void panic_holding(void *) {
    DUSK_HOLD(&mutex);
    REQUIRE(!dusk_mutex_try_lock(&mutex));
    dusk_panic("held");
}

CASE(a_panic_releases_a_held_mutex) {
    require_panic(panic_holding, nullptr, "held");
    REQUIRE(dusk_mutex_try_lock(&mutex));
}
