/* Sleeping, timers and contexts. Only lower bounds on times are checked. */
#include "runtime/tasks.h"
#include "support/rng.h"

constexpr int64_t LONG_DELAY_NS = 600 * DUSK_SECOND;

static atomic_int step;

static void sleep_at_random(void *index) {
    struct rng rng = rng_create_stream((uint64_t)NUMBER(index));
    for (int i = 0; i < 5; i++) {
        int64_t duration = (int64_t)rng_next_below(&rng, 5 * DUSK_MILLISECOND);
        int64_t deadline = dusk_after(duration);
        if (i % 2)
            dusk_sleep(duration);
        else
            dusk_sleep_until(deadline);
        REQUIRE(dusk_now() >= deadline);
    }
}

CASE(no_sleep_ends_early) {
    task_start_many(sleep_at_random, 2000);
    sleep_at_random(nullptr);
    task_wait_all();
    dusk_sleep(INT64_MIN);
    dusk_sleep_until(-1);
    REQUIRE(dusk_after(INT64_MAX - 1) == DUSK_NEVER);
}

static void increment_step(void *) {
    step++;
}

/* The times that they send show the order in which they left the heap. */
GO_CASE(timers_fire_in_order_and_stopped_ones_never, .options = "GOMAXPROCS=1") {
    enum { TIMER_COUNT = 3000 };
    static dusk_timer *timers[TIMER_COUNT];
    static int64_t earliest[TIMER_COUNT], latest[TIMER_COUNT], fired[TIMER_COUNT];
    struct rng rng = rng_create_stream(0);
    for (size_t i = 0; i < TIMER_COUNT; i++)
        timers[i] = dusk_timer_create(LONG_DELAY_NS + (int64_t)rng_next_below(&rng, LONG_DELAY_NS));
    for (size_t i = 0; i < TIMER_COUNT; i++) {
        int64_t delay = (int64_t)rng_next_below(&rng, 50 * DUSK_MILLISECOND);
        earliest[i] = dusk_after(delay);
        REQUIRE(dusk_timer_reset(timers[i], delay));
        latest[i] = dusk_after(delay);
    }
    for (size_t i = 1; i < TIMER_COUNT; i += 2)
        REQUIRE(dusk_timer_stop(timers[i]) && !dusk_timer_stop(timers[i]));
    for (size_t i = 0; i < TIMER_COUNT; i += 2)
        REQUIRE(dusk_chan_recv(dusk_timer_chan(timers[i]), &fired[i]) && fired[i] >= earliest[i]);
    for (size_t i = 0; i < TIMER_COUNT; i++) {
        for (size_t other = 0; other < TIMER_COUNT && i % 2 == 0; other += 2)
            REQUIRE(latest[i] >= earliest[other] || fired[i] <= fired[other]);
        REQUIRE(!dusk_chan_length(dusk_timer_chan(timers[i])));
        dusk_timer_destroy(timers[i]);
    }
}

CASE(stopping_discards_a_time_that_was_not_received) {
    dusk_timer *timer = dusk_timer_create(-1);
    while (!dusk_chan_length(dusk_timer_chan(timer)))
        dusk_yield();
    REQUIRE(dusk_timer_reset(timer, DUSK_NEVER));
    REQUIRE(!dusk_chan_try_recv(dusk_timer_chan(timer), nullptr));
    REQUIRE(dusk_timer_reset(timer, 0) && dusk_chan_recv(dusk_timer_chan(timer), nullptr));
    REQUIRE(!dusk_timer_stop(timer));
    dusk_timer_destroy(timer);
    dusk_timer_destroy(nullptr);
}

static void make_ticker(void *period) {
    (void)dusk_ticker_create(NUMBER(period));
}

static void reset_to_zero(void *ticker) {
    dusk_timer_reset(ticker, 0);
}

