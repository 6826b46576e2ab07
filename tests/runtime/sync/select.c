#include "runtime/tasks.h"
#include "support/rng.h"

enum { CHANNEL_COUNT = 100 };

static dusk_chan *chans[CHANNEL_COUNT];
static atomic_int step;

static void make_channels(size_t count, size_t capacity) {
    for (size_t i = 0; i < count; i++)
        chans[i] = dusk_chan_new(sizeof(long), capacity);
}

/* Ten standard deviations. Those that are not ready must not favour their neighbours. */
CASE(ready_cases_are_chosen_uniformly) {
    make_channels(6, 0);
    dusk_case cases[6];
    int counts[6] = {0};
    for (size_t i = 0; i < 6; i++) {
        cases[i] = (dusk_case)DUSK_RECV(i == 2 ? nullptr : chans[i], nullptr);
        if (i == 0 || i >= 4)
            dusk_chan_close(chans[i]);
    }
    for (int i = 0; i < 90000; i++)
        counts[dusk_select(cases, 6)]++;
    for (size_t i = 0; i < 6; i++)
        REQUIRE_THAT(i == 0 || i >= 4 ? abs(counts[i] - 30000) < 1400 : !counts[i], "%d",
                     counts[i]);
}

static void send_index(void *index) {
    dusk_chan_send(chans[NUMBER(index)], &(long){NUMBER(index)});
}

GO_CASE(a_select_has_any_number_of_cases) {
    make_channels(CHANNEL_COUNT, 0);
    dusk_case cases[CHANNEL_COUNT];
    long value = 0;
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        cases[i] = (dusk_case)DUSK_RECV(chans[i], &value);
    for (long count = 1; count <= CHANNEL_COUNT; count++) {
        task_start(send_index, ARGUMENT(count / 2));
        int chosen = dusk_select(cases, (size_t)count);
        REQUIRE(chosen == count / 2 && value == chosen && cases[chosen].open);
    }
    dusk_chan_close(chans[70]);
    REQUIRE(dusk_select(cases, CHANNEL_COUNT) == 70 && !cases[70].open && value == 0);
    task_wait_all();
}

static void time_out(void *) {
    long value = 3;
    dusk_case cases[] = {DUSK_RECV(chans[0], &value), DUSK_SEND(chans[0], &value),
                         DUSK_RECV(chans[0], &value)};
    int64_t deadline = dusk_after(2 * DUSK_MILLISECOND);
    REQUIRE(dusk_try_select(cases, 3) == -1 && dusk_select_until(cases, 3, -5) == -1);
    REQUIRE(dusk_select_until(cases, 3, deadline) == -1 && dusk_now() >= deadline);
    REQUIRE(dusk_select_until(nullptr, 0, dusk_after(1000)) == -1 && value == 3);
}

CASE(a_select_does_not_match_itself_and_leaves_no_waiter) {
    chans[0] = dusk_chan_create(sizeof(long), 0);
    time_out(nullptr);
    task_start(time_out, nullptr);
    task_wait_all();
    dusk_chan_destroy(chans[0]);
}

static void select_send(void *unused) {
    dusk_case cases[] = {DUSK_SEND(chans[0], &(long){1}), DUSK_RECV(chans[1], unused)};
    dusk_select(cases, 2);
}

static void select_send_to_closed(void *unused) {
    require_panic(select_send, unused, "send on a closed channel");
}

CASE(a_selected_send_on_a_closed_channel_panics) {
    make_channels(2, 0);
    task_start(select_send_to_closed, nullptr);
    wait_for_dump_lines("waiting in select", 1);
    dusk_chan_close(chans[0]);
    task_wait_all();
    select_send_to_closed(nullptr);
}

static atomic_long balance;

static void exchange_values(void *index) {
    struct rng rng = rng_create_stream((uint64_t)NUMBER(index));
    for (long in = 0; step++ < 100000;) {
        long out = (long)rng_next_below(&rng, 1000000);
        dusk_case cases[] = {DUSK_SEND(chans[rng_next_below(&rng, 3)], &out),
                             DUSK_RECV(chans[rng_next_below(&rng, 3)], &in),
                             DUSK_SEND(chans[rng_next_below(&rng, 3)], &out),
                             DUSK_RECV(chans[rng_next_below(&rng, 3)], &in)};
        int chosen = dusk_select_until(cases, 4, dusk_after((int64_t)rng_next_below(&rng, 200000)));
        balance += chosen < 0 ? 0 : chosen % 2 ? -in : out;
    }
}

