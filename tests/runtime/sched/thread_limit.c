/* Goroutines when the scheduler can create no further thread. */
#include <semaphore.h>
#include <sys/resource.h>

#include "runtime/tasks.h"
#include "support/process.h"

constexpr int GOROUTINE_COUNT = 24;

static atomic_int finished_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static dusk_chan *chan;
static sem_t semaphore;

static void sleep_in_libc(void *) {
    usleep(20000);
    finished_count++;
}

static void run_all(void (*function)(void *)) {
    task_start_many(function, GOROUTINE_COUNT);
    task_wait_all();
    REQUIRE(finished_count == GOROUTINE_COUNT);
}

CASE(goroutines_wait_for_a_thread_at_max_threads, .options = "max_threads=3") {
    run_all(sleep_in_libc);
    REQUIRE(process_count_threads() == 3 + 3); /* with main, sysmon and the spawner */
}

CASE(goroutines_wait_for_a_thread_at_the_os_limit) {
    constexpr uid_t UNPRIVILEGED_USER = 65534;
    REQUIRE(geteuid() != 0 || setuid(UNPRIVILEGED_USER) == 0);
    task_start(sleep_in_libc, nullptr);
    task_wait_all();
    finished_count = 0;
    size_t thread_count = process_count_threads();
    REQUIRE(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}) == 0);
    run_all(sleep_in_libc);
    REQUIRE(process_count_threads() <= thread_count + 1); /* one may have been starting */
}

static void spin_for_time_slice(void *) {
    spin_for(15 * DUSK_MILLISECOND);
    finished_count++;
}

CASE(preemption_is_skipped_at_max_threads, .options = "GOMAXPROCS=1,max_threads=1") {
    run_all(spin_for_time_slice);
}

static void sleep_under_mutex(void *) {
    pthread_mutex_lock(&mutex);
    dusk_sleep(2 * DUSK_MILLISECOND);
    dusk_yield();
    finished_count++;
    pthread_mutex_unlock(&mutex);
}

CASE(a_timer_resumes_the_pinned_holder_that_blocks_every_thread, .options = "max_threads=3") {
    run_all(sleep_under_mutex);
}

static pthread_spinlock_t spin_lock;

static void yield_under_spin_lock(void *) {
    pthread_spin_lock(&spin_lock);
    dusk_yield();
    finished_count++;
    pthread_spin_unlock(&spin_lock);
}

CASE(a_pinned_holder_resumes_while_every_other_thread_spins,
     .options = "GOMAXPROCS=1,max_threads=2") {
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    run_all(yield_under_spin_lock);
}

static void wait_on_semaphore(void *) {
    REQUIRE(sem_wait(&semaphore) == 0);
    finished_count++;
}

static void *write_after_delay(void *descriptor) {
    usleep(20000);
    REQUIRE(write(*(int *)descriptor, "x", 1) == 1);
    return nullptr;
}

CASE(timers_and_descriptors_wake_a_thread_while_every_worker_blocks, .options = "max_threads=2") {
    int pipe_ends[2];
    char byte = 0;
    REQUIRE(sem_init(&semaphore, 0, 0) == 0 && pipe(pipe_ends) == 0);
    task_start_many(wait_on_semaphore, GOROUTINE_COUNT);
    REQUIRE(dusk_chan_recv(dusk_timer_chan(dusk_timer_create(50 * DUSK_MILLISECOND)), nullptr));
    pthread_t writer = start_thread(write_after_delay, &pipe_ends[1]);
    REQUIRE(dusk_read(pipe_ends[0], &byte, 1, DUSK_NEVER) == 1);
    join_thread(writer);
    for (int i = 0; i < GOROUTINE_COUNT; i++)
        sem_post(&semaphore);
    task_wait_all();
    REQUIRE(finished_count == GOROUTINE_COUNT);
}

static void receive_pinned(void *) {
    dusk_pin();
    dusk_chan_recv(chan, nullptr);
}

CASE(pinned_waiters_on_every_thread_are_a_deadlock, .options = "max_threads=2",
     .abort_pattern =
         "deadlock: .*all 2 of the scheduler's "
         "threads.*max_threads.*[[:space:]].*[[:space:]].*waiting to receive, pinned") {
    chan = dusk_chan_create(0, 0);
    run_all(receive_pinned);
}

CASE(futex_waiters_on_every_thread_are_a_deadlock, .options = "max_threads=2",
     .abort_pattern = "deadlock: .*all 2 of the scheduler's threads.*max_threads") {
    REQUIRE(sem_init(&semaphore, 0, 0) == 0);
    run_all(wait_on_semaphore);
}