GO_CASE(a_ticker_keeps_its_period_and_drops_missed_ticks) {
    int64_t start = dusk_now();
    dusk_timer *ticker = dusk_ticker_create(DUSK_MILLISECOND);
    for (int64_t tick = 1, time = 0; tick <= 10; tick++)
        REQUIRE(dusk_chan_recv(dusk_timer_chan(ticker), &time) &&
                time >= start + tick * DUSK_MILLISECOND);
    dusk_timer_reset(ticker, 1);
    dusk_sleep(5 * DUSK_MILLISECOND);
    REQUIRE(dusk_chan_length(dusk_timer_chan(ticker)) == 1);
    require_panic(reset_to_zero, ticker, "period must be above zero");
    require_panic(make_ticker, ARGUMENT(-1), "period must be above zero");
    REQUIRE(dusk_timer_stop(ticker));
    REQUIRE(!dusk_chan_recv_until(dusk_timer_chan(ticker), nullptr, dusk_after(DUSK_MILLISECOND)));
    dusk_timer_destroy(ticker);
}

CASE(a_call_is_either_stopped_or_made) {
    struct rng rng = rng_create_stream(0);
    int stopped = 0;
    for (int i = 0; i < 3000; i++) {
        dusk_timer *timer =
            dusk_timer_create_call((int64_t)rng_next_below(&rng, 20000), increment_step, nullptr);
        spin_for((int64_t)rng_next_below(&rng, 40000));
        stopped += dusk_timer_stop(timer);
        REQUIRE(!dusk_timer_chan(timer));
        dusk_timer_destroy(timer);
    }
    wait_for_count(&step, 3000 - stopped);
    dusk_sleep(DUSK_MILLISECOND);
    REQUIRE(step == 3000 - stopped);
}

static void wait_until_done(void *context) {
    REQUIRE(!dusk_chan_recv(dusk_context_done(context), nullptr) && dusk_context_error(context));
}

static void cancel_context(void *context) {
    dusk_context_cancel(context);
}

CASE(cancellation_propagates_only_to_descendants, .options = "verify=1") {
    dusk_context *root = dusk_context_new(nullptr);
    dusk_context *children[3];
    for (size_t i = 0; i < 3; i++) {
        children[i] = dusk_context_new_until(root, dusk_after(LONG_DELAY_NS));
        task_start(wait_until_done, dusk_context_new(children[i]));
    }
    dusk_context_cancel(children[1]);
    dusk_context_cancel(children[1]);
    REQUIRE(dusk_context_error(children[1]) == ECANCELED && !dusk_context_error(root));
    REQUIRE(!dusk_context_error(children[0]) && !dusk_context_error(children[2]));
    dusk_collect();
    dusk_context_cancel(root);
    task_wait_all();
    wait_until_done(dusk_context_new(root));
    REQUIRE(!dusk_context_done(nullptr) && !dusk_context_error(nullptr));
    require_panic(cancel_context, nullptr, "the context is NULL");
}

GO_CASE(the_earliest_deadline_ends_a_context) {
    int64_t deadline = dusk_after(2 * DUSK_MILLISECOND);
    dusk_context *outer = dusk_context_new_until(nullptr, dusk_after(LONG_DELAY_NS));
    dusk_context *inner = dusk_context_new_until(dusk_context_new_until(outer, deadline),
                                                 dusk_after(LONG_DELAY_NS / 2));
    REQUIRE(dusk_context_deadline(inner) == deadline &&
            dusk_context_deadline(nullptr) == DUSK_NEVER);
    wait_until_done(inner);
    dusk_context_cancel(inner);
    REQUIRE(dusk_now() >= deadline && dusk_context_error(inner) == ETIMEDOUT);
    REQUIRE(dusk_context_error(dusk_context_new_until(outer, INT64_MIN)) == ETIMEDOUT);
    REQUIRE(!dusk_context_error(outer));
}

GO_CASE(a_very_deep_tree_is_cancelled) {
    dusk_context *root = dusk_context_new(nullptr);
    dusk_context *leaf = root;
    for (int i = 0; i < 100000; i++)
        leaf = dusk_context_new(leaf);
    dusk_context_cancel(root);
    wait_until_done(leaf);
}
