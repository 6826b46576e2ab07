/* Passes a token around a ring of goroutines, each of which increments it.
 *
 *     ring [GOROUTINES [LAPS]]
 */
#include <dusk.h>
#include <stdio.h>

#include "arguments.h"

struct link {
    dusk_chan *in, *out;
};

static void relay_token(void *argument) {
    const struct link *link = argument;
    for (long token; dusk_chan_recv(link->in, &token);) {
        token++;
        dusk_chan_send(link->out, &token);
    }
    dusk_chan_close(link->out);
}

int main(int argc, char **argv) {
    long goroutine_count =
        argc > 1 ? parse_integer_argument("GOROUTINES", argv[1], 1, 1000000) : 1000;
    long lap_count = argc > 2 ? parse_integer_argument("LAPS", argv[2], 0, 1000000000) : 100;

    dusk_chan *first = dusk_chan_new(sizeof(long), 0);
    struct link link = {nullptr, first};
    for (long i = 0; i < goroutine_count; i++) {
        link = (struct link){link.out, dusk_chan_new(sizeof(long), 0)};
        dusk_go_copy(relay_token, &link);
    }

    long token = 0;
    for (long lap = 0; lap < lap_count; lap++) {
        dusk_chan_send(first, &token);
        dusk_chan_recv(link.out, &token);
    }
    dusk_chan_close(first);
    dusk_chan_recv(link.out, nullptr);
    printf("The token made %ld hops.\n", token);
    return 0;
}
