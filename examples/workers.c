/* A worker pool searches for primes. The search is cancelled once it has found PRIMES of them, or
 * times out.
 *
 *     workers [PRIMES [MILLISECONDS]]
 */
#include <dusk.h>
#include <stdio.h>

#include "arguments.h"

constexpr int WORKER_COUNT = 8;

struct search {
    dusk_context *context;
    dusk_chan *candidates, *primes;
    dusk_waitgroup running;
};

/* Returns false if the search ended first. */
static bool send_unless_cancelled(const struct search *search, dusk_chan *chan, long value) {
    dusk_case cases[] = {DUSK_SEND(chan, &value),
                         DUSK_RECV(dusk_context_done(search->context), nullptr)};
    return dusk_select(cases, 2) == 0;
}

static void mark_done(void *running) {
    dusk_waitgroup_done(running);
}

static void generate_candidates(void *argument) {
    struct search *search = argument;
    DUSK_DEFER(mark_done, &search->running);
    for (long candidate = 1000000001; send_unless_cancelled(search, search->candidates, candidate);)
        candidate += 2;
    dusk_chan_close(search->candidates);
}

static bool is_prime(long odd_number) {
    for (long divisor = 3; divisor * divisor <= odd_number; divisor += 2)
        if (odd_number % divisor == 0)
            return false;
    return true;
}

static void test_candidates(void *argument) {
    struct search *search = argument;
    DUSK_DEFER(mark_done, &search->running);
    for (long candidate; dusk_chan_recv(search->candidates, &candidate);)
        if (is_prime(candidate) && !send_unless_cancelled(search, search->primes, candidate))
            return;
}

int main(int argc, char **argv) {
    long target_count = argc > 1 ? parse_integer_argument("PRIMES", argv[1], 0, 1000000000) : 10;
    long timeout_ms =
        argc > 2 ? parse_integer_argument("MILLISECONDS", argv[2], 0, 1000000000) : 30000;

    struct search search = {
        .context = dusk_context_new_until(nullptr, dusk_after(timeout_ms * DUSK_MILLISECOND)),
        .candidates = dusk_chan_new(sizeof(long), WORKER_COUNT),
        .primes = dusk_chan_new(sizeof(long), 0),
    };
    dusk_waitgroup_add(&search.running, 1 + WORKER_COUNT);
    dusk_go(generate_candidates, &search);
    for (int i = 0; i < WORKER_COUNT; i++)
        dusk_go(test_candidates, &search);

    long found_count = 0;
    for (long prime = 0; found_count < target_count; found_count++) {
        dusk_case cases[] = {DUSK_RECV(search.primes, &prime),
                             DUSK_RECV(dusk_context_done(search.context), nullptr)};
        if (dusk_select(cases, 2) != 0)
            break;
        printf("%ld\n", prime);
    }
    dusk_context_cancel(search.context);
    dusk_waitgroup_wait(&search.running);
    printf("Found %ld primes%s.\n", found_count,
           found_count < target_count ? " before the time ran out" : "");
    return 0;
}
