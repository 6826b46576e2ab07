#include "runtime/tasks.h"

static dusk_chan *chan;
static atomic_int step;

static void send_number(void *number) {
    dusk_chan_send(chan, &(long){NUMBER(number)});
    step++;
}

static void send_in_order(void *count) {
    for (long i = 1; i <= NUMBER(count); i++)
        dusk_chan_send(chan, &i);
    dusk_chan_close(chan);
}

static void receive_in_order(void) {
    for (size_t capacity = 0; capacity < 40; capacity += capacity / 2 + 1) {
        chan = (capacity % 2 ? dusk_chan_create : dusk_chan_new)(sizeof(long), capacity);
        task_start(send_in_order, ARGUMENT(1000));
        long expected = 1;
        long value = 0;
        while (dusk_chan_recv(chan, &value))
            REQUIRE(value == expected++);
        REQUIRE(expected == 1001 && value == 0);
        task_wait_all();
        dusk_chan_destroy(capacity % 2 ? chan : nullptr);
    }
}

GO_CASE(values_reach_a_goroutine_in_order) {
    receive_in_order();
}

CASE(values_reach_a_thread_in_order) {
    receive_in_order();
}

GO_CASE(senders_wait_for_capacity_and_are_served_in_order) {
    chan = dusk_chan_new(sizeof(long), 2);
    for (long i = 0; i < 6; i++) {
        task_start(send_number, ARGUMENT(i));
        wait_for_count(&step, i < 2 ? (int)i + 1 : 2);
        wait_for_dump_lines("waiting to send", i < 2 ? 0 : (size_t)i - 1);
    }
    REQUIRE(step == 2 && dusk_chan_length(chan) == 2 && dusk_chan_capacity(chan) == 2);
    for (long i = 0, value = 0; i < 6; i++)
        REQUIRE(dusk_chan_recv(chan, &value) && value == i);
    task_wait_all();
}

static void require_size_works(dusk_chan *sized, size_t size) {
    uint8_t sent[301];
    uint8_t received[302];
    for (size_t round = 0; round < 8; round++) {
        for (size_t i = 0; i < size; i++)
            sent[i] = (uint8_t)(round + i + 1);
        memset(received, 0xee, sizeof received);
        dusk_chan_send_sized(sized, sent, size);
        REQUIRE(dusk_chan_recv_sized(sized, received + 1, size));
        REQUIRE(memcmp(sent, received + 1, size) == 0);
        REQUIRE(received[0] == 0xee && received[size + 1] == 0xee);
    }
}

CASE(elements_of_any_size_are_copied_exactly, .options = "verify=1") {
    for (size_t size = 0; size < 300; size++) {
        dusk_chan *explicit_chan = dusk_chan_create(size, 3);
        require_size_works(explicit_chan, size);
        dusk_chan_destroy(explicit_chan);
        require_size_works(chan = dusk_chan_new(size, 3), size);
        if (size < 20)
            dusk_collect();
    }
}

static void receive_zeroes(void *) {
    long value = -1;
    REQUIRE(!dusk_chan_recv(chan, &value) && value == 0);
}

static void send_to_closed(void *unused) {
    require_panic(send_number, unused, "send on a closed channel");
}

GO_CASE(closing_wakes_every_waiter) {
    chan = dusk_chan_new(sizeof(long), 0);
    task_start_many(receive_zeroes, 500);
    wait_for_dump_lines("waiting to receive", 500);
    dusk_chan_close(chan);
    task_wait_all();

    chan = dusk_chan_new(sizeof(long), 1);
    send_number(ARGUMENT(7));
    task_start_many(send_to_closed, 5);
    wait_for_dump_lines("waiting to send", 5);
    dusk_chan_close(chan);
    task_wait_all();
    long value = 0;
    REQUIRE(dusk_chan_recv(chan, &value) && value == 7);
    receive_zeroes(nullptr);
}

CASE(try_send_and_try_recv_never_wait) {
    long value = 1;
    chan = dusk_chan_create(sizeof value, 1);
    REQUIRE(dusk_chan_try_recv(chan, &value) == DUSK_CHAN_NOT_READY && value == 1);
    REQUIRE(dusk_chan_try_send(chan, &value) == DUSK_CHAN_OK);
    REQUIRE(dusk_chan_try_send(chan, &value) == DUSK_CHAN_NOT_READY);
    dusk_chan_close(chan);
    REQUIRE(dusk_chan_try_recv(chan, nullptr) == DUSK_CHAN_OK);
    REQUIRE(dusk_chan_try_recv(chan, &value) == DUSK_CHAN_CLOSED && value == 0);

    chan = dusk_chan_new(sizeof value, 0);
    REQUIRE(dusk_chan_try_send(chan, &value) == DUSK_CHAN_NOT_READY);
    task_start(send_number, ARGUMENT(9));
    wait_for_dump_lines("waiting to send", 1);
    REQUIRE(dusk_chan_try_recv(chan, &value) == DUSK_CHAN_OK && value == 9);
    task_wait_all();
}

