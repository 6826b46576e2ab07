#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

/* Forks, and waits for the child to run two cycles and find the list intact. */
static inline void collect_in_child(const struct node *list, size_t count) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        dusk_collect();
        make_garbage(MIB);
        dusk_collect();
        list_check(list, count);
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
