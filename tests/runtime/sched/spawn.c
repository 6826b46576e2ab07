/* Starting goroutines, and what belongs to each. */
#include <fenv.h>

#include "runtime/tasks.h"

enum { GOROUTINE_COUNT = 50000 };

static uint64_t ids[GOROUTINE_COUNT];

static void record_id(void *index) {
    REQUIRE(!ids[NUMBER(index)]);
    ids[NUMBER(index)] = dusk_goroutine_id();
}

static int compare_ids(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void run_many(void) {
    task_start_many(record_id, GOROUTINE_COUNT);
    task_wait_all();
    qsort(ids, GOROUTINE_COUNT, sizeof *ids, compare_ids);
    for (size_t i = 0; i < GOROUTINE_COUNT; i++)
        REQUIRE(ids[i] > (i ? ids[i - 1] : 0));
}

CASE(each_goroutine_of_a_thread_runs_once) {
    run_many();
    REQUIRE(dusk_goroutine_id() == 0);
}

GO_CASE(each_goroutine_of_a_goroutine_runs_once) {
    run_many();
}

static atomic_int checked_count;

/* The first two bytes are the size. */
static void check_copy(void *argument) {
    const uint8_t *bytes = argument;
    REQUIRE((uintptr_t)argument % 16 == 0);
    dusk_yield();
    for (size_t i = 2; i < bytes[0] + bytes[1] * 256U; i++)
        REQUIRE(bytes[i] == (uint8_t)i);
    checked_count++;
}

GO_CASE(an_argument_of_any_size_is_copied) {
    uint8_t bytes[600];
    for (size_t size = 2; size < sizeof bytes; size++) {
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)(i > 1 ? i : size >> (8 * i));
        dusk_go_with(check_copy, bytes, &(struct dusk_go_options){.copy_size = size});
        explicit_bzero(bytes, sizeof bytes);
    }
    wait_for_count(&checked_count, sizeof bytes - 2);
}

static void spawn_with_invalid_argument(void *misuse_kind) {
    if (NUMBER(misuse_kind) == 0)
        dusk_go(nullptr, nullptr);
    if (NUMBER(misuse_kind) == 1)
        dusk_go_copy(record_id, (int *)nullptr);
    dusk_go_with(record_id, nullptr, &(struct dusk_go_options){.stack_size = SIZE_MAX});
}

CASE(a_bad_spawn_panics) {
    require_panic(spawn_with_invalid_argument, ARGUMENT(0), "the function is NULL");
    require_panic(spawn_with_invalid_argument, ARGUMENT(1), "the value to copy is NULL");
    require_panic(spawn_with_invalid_argument, ARGUMENT(2), "above the limit of 1 GiB");
}

static atomic_int pinned_thread;

static void require_other_thread(void *chan) {
    for (int value; dusk_chan_recv(chan, &value); dusk_yield())
        REQUIRE(gettid() != pinned_thread);
}

static void call_unpin(void *) {
    dusk_unpin();
}

GO_CASE(a_pinned_goroutine_has_its_thread_to_itself) {
    dusk_chan *chan = dusk_chan_create(sizeof(int), 0);
    dusk_pin();
    dusk_pin();
    dusk_unpin();
    pinned_thread = gettid();
    for (int i = 0; i < 8; i++)
        task_start(require_other_thread, chan);
    for (int i = 0; i < 300; i++) {
        dusk_chan_send(chan, &i);
        dusk_sleep(i % 2 * DUSK_MICROSECOND);
        dusk_yield();
        dusk_blocking_begin();
        dusk_blocking_end();
        REQUIRE(gettid() == pinned_thread);
    }
    dusk_chan_close(chan);
    task_wait_all();
    dusk_unpin();
    require_panic(call_unpin, nullptr, "not pinned");
}

static void end_pinned(void *) {
    dusk_pin();
    dusk_yield();
}

CASE(ending_unpins, .options = "max_threads=8") {
    for (int i = 0; i < 100; i++) {
        task_start(end_pinned, nullptr);
        task_wait_all();
    }
    run_many();
}

static atomic_int destroyed_count;

static void count_destruction(void *value) {
    destroyed_count += (int)NUMBER(value);
}

static const dusk_local counted = {count_destruction};
static const dusk_local others[10];

static void use_locals(void *index) {
    REQUIRE(!dusk_local_get(&counted));
    dusk_local_set(&counted, ARGUMENT(1000));
    dusk_local_set(&counted, ARGUMENT(1));
    for (int i = 0; i < 10; i++) {
        dusk_local_set(&others[i], ARGUMENT(NUMBER(index) + i));
        dusk_yield();
    }
    for (int i = 0; i < 10; i++)
        REQUIRE(dusk_local_get(&others[i]) == ARGUMENT(NUMBER(index) + i));
}

static void *use_locals_on_thread(void *index) {
    use_locals(index);
    return nullptr;
}

CASE(locals_belong_to_a_goroutine_or_thread_and_end_with_it) {
    task_start_many(use_locals, 100);
    for (int i = 0; i < 3; i++)
        join_thread(start_thread(use_locals_on_thread, ARGUMENT(i)));
    wait_for_count(&destroyed_count, 103);
    REQUIRE(destroyed_count == 103);
}

static double compute_third(void) {
    volatile double one = 1;
    volatile double three = 3;
    volatile double quotient = one / three;
    return quotient;
}

static void check_state_across_waits(void *index) {
    REQUIRE(fegetround() == FE_TOWARDZERO);
    int mode = NUMBER(index) % 2 ? FE_UPWARD : FE_DOWNWARD;
    fesetround(mode);
    double expected = compute_third();
    for (int i = 0; i < 100; i++) {
        errno = (int)NUMBER(index);
        dusk_sleep(i % 2);
        dusk_yield();
        REQUIRE(errno == NUMBER(index) && fegetround() == mode && compute_third() == expected);
    }
}

CASE(errno_and_rounding_belong_to_the_goroutine) {
    fesetround(FE_TOWARDZERO);
    task_start_many(check_state_across_waits, 50);
    task_wait_all();
}
