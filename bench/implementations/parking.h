/* Goroutines that block indefinitely on one channel. */
#pragma once

#include <dusk.h>

struct parking {
    dusk_waitgroup started;
    dusk_chan *idle_channel;
};

static inline void block_on_channel(void *argument) {
    struct parking *parking = argument;
    dusk_waitgroup_done(&parking->started);
    dusk_chan_recv(parking->idle_channel, nullptr);
}

/* Returns the number of goroutines parked. */
static inline size_t implementation_park(size_t count, bool private_stacks) {
    static struct parking parking;
    parking.idle_channel = dusk_chan_new(0, 0);
    dusk_waitgroup_add(&parking.started, (int)count);
    for (size_t i = 0; i < count; i++)
        dusk_go_with(block_on_channel, &parking,
                     &(struct dusk_go_options){.private_stack = private_stacks});
    dusk_waitgroup_wait(&parking.started);
    return count;
}
