/* Threads on stacks that the program did not register. Object 0 is held on that stack, and object 1
 * on the stack that the thread left. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include "../threads/holder.h"

static constexpr size_t STACK_BYTES = 128 * KIB;
static constexpr int AUTODISARM_FLAG = (int)(1U << 31);

typedef void *stack_allocator(void);

static void *allocate_with_malloc(void) {
    return calloc(1, STACK_BYTES);
}

/* dusk's malloc gives this block a mapping of its own, of two arenas. */
static void *allocate_at_end_of_huge_block(void) {
    char *block = calloc(100, MIB);
    REQUIRE(block);
    return block + 100 * MIB - STACK_BYTES;
}

static void *allocate_collected(void) {
    return dusk_new_bytes(STACK_BYTES);
}

static void *allocate_with_guards(void) {
    char *mapping = mmap(nullptr, 3 * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mapping != MAP_FAILED);
    REQUIRE(mprotect(mapping + STACK_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    return mapping + STACK_BYTES;
}

/* The last stands for an array on the thread's own stack. */
static stack_allocator *const allocators[] = {allocate_with_malloc, allocate_at_end_of_huge_block,
                                              allocate_collected, allocate_with_guards, nullptr};

static stack_allocator *allocate_stack;

/* Its frame is beneath the caller's arrays, and object 1 is in no register that `call` saves. */
static NOT_INLINED void hold_during_call(void (*call)(void *stack), void *stack) {
    void *volatile object = holder_take_object(1);
    scrub();
    call(stack);
    REQUIRE(object);
}

static void *run_holder(void *call) {
    char array[STACK_BYTES] = {};
    hold_during_call((void (*)(void *))call, allocate_stack ? allocate_stack() : array);
    return nullptr;
}

static void check_each_kind_of_stack(void (*call)(void *stack)) {
    /* run_holder's array would overflow musl's default stack. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    for (size_t i = 0; i < sizeof allocators / sizeof *allocators; i++) {
        allocate_stack = allocators[i];
        watch outer_object = holder_make_object(1);
        watch inner_object = holder_make_object(0);
        pthread_t thread;
        REQUIRE(pthread_create(&thread, &attributes, run_holder, (void *)call) == 0);
        spin_until_at_least(&holder_stage, HOLDER_HOLDING);
        dusk_collect();
        REQUIRE_THAT(watch_is_alive(outer_object), "allocator %zu", i);
        holder_check(inner_object);
        join_thread(thread);
    }
}

static void hold_in_handler(int) {
    holder_hold();
}

static void raise_on_signal_stack(void *stack, int flags) {
    struct sigaction action = {.sa_handler = hold_in_handler, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
    REQUIRE(sigaltstack(&(stack_t){stack, flags, STACK_BYTES}, nullptr) == 0);
    REQUIRE(raise(SIGUSR1) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0);
}

static void raise_on_disarmed_stack(void *stack) {
    raise_on_signal_stack(stack, AUTODISARM_FLAG);
}

CASE(a_handler_runs_on_an_autodisarm_stack) {
    check_each_kind_of_stack(raise_on_disarmed_stack);
}

/* musl has no makecontext. */
#ifdef __GLIBC__

static void run_on_fiber(void *stack, void (*function)(void)) {
    ucontext_t caller = {};
    ucontext_t fiber = {};
    REQUIRE(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){stack, 0, STACK_BYTES};
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    REQUIRE(swapcontext(&caller, &fiber) == 0);
}

static void hold_on_fiber(void *stack) {
    run_on_fiber(stack, holder_hold);
}

CASE(a_thread_is_stopped_on_an_unregistered_fiber) {
    check_each_kind_of_stack(hold_on_fiber);
}

CASE(an_unregistered_fiber_is_scanned_with_no_descriptor_free) {
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) == 0);
    check_each_kind_of_stack(hold_on_fiber);
}

static void hold_while_sleeping(void) {
    void *volatile object = holder_take_object(0);
    holder_stage = HOLDER_HOLDING;
    while (holder_stage == HOLDER_HOLDING)
        usleep(20000);
    holder_stage = object ? HOLDER_DONE : HOLDER_RELEASED;
}

static void sleep_on_fiber(void *stack) {
    run_on_fiber(stack, hold_while_sleeping);
}

CASE(a_thread_sleeps_on_an_unregistered_fiber) {
    check_each_kind_of_stack(sleep_on_fiber);
}

static void *split_stack;

/* Advice that applies to the lower half alone makes it a mapping of its own. */
static NOT_INLINED void wait_in_lower_half(void) {
    volatile char frame[STACK_BYTES * 3 / 4];
    frame[0] = (char)madvise(split_stack, STACK_BYTES / 2, MADV_DONTDUMP);
    holder_stage = HOLDER_HOLDING;
    spin_until_at_least(&holder_stage, HOLDER_RELEASED);
    REQUIRE(frame[0] == 0);
}

static void hold_in_upper_half(void) {
    void *volatile object = holder_take_object(0);
    scrub();
    wait_in_lower_half();
    holder_stage = object ? HOLDER_DONE : HOLDER_RELEASED;
}

static void *run_on_split_stack(void *) {
    run_on_fiber(split_stack, hold_in_upper_half);
    return nullptr;
}

CASE(an_unregistered_fibers_stack_spans_two_mappings) {
    split_stack = allocate_with_guards();
    watch object = holder_make_object(0);
    start_thread(run_on_split_stack, nullptr);
    holder_check(object);
}

static watch fiber_objects[2];

static void collect_with_object(void) {
    void *volatile object = holder_take_object(0);
    REQUIRE_KEPT(fiber_objects[0]);
    REQUIRE_KEPT(fiber_objects[1]);
    REQUIRE(object);
}

static void collect_on_fiber(void *stack) {
    run_on_fiber(stack, collect_with_object);
}

CASE(the_main_thread_collects_on_an_unregistered_fiber) {
    for (size_t i = 0; i < sizeof allocators / sizeof *allocators; i++) {
        allocate_stack = allocators[i];
        fiber_objects[0] = holder_make_object(0);
        fiber_objects[1] = holder_make_object(1);
        run_holder((void *)collect_on_fiber);
    }
}

static int signal_stack_flags;

static void raise_with_flags(void *stack) {
    raise_on_signal_stack(stack, signal_stack_flags);
}

static void hold_and_raise(void) {
    hold_during_call(raise_with_flags, allocate_with_guards());
}

static void *raise_on_fiber(void *) {
    run_on_fiber(allocate_with_guards(), hold_and_raise);
    return nullptr;
}

CASE(a_handler_on_a_signal_stack_interrupts_an_unregistered_fiber) {
    for (int is_disarmed = 0; is_disarmed < 2; is_disarmed++) {
        signal_stack_flags = is_disarmed ? AUTODISARM_FLAG : 0;
        watch fiber_object = holder_make_object(1);
        watch handler_object = holder_make_object(0);
        pthread_t thread = start_thread(raise_on_fiber, nullptr);
        spin_until_at_least(&holder_stage, HOLDER_HOLDING);
        REQUIRE_KEPT(fiber_object);
        holder_check(handler_object);
        join_thread(thread);
    }
}

#endif
