/* For gdb. When `inspect_here` is called, one goroutine is parked, one runs and one has not
 * started. */
#include <dusk.h>

static dusk_chan *channel;
static dusk_waitgroup group;

static void inspect_here(void) {
}

static void close_channel(void *) {
    dusk_chan_close(channel);
}

static void call_inspect(void *unused) {
    dusk_go(close_channel, unused);
    inspect_here();
}

static void descend(void *argument) {
    const int *depth = argument;
    if (*depth < 42) {
        descend(&(int){*depth + 1});
        return;
    }
    dusk_go(call_inspect, nullptr);
    dusk_chan_recv(channel, nullptr);
    dusk_waitgroup_done(&group);
}

/* With one processor and no preemption, each runs only when the last has parked. */
int main(void) {
    dusk_set_max_procs(1);
    dusk_set_option("sysmon", "0");
    channel = dusk_chan_create(0, 0);
    dusk_waitgroup_add(&group, 1);
    dusk_go_copy(descend, &(int){41});
    dusk_waitgroup_wait(&group);
    return 0;
}
