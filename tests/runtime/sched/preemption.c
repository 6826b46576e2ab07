/* Goroutines that block their thread or never stop, on one processor. */
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "runtime/tasks.h"
#include "support/process.h"
#include "support/text.h"

static atomic_int step;
static int pipe_ends[2];

static void write_byte(void *) {
    REQUIRE(write(pipe_ends[1], "x", 1) == 1);
}

static void read_raw(void) {
    char byte = 0;
    task_start(write_byte, nullptr);
    REQUIRE(syscall(SYS_read, pipe_ends[0], &byte, 1) == 1);
}

GO_CASE(a_raw_read_lets_its_writer_run, .options = "GOMAXPROCS=1") {
    REQUIRE(pipe(pipe_ends) == 0);
    for (int i = 0; i < 100; i++) {
        read_raw();
        task_wait_all();
    }
    REQUIRE(process_count_threads() < 20);
}

GO_CASE(an_announced_call_needs_no_sysmon, .options = "GOMAXPROCS=1,sysmon=0") {
    REQUIRE(pipe(pipe_ends) == 0);
    for (int i = 0; i < 1000; i++) {
        char byte = 0;
        task_start(write_byte, nullptr);
        dusk_blocking_begin();
        REQUIRE(read(pipe_ends[0], &byte, 1) == 1 && read(-1, &byte, 1) == -1);
        dusk_blocking_end();
        REQUIRE(errno == EBADF);
    }
    task_wait_all();
}

static void spin_in_turn(void *index) {
    pid_t thread = gettid();
    for (int turn = (int)NUMBER(index); turn < 12; turn += 4) {
        while (step != turn)
            continue;
        step++;
    }
    REQUIRE(gettid() == thread);
}

CASE(spinners_alternate_and_keep_their_threads, .options = "GOMAXPROCS=1") {
    task_start_many(spin_in_turn, 4);
    task_wait_all();
}

static void increment_step(void *) {
    step++;
}

static void advance_after_read(void *unused) {
    char byte = 0;
    REQUIRE(dusk_read(pipe_ends[0], &byte, 1, DUSK_NEVER) == 1);
    increment_step(unused);
}

GO_CASE(a_spinner_is_preempted_for_timers_and_descriptors, .options = "GOMAXPROCS=1") {
    REQUIRE(pipe(pipe_ends) == 0);
    task_start(advance_after_read, nullptr);
    wait_for_dump_lines("waiting for a descriptor", 1);
    dusk_timer *timer = dusk_timer_create_call(DUSK_MILLISECOND, increment_step, nullptr);
    while (step < 1)
        continue;
    write_byte(nullptr);
    while (step < 2)
        continue;
    dusk_timer_destroy(timer);
}

GO_CASE(a_spinner_inside_the_runtime_is_preempted, .options = "GOMAXPROCS=1") {
    dusk_chan *chan = dusk_chan_new(KIB, 1);
    char *element = calloc(1, KIB);
    task_start(increment_step, nullptr);
    while (step < 1) {
        dusk_chan_send_sized(chan, element, KIB);
        dusk_chan_recv_sized(chan, element, KIB);
    }
    free(element);
}

GO_CASE(a_spinner_that_masks_the_signal_loses_its_processor, .options = "GOMAXPROCS=1") {
    uint64_t all = UINT64_MAX;
    uint64_t old = 0;
    task_start(increment_step, nullptr);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    while (step < 1)
        continue;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, nullptr, sizeof all);
}

static atomic_long progress[2];

static void count_until_stopped(void *index) {
    while (!step)
        progress[NUMBER(index)]++;
}

/* Each window is far shorter than a time slice, so few can have a preemption in them. */
CASE(a_preempted_goroutine_makes_no_progress, .options = "GOMAXPROCS=1") {
    task_start_many(count_until_stopped, 2);
    while (!progress[0] || !progress[1])
        usleep(1000);
    int both_ran = 0;
    for (int window = 0; window < 400; window++) {
        long before[] = {progress[0], progress[1]};
        usleep(100);
        both_ran += progress[0] != before[0] && progress[1] != before[1];
    }
    step++;
    task_wait_all();
    REQUIRE_THAT(both_ran < 100, "%d", both_ran);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void take_mutex(void *unused) {
    increment_step(unused);
    pthread_mutex_lock(&mutex);
    REQUIRE(pthread_mutex_unlock(&mutex) == 0);
}

GO_CASE(a_preempted_goroutine_may_hold_a_pthread_mutex, .options = "GOMAXPROCS=1") {
    pthread_mutex_lock(&mutex);
    task_start_many(take_mutex, 5);
    while (step < 5)
        continue;
    pthread_mutex_unlock(&mutex);
    task_wait_all();
}

static FILE *shared_stream;
static atomic_int line_count, last_printer, change_count;

static void print_and_allocate(void *index) {
    while (change_count < 40) {
        change_count += atomic_exchange(&last_printer, (int)NUMBER(index)) != NUMBER(index);
        char *blocks[50];
        for (size_t i = 0; i < 50; i++)
            REQUIRE(asprintf(&blocks[i], "%*zu", (int)(i * 97), i) > 0);
        fprintf(shared_stream, "<%s and %.3f>\n", blocks[0], 0.5);
        line_count++;
        for (size_t i = 0; i < 50; i++) {
            REQUIRE(strtoul(blocks[i], nullptr, 10) == i);
            free(blocks[i]);
        }
    }
}

CASE(preemption_inside_printf_and_malloc_is_safe, .options = "GOMAXPROCS=1") {
    char *text = nullptr;
    size_t size = 0;
    shared_stream = open_memstream(&text, &size);
    task_start_many(print_and_allocate, 6);
    task_wait_all();
    fclose(shared_stream);
    REQUIRE(size == strlen("<0 and 0.500>\n") * (size_t)line_count);
    REQUIRE(text_count_matches(text, "<0 and 0.500>\n") == (size_t)line_count);
}

static void spin_and_sleep(void *) {
    for (int i = 0; i < 1000; i++) {
        spin_for(100 * DUSK_MICROSECOND);
        REQUIRE(syscall(SYS_nanosleep, &(struct timespec){0, 1000}, nullptr) == 0);
    }
}

CASE(preemption_interrupts_no_sleep, .options = "GOMAXPROCS=1") {
    task_start_many(spin_and_sleep, 3);
    task_wait_all();
}

static void count_signal(int) {
    line_count++;
}

CASE(the_programs_handler_sees_only_its_own_signals, .options = "GOMAXPROCS=1") {
    signal(SIGURG, count_signal);
    task_start_many(spin_in_turn, 4);
    task_wait_all();
    REQUIRE(line_count == 0 && raise(SIGURG) == 0 && line_count == 1);
}
