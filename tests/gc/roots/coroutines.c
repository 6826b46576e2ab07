/* The program's own coroutines. Their contexts are in memory that is not scanned, unless they do
 * not tell dusk of their switches. */
#include <signal.h>
#include <ucontext.h>

#include "mapped.h"
#include "probe.h"

#define STACK_SIZE (128 * KIB)

static void *volatile global;
static watch watched;
static atomic_int stage;

struct coroutine {
    ucontext_t context, resumer;
    dusk_root *root;
    bool tells_dusk;
};

static void swap_in(void *coroutine) {
    swapcontext(&((struct coroutine *)coroutine)->resumer,
                &((struct coroutine *)coroutine)->context);
}

static void swap_out(void *coroutine) {
    swapcontext(&((struct coroutine *)coroutine)->context,
                &((struct coroutine *)coroutine)->resumer);
}

static void resume(struct coroutine *coroutine) {
    coroutine->tells_dusk ? dusk_switch_stack(nullptr, swap_in, coroutine) : swap_in(coroutine);
}

static void suspend(struct coroutine *coroutine) {
    coroutine->tells_dusk ? dusk_switch_stack(coroutine->root, swap_out, coroutine)
                          : swap_out(coroutine);
}

static struct coroutine *coroutine_on(void *stack, size_t size, void (*body)(struct coroutine *),
                                      bool tells_dusk) {
    struct coroutine *coroutine =
        tells_dusk ? map_unscanned(sizeof *coroutine) : dusk_root_malloc(sizeof *coroutine);
    getcontext(&coroutine->context);
    coroutine->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    makecontext(&coroutine->context, (void (*)(void))body, 1, coroutine);
    coroutine->root = dusk_root_add_stack(stack, size);
    coroutine->tells_dusk = tells_dusk;
    return coroutine;
}

static struct coroutine *coroutine_new(void (*body)(struct coroutine *), bool tells_dusk) {
    return coroutine_on(map_unscanned(STACK_SIZE), STACK_SIZE, body, tells_dusk);
}

static void hold_and_replace(struct coroutine *self) {
    for (struct node *list = list_create(100);; list = list_create(100)) {
        suspend(self);
        make_garbage(4 * KIB);
        list_check(list, 100);
    }
}

static void *run_coroutines(void *tells_dusk) {
    struct coroutine *coroutines[8];
    for (size_t i = 0; i < 8; i++)
        coroutines[i] = coroutine_new(hold_and_replace, tells_dusk);
    for (size_t step = 0; step % 64 || read_gc_stats().cycles < 100; step++) {
        struct node *list = list_create(50);
        resume(coroutines[step % 8]);
        list_check(list, 50);
    }
    return nullptr;
}

CASE(coroutines_keep_their_objects_running_and_parked, .options = "stress=1,verify=1") {
    pthread_t other = start_thread(run_coroutines, &stage);
    run_coroutines(&stage);
    join_thread(other);
}

CASE(coroutines_need_not_tell_of_their_switches, .options = "stress=1,verify=1") {
    pthread_t other = start_thread(run_coroutines, nullptr);
    run_coroutines(nullptr);
    join_thread(other);
}

static NOT_INLINED void leave_a_pointer_far_down(void) {
    void *volatile frame[4096];
    watched = watch_new_in(&frame[0]);
}

static void hold_one_and_drop_one(struct coroutine *self) {
    void *volatile held = nullptr;
    watch kept = watch_new_in(&held);
    leave_a_pointer_far_down();
    global = (void *)kept;
    suspend(self);
}

CASE(only_the_used_part_of_a_parked_stack_is_a_root) {
    struct coroutine *coroutine = coroutine_new(hold_one_and_drop_one, true);
    resume(coroutine);
    REQUIRE_FREED(watched);
    REQUIRE_KEPT((watch)global);
    dusk_root_remove(coroutine->root);
    REQUIRE_FREED((watch)global);
}

static void wait_in_handler(int) {
    stage = 1;
    spin_until_at_least(&stage, 2);
}

static void take_a_signal(struct coroutine *self) {
    struct node *list = list_create(100);
    (void)raise(SIGUSR1);
    list_check(list, 100);
    suspend(self);
}

static void *run_interrupted_coroutine(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = map_unscanned(STACK_SIZE), .ss_size = STACK_SIZE}, nullptr);
    struct node *list = list_create(100);
    resume(coroutine_new(take_a_signal, true));
    list_check(list, 100);
    return unused;
}

CASE(a_handler_on_a_signal_stack_may_interrupt_a_coroutine, .options = "verify=1") {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = wait_in_handler, .sa_flags = SA_ONSTACK},
              nullptr);
    pthread_t thread = start_thread(run_interrupted_coroutine, nullptr);
    spin_until_at_least(&stage, 1);
    dusk_collect();
    stage = 2;
    join_thread(thread);
}

static void collect_and_suspend(struct coroutine *self) {
    dusk_collect();
    suspend(self);
}

static NOT_INLINED void resume_from_far_down(struct coroutine *coroutine) {
    void *volatile frame[128 * KIB];
    watched = watch_new_in(&frame[0]);
    resume(coroutine);
    REQUIRE(watch_is_alive(watched));
}

CASE(a_coroutines_stack_may_be_an_array_on_a_stack_that_grows) {
    char stack[64 * KIB];
    dusk_collect();
    resume_from_far_down(coroutine_on(stack, sizeof stack, collect_and_suspend, true));
}

CASE(a_switch_names_the_wrong_stack,
     .abort_pattern = "dusk_switch_stack.*not running on that stack") {
    suspend(coroutine_new(hold_and_replace, true));
}
