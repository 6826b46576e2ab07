/* A SIGALRM handler that forks, and returns in both processes. The parent waits for the child's
 * successful exit, and rearms the timer with a varying delay until it has forked FORK_COUNT times.
 */
#pragma once

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/require.h"

constexpr int FORK_COUNT = 120;

static volatile sig_atomic_t fork_count, is_child;

static inline void require_success(pid_t child) {
    int status = -1;
    REQUIRE(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    REQUIRE_THAT(status == 0, "status %#x", status);
}

static inline void arm_timer(void) {
    struct itimerval timer = {.it_value.tv_usec = 100 + fork_count * 37 % 2000};
    REQUIRE(setitimer(ITIMER_REAL, &timer, nullptr) == 0);
}

static inline void fork_and_return(int) {
    int saved_errno = errno;
    pid_t child = fork();
    is_child = child == 0;
    if (child) {
        require_success(child);
        if (++fork_count < FORK_COUNT)
            arm_timer();
    }
    errno = saved_errno;
}
