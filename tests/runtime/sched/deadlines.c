/* Deadlines, while the wall clock steps and every thread gets a stream of signals. */
#include <dirent.h>
#include <signal.h>
#include <sys/syscall.h>

#include "runtime/tasks.h"

constexpr int64_t TIMEOUT_NS = 20 * DUSK_MILLISECOND;

static atomic_int signal_count, finished;

/* Interposes libc's, since a test may not set the machine's clock. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    static atomic_int steps;
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        time->tv_sec += steps++ % 2 ? 3600 : -3600;
    return result;
}

static void count_signal(int number) {
    signal_count += number == SIGUSR1;
}

static void *signal_every_thread(void *unused) {
    DIR *threads = opendir("/proc/self/task");
    REQUIRE(threads);
    for (; !finished; rewinddir(threads), usleep(100))
        for (const struct dirent *entry; (entry = readdir(threads));)
            tgkill(getpid(), (pid_t)strtol(entry->d_name, nullptr, 10), SIGUSR1);
    closedir(threads);
    return unused;
}

static void wait_in_each_way(void *) {
    dusk_chan *chan = dusk_chan_create(0, 0);
    int pipe_ends[2];
    char byte = 0;
    REQUIRE(pipe(pipe_ends) == 0);
    int64_t start = dusk_now();
    dusk_sleep(TIMEOUT_NS);
    REQUIRE(dusk_now() >= start + TIMEOUT_NS);
    REQUIRE(!dusk_chan_recv_until(chan, nullptr, dusk_after(TIMEOUT_NS)));
    REQUIRE(dusk_now() >= start + 2 * TIMEOUT_NS);
    REQUIRE(dusk_read(pipe_ends[0], &byte, 1, dusk_after(TIMEOUT_NS)) == -1 && errno == ETIMEDOUT);
    REQUIRE(dusk_now() >= start + 3 * TIMEOUT_NS);
}

CASE(deadlines_survive_clock_steps_and_signals) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, nullptr);
    pthread_t thread = start_thread(signal_every_thread, nullptr);
    wait_for_count(&signal_count, 1);
    task_start_many(wait_in_each_way, 3);
    wait_in_each_way(nullptr);
    task_wait_all();
    finished++;
    join_thread(thread);
}