CASE(selects_that_match_each_other_lose_no_value) {
    make_channels(3, 0);
    task_start_many(exchange_values, 7);
    exchange_values(ARGUMENT(7));
    task_wait_all();
    REQUIRE(balance == 0);
}

static void send_at_random(void *count) {
    struct rng rng = rng_create_stream(1);
    for (long i = 0; i < NUMBER(count);) {
        spin_for((int64_t)rng_next_below(&rng, 50000));
        i += dusk_chan_send_until(chans[0], &i, dusk_after((int64_t)rng_next_below(&rng, 50000))) ==
             DUSK_CHAN_OK;
    }
}

static void race_sender(void *) {
    struct rng rng = rng_create_stream(2);
    dusk_go(send_at_random, ARGUMENT(3000));
    for (long expected = 0; expected < 3000;) {
        long value = -1;
        if (dusk_chan_recv_until(chans[0], &value,
                                 dusk_after((int64_t)rng_next_below(&rng, 50000))))
            REQUIRE(value == expected++);
        else
            REQUIRE(value == -1);
    }
}

CASE(a_deadline_that_races_a_sender_has_one_outcome) {
    make_channels(1, 0);
    race_sender(nullptr);
    task_start(race_sender, nullptr);
    task_wait_all();
}

/* It fills one before it drains the other, so at no instant are both empty. */
static void *move_token(void *unused) {
    for (int i = 0; !step; i = !i) {
        dusk_chan_send(chans[i ? 0 : CHANNEL_COUNT - 1], &(long){0});
        while (!dusk_chan_try_recv(chans[i ? CHANNEL_COUNT - 1 : 0], nullptr))
            continue;
    }
    return unused;
}

CASE(default_is_taken_only_if_nothing_was_ready_at_one_instant) {
    make_channels(CHANNEL_COUNT, 2);
    dusk_case cases[CHANNEL_COUNT];
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        cases[i] = (dusk_case)DUSK_RECV(chans[i], nullptr);
    dusk_chan_send(chans[0], &(long){0});
    pthread_t mover = start_thread(move_token, nullptr);
    for (int round = 0; round < 100000; round++) {
        spin_for(round % 16 * 200);
        int chosen = dusk_try_select(cases, CHANNEL_COUNT);
        REQUIRE(chosen >= 0);
        dusk_chan_send(chans[chosen], &(long){0});
    }
    step = 1;
    join_thread(mover);
}

static void select_on_two(void *) {
    dusk_case cases[] = {DUSK_RECV(chans[0], nullptr), DUSK_RECV(chans[1], nullptr)};
    REQUIRE(dusk_select(cases, 2) == 0);
}

static size_t get_allocated_bytes(void) {
    struct dusk_heap_stats stats;
    dusk_read_heap_stats(&stats);
    return stats.allocated;
}

/* On one processor the select is woken, but cannot run before both channels are destroyed. A freed
 * block is filled with an odd byte, which reads as a lock that is held. */
GO_CASE(a_channel_may_be_destroyed_once_its_select_is_decided, .options = "GOMAXPROCS=1,checks=1") {
    chans[0] = dusk_chan_create(0, 0);
    chans[1] = dusk_chan_create(0, 0);
    task_start(select_on_two, nullptr);
    wait_for_dump_lines("waiting in select", 1);
    __attribute__((unused)) size_t expected_bytes =
        get_allocated_bytes() - 2 * dusk_usable_size(chans[0]);
    for (size_t i = 0; i < 2; i++) {
        dusk_chan_close(chans[i]);
        dusk_chan_destroy(chans[i]);
    }
    task_wait_all();
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* they serve dusk_malloc */
    REQUIRE(get_allocated_bytes() == expected_bytes);
#endif
}

static void send_if_open(void *) {
    long number = 1;
    dusk_case send = DUSK_SEND_IF_OPEN(chans[0], &number);
    REQUIRE(dusk_select(&send, 1) == 0 && !send.open);
}

CASE(a_closed_channel_need_not_panic) {
    make_channels(1, 0);
    task_start(send_if_open, nullptr);
    wait_for_dump_lines("waiting in select", 1);
    REQUIRE(dusk_chan_try_close(chans[0]) && !dusk_chan_try_close(chans[0]));
    task_wait_all();
    send_if_open(nullptr);
}
