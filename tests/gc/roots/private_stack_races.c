/* A private stack changes after the first pause, before any marker has come to it. */
#include "driver.h"

#define ONE_AT_A_TIME DRIVEN ",GOMAXPROCS=1,sysmon=0"

static void *volatile root;
static watch target;
static atomic_int stage;
static dusk_mutex gate;
static dusk_chan *channel;
static void **volatile private_slot;

static void announce_parked(void *) {
    stage = 1;
}

static void receive_over_the_only_pointer(void *unused) {
    void *slot = unused;
    target = watch_new_in(private_slot = &slot);
    dusk_go(announce_parked, nullptr);
    dusk_chan_recv(channel, &slot);
}

static void start_privately(void (*function)(void *), void *argument) {
    dusk_go_with(function, argument, &(struct dusk_go_options){.private_stack = true});
}

static void start_cycle_once_parked(void (*function)(void *)) {
    channel = dusk_chan_new(sizeof(void *), 0);
    start_privately(function, nullptr);
    spin_until_at_least(&stage, 1);
    driver_start();
}

static void finish_and_find_target(void) {
    driver_finish();
    REQUIRE(root && !driver_is_free(watch_hidden(target)));
}

static void read_the_slot_and_send(void) {
    root = *private_slot;
    void *nothing = nullptr;
    dusk_chan_send(channel, &nothing);
}

CASE(a_send_overwrites_a_private_stack_that_is_not_copied_yet, .options = ONE_AT_A_TIME) {
    start_cycle_once_parked(receive_over_the_only_pointer);
    call_and_scrub(read_the_slot_and_send);
    finish_and_find_target();
}

/* It waits for a mutex, since a sender would have the stack copied. */
static void wake_and_give_up_the_only_pointer(void *unused) {
    void *volatile slot = unused;
    target = watch_new_in(&slot);
    dusk_go(announce_parked, nullptr);
    dusk_mutex_lock(&gate);
    root = slot;
    slot = nullptr;
    scrub();
    stage = 2;
}

CASE(a_private_stack_runs_before_it_is_copied, .options = ONE_AT_A_TIME) {
    dusk_mutex_lock(&gate);
    start_cycle_once_parked(wake_and_give_up_the_only_pointer);
    dusk_mutex_unlock(&gate);
    spin_until_at_least(&stage, 2);
    finish_and_find_target();
}

static void give_up_the_argument(void *object) {
    root = object;
    stage = 3;
}

static void start_one_with_the_only_pointer(void) {
    void *volatile object = nullptr;
    target = watch_new_in(&object);
    start_privately(give_up_the_argument, object);
}

static void keep_it_from_starting(void *unused) {
    call_and_scrub(start_one_with_the_only_pointer);
    stage = !unused;
    spin_until_at_least(&stage, 2);
}

CASE(a_private_goroutine_starts_before_its_argument_is_copied, .options = ONE_AT_A_TIME) {
    start_cycle_once_parked(keep_it_from_starting);
    stage = 2;
    spin_until_at_least(&stage, 3);
    finish_and_find_target();
}
