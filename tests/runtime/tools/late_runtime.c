/* A C program whose goroutine loads each plugin that the arguments name, in a local scope, after
 * the scheduler has started. A C++ plugin, from unwinding.cpp, brings its runtime along. */
#include <dlfcn.h>
#include <dusk.h>
#include <stdatomic.h>

#include "support/require.h"

static dusk_waitgroup group;
static atomic_bool must_stop;

static void keep_switching(void *) {
    while (!must_stop)
        dusk_sleep(20 * DUSK_MICROSECOND);
}

static void run_plugins(void *argument) {
    for (char **path = argument; *path; path++) {
        void *plugin = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
        REQUIRE_THAT(plugin, "%s", dlerror());
        void (*check_unwinding)(void) = dlsym(plugin, "check_unwinding");
        dusk_yield();
        if (check_unwinding)
            check_unwinding();
        REQUIRE(dlclose(plugin) == 0);
    }
    dusk_waitgroup_done(&group);
}

int main(int, char **argv) {
    REQUIRE(!dlsym(RTLD_DEFAULT, "__cxa_get_globals"));
    for (int i = 0; i < 4; i++)
        dusk_go(keep_switching, nullptr);
    dusk_waitgroup_add(&group, 1);
    dusk_go(run_plugins, argv + 1);
    dusk_waitgroup_wait(&group);
    must_stop = true;
    return 0;
}