GO_CASE(a_null_channel_is_never_ready) {
    long value = 1;
    dusk_go(send_number, nullptr);
    dusk_go(receive_zeroes, nullptr);
    wait_for_dump_lines("waiting on a NULL channel", 2);
    REQUIRE(dusk_chan_recv_until(nullptr, &value, dusk_after(1000)) == DUSK_CHAN_NOT_READY);
    REQUIRE(dusk_chan_try_send(nullptr, &value) == DUSK_CHAN_NOT_READY);
    REQUIRE(!dusk_chan_length(nullptr) && !dusk_chan_capacity(nullptr) && step == 0);
}

static void close_chan(void *target) {
    dusk_chan_close(target);
}

static void destroy_chan(void *target) {
    dusk_chan_destroy(target);
}

static void use_wrong_size(void *misuse_kind) {
    int small = 0;
    if (NUMBER(misuse_kind) == 0)
        dusk_chan_send(chan, &small);
    if (NUMBER(misuse_kind) == 1)
        dusk_chan_recv(chan, &small);
    if (NUMBER(misuse_kind) == 2)
        dusk_try_select(&(dusk_case)DUSK_RECV(chan, &small), 1);
    dusk_chan_send(chan, nullptr);
}

GO_CASE(misuse_of_a_channel_panics) {
    chan = dusk_chan_create(sizeof(long), 0);
    for (int misuse_kind = 0; misuse_kind < 3; misuse_kind++)
        require_panic(use_wrong_size, ARGUMENT(misuse_kind),
                      "4 bytes on a channel whose elements have 8");
    require_panic(use_wrong_size, ARGUMENT(3), "send from NULL");
    task_start(receive_zeroes, nullptr);
    wait_for_dump_lines("waiting to receive", 1);
    require_panic(destroy_chan, chan, "still waits");
    require_panic(destroy_chan, dusk_chan_new(1, 1), "is collected");
    dusk_chan_close(chan);
    require_panic(close_chan, chan, "close of a closed channel");
    require_panic(close_chan, nullptr, "close of a NULL channel");
    send_to_closed(nullptr);
    task_wait_all();
}

CASE(an_impossible_channel_is_refused, .abort_pattern = "out of memory") {
    REQUIRE(!dusk_chan_create(SIZE_MAX / 2, 4) && errno == ENOMEM);
    REQUIRE(!dusk_chan_create(SIZE_MAX - 1, 1) && errno == ENOMEM);
    dusk_chan_new(16, SIZE_MAX / 8);
}

enum { PARTY_COUNT = 6, VALUES_PER_PARTY = 5000 };

static atomic_char receive_counts[PARTY_COUNT * VALUES_PER_PARTY];

static void *produce_values(void *index) {
    for (long i = 0; i < VALUES_PER_PARTY; i++)
        dusk_chan_send(chan, &(long){NUMBER(index) * VALUES_PER_PARTY + i});
    return nullptr;
}

static void *consume_values(void *unused) {
    long last[PARTY_COUNT] = {0};
    for (long i = 0, value = 0; i < VALUES_PER_PARTY; i++) {
        REQUIRE(dusk_chan_recv(chan, &value) && value >= last[value / VALUES_PER_PARTY] &&
                !receive_counts[value]++);
        last[value / VALUES_PER_PARTY] = value;
    }
    return unused;
}

static void produce_or_consume(void *index) {
    (NUMBER(index) % 2 ? produce_values : consume_values)(ARGUMENT(NUMBER(index) / 2 + 1));
}

CASE(threads_and_goroutines_share_a_channel) {
    for (size_t capacity = 0; capacity <= 16; capacity += 16) {
        memset(receive_counts, 0, sizeof receive_counts);
        chan = dusk_chan_create(sizeof(long), capacity);
        task_start_many(produce_or_consume, 2 * PARTY_COUNT - 2);
        pthread_t producer = start_thread(produce_values, ARGUMENT(0));
        consume_values(nullptr);
        join_thread(producer);
        task_wait_all();
        REQUIRE(!memchr(receive_counts, 0, sizeof receive_counts));
        dusk_chan_destroy(chan);
    }
}

static void send_reply(void *reply_chan) {
    dusk_chan_send(reply_chan, &(long){5});
}

GO_CASE(a_receiver_may_destroy_the_channel_at_once, .options = "checks=1") {
    for (long i = 0, value = 0; i < 20000; i++) {
        dusk_chan *reply_chan = dusk_chan_create(sizeof value, i % 2);
        dusk_go(send_reply, reply_chan);
        spin_for(i % 64 * 100);
        REQUIRE(dusk_chan_recv(reply_chan, &value) && value == 5);
        dusk_chan_destroy(reply_chan);
    }
}
