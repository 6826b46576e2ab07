#include "runtime/sched/spin.h"

#include <sys/syscall.h>

#include "base/os.h"

/* The first wait is already long: the holder then does a burst of work while it owns the cache
 * line, which has a higher throughput than alternating. */
constexpr unsigned INITIAL_PAUSE_COUNT = 16;
constexpr unsigned MAX_DOUBLING_COUNT = 4;
constexpr unsigned SPIN_ATTEMPT_COUNT = 12;
constexpr unsigned YIELD_ATTEMPT_COUNT = 40;
constexpr uint64_t SLEEP_NS = 50 * MICROSECOND;

bool spin_is_multicore;

void spin_back_off(unsigned *attempt_count) {
    unsigned attempt = (*attempt_count)++;
    if (attempt < SPIN_ATTEMPT_COUNT)
        spin_pause(INITIAL_PAUSE_COUNT << min_size(attempt, MAX_DOUBLING_COUNT));
    else if (attempt < SPIN_ATTEMPT_COUNT + YIELD_ATTEMPT_COUNT)
        OS_SYSCALL(SYS_sched_yield);
    else
        os_sleep(SLEEP_NS);
}

void spin_lock_slow(volatile unsigned *lock) {
    unsigned attempt_count = 0;
    do
        spin_back_off(&attempt_count);
    while (AO_int_load(lock) & 1 || !spin_try_lock(lock));
}
