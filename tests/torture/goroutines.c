/* References pass through channels and new goroutines, which are then their only roots. */
#include <string.h>
#include <unistd.h>

#include "actions.h"

constexpr size_t CHANNEL_COUNT = 4;
constexpr size_t ECHO_STEPS = 8;

static dusk_chan *channels[CHANNEL_COUNT];

void goroutines_create_channels(void) {
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        channels[i] = (i % 2 ? dusk_chan_create : dusk_chan_new)(sizeof(struct ref), i / 2 * 5);
}

void goroutines_exchange_reference(struct worker *self) {
    struct ref *outgoing = graph_pick_local(self);
    struct ref received = {0};
    dusk_case cases[] = {DUSK_SEND(channels[rng_next_below(&self->rng, CHANNEL_COUNT)], outgoing),
                         DUSK_RECV(channels[rng_next_below(&self->rng, CHANNEL_COUNT)], &received)};
    int64_t deadline = dusk_after((int64_t)rng_next_below(&self->rng, 200 * DUSK_MICROSECOND));
    int case_index = dusk_select_until(cases, 2, deadline);
    if (case_index < 0)
        return;
    if (received.model)
        model_check(received);
    if (case_index == 1)
        graph_insert(self, *outgoing);
    *outgoing = received;
    action_counts[ACTION_CHANNEL]++;
}

struct echo_request {
    struct ref ref;
    dusk_chan *reply;
    uint64_t seed;
};

static void run_echo(void *argument) {
    struct echo_request *request = argument;
    struct worker self = {.rng = {request->seed}};
    for (size_t i = 0; i < ECHO_STEPS; i++)
        graph_step(&self);
    dusk_chan_send(request->reply, &request->ref);
}

/* The receive has no deadline, so a lost wake-up hangs the round. */
void goroutines_spawn_echo(struct worker *self) {
    struct ref *local = graph_pick_local(self);
    const struct model *sent = local->model;
    dusk_chan *reply = dusk_chan_new(sizeof *local, one_in(self, 2));
    struct echo_request request = {*local, reply, rng_next(&self->rng)};
    dusk_go_with(
        run_echo, &request,
        &(struct dusk_go_options){.copy_size = sizeof request, .private_stack = one_in(self, 2)});
    explicit_bzero(&request, sizeof request);
    *local = (struct ref){0};
    REQUIRE(dusk_chan_recv(reply, local) && local->model == sent);
    if (sent)
        model_check(*local);
    action_counts[ACTION_SPAWN]++;
}

void goroutines_wait_randomly(struct worker *self) {
    size_t choice = rng_next_below(&self->rng, 8);
    if (choice < 3) {
        dusk_yield();
    } else if (choice < 5) {
        int64_t deadline = dusk_after((int64_t)rng_next_below(&self->rng, DUSK_MILLISECOND));
        dusk_sleep_until(deadline);
        REQUIRE(dusk_now() >= deadline);
    } else if (choice < 6) {
        dusk_pin();
        dusk_yield();
        dusk_unpin();
    } else if (choice < 7) {
        dusk_blocking_begin();
        usleep(50);
        dusk_blocking_end();
    } else {
        usleep(2000);
    }
}

void goroutines_drain_channels(struct worker *self) {
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        for (struct ref ref; dusk_chan_try_recv(channels[i], &ref) == DUSK_CHAN_OK;)
            graph_insert(self, ref);
}
