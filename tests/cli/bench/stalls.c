/* Preloaded into a single-threaded workload, this injects stalls at its reads of the monotonic
 * clock.
 *
 * With STALL_MS set, the thousandth read sleeps for that long. Otherwise the clock is fake: it
 * starts at 0, advances 1 us per read, and jumps twice. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_fake_clock_us(void) {
    static uint64_t next;
    if (next == 100050)
        next += 50000;
    if (next == 200001)
        next += 20000;
    return next++;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    static unsigned read_count;
    const char *stall = getenv("STALL_MS");
    if (clock == CLOCK_MONOTONIC && !stall) {
        uint64_t now = read_fake_clock_us();
        *time = (struct timespec){(time_t)(now / 1000000), (long)(now % 1000000 * 1000)};
        return 0;
    }
    if (clock == CLOCK_MONOTONIC && ++read_count == 1000)
        usleep((useconds_t)strtoul(stall, nullptr, 10) * 1000);
    return (int)syscall(SYS_clock_gettime, clock, time);
}
