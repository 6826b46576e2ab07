/* What the program does between the steps of a cycle. */
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"

constexpr size_t LIST_LENGTH = 20000;
constexpr size_t ARRAY_LENGTH = 2000;

static struct node *holder;
static void *volatile root;
static watch target;

#define REQUIRE_ALLOCATED(watched) REQUIRE(!driver_is_free(watch_hidden(watched)))
#define REQUIRE_SWEPT(watched) REQUIRE(driver_is_free(watch_hidden(watched)))

static void store_list_in_holder(void) {
    holder = DUSK_NEW(node_type);
    DUSK_SET(holder, next, list_create(LIST_LENGTH));
    target = watch_object(holder->next);
}

static void move_list_to_root(void) {
    root = holder->next;
    DUSK_SET(holder, next, nullptr);
}

static void start_with_list_on_holder(void) {
    call_and_scrub(store_list_in_holder);
    driver_start();
    REQUIRE(driver_is_white(watch_hidden(target)));
}

static void finish_and_check_list(void) {
    driver_finish();
    for (const struct node *node = root; node; node = node->next)
        REQUIRE(!driver_is_free(~(uintptr_t)node));
    list_check(root, LIST_LENGTH);
    dusk_check_heap();
}

static atomic_int stage;

static void *move_and_spin(void *unused) {
    move_list_to_root();
    stage = 1;
    spin_until_at_least(&stage, 2);
    return unused;
}

static void *move_and_sleep(void *unused) {
    move_list_to_root();
    stage = 1;
    pause();
    return unused;
}

static void *move_and_exit(void *unused) {
    move_list_to_root();
    return unused;
}

static void finish_with_work_in_satb_buffer(void *(*mover)(void *)) {
    start_with_list_on_holder();
    pthread_t thread = start_thread(mover, nullptr);
    if (mover == move_and_exit)
        join_thread(thread);
    else
        spin_until_at_least(&stage, 1);
    driver_mark();
    REQUIRE(driver_is_white(watch_hidden(target)));
    finish_and_check_list();
}

CASE(the_satb_buffer_of_a_running_thread_holds_the_last_work, .options = DRIVEN) {
    finish_with_work_in_satb_buffer(move_and_spin);
}

CASE(the_satb_buffer_of_a_sleeping_thread_holds_the_last_work, .options = DRIVEN) {
    finish_with_work_in_satb_buffer(move_and_sleep);
}

CASE(the_satb_buffer_of_an_exited_thread_holds_the_last_work, .options = DRIVEN) {
    finish_with_work_in_satb_buffer(move_and_exit);
}

static void *pop_from_parents_stack(void *head) {
    spin_until_at_least(&stage, 1);
    void *volatile popped = *(void **)head;
    *(void **)head = nullptr;
    stage = 2;
    spin_until_at_least(&stage, 3);
    return popped ? nullptr : head;
}

CASE(a_pointer_moves_between_stacks_during_marking, .options = DRIVEN) {
    void *volatile head = nullptr;
    target = watch_new_in(&head);
    pthread_t thread = start_thread(pop_from_parents_stack, (void *)&head);
    driver_start();
    stage = 1;
    spin_until_at_least(&stage, 2);
    driver_finish();
    REQUIRE_ALLOCATED(target);
    stage = 3;
    join_thread(thread);
}

static void *mask_through_a_pause(void *unused) {
    uint64_t all = UINT64_MAX;
    dusk_keep_alive(DUSK_NEW(node_type));
    stage = 1;
    spin_until_at_least(&stage, 2);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, sizeof all);
    stage = 3;
    spin_until_at_least(&stage, 4);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, nullptr, sizeof all);
    return unused;
}

static void exit_with_signal(int signal) {
    _exit(signal);
}

CASE(a_signal_that_outlives_its_pause_is_not_the_programs, .options = DRIVEN) {
    signal(SIGURG, exit_with_signal);
    pthread_t thread = start_thread(mask_through_a_pause, nullptr);
    spin_until_at_least(&stage, 1);
    driver_start();
    driver_mark();
    stage = 2;
    spin_until_at_least(&stage, 3);
    REQUIRE(!driver_try_finish());
    stage = 4;
    join_thread(thread);
}

/* As if a handler that sleeps had interrupted dusk_leave_critical_section_ half way. */
static void *sleep_with_deferred_stop(void *unused) {
    dusk_keep_alive(DUSK_NEW(node_type));
    struct dusk_mutator *self = dusk_get_mutator_();
    dusk_enter_critical_section_(self);
    stage = 1;
    while (!driver_has_deferred_stop())
        sched_yield();
    self->in_critical_section = 0;
    REQUIRE(usleep(1) == 0);
    return unused;
}

CASE(a_handler_interrupts_a_thread_with_a_deferred_stop, .options = DRIVEN) {
    pthread_t thread = start_thread(sleep_with_deferred_stop, nullptr);
    spin_until_at_least(&stage, 1);
    target = watch_new();
    REQUIRE_FREED(target);
    join_thread(thread);
}

static void fail_to_finish(void) {
    driver_mark();
    REQUIRE(!driver_try_finish() && driver_is_marking());
}

CASE(an_assist_holds_the_last_work, .options = DRIVEN) {
    start_with_list_on_holder();
    driver_hold_work(fail_to_finish);
    move_list_to_root();
    finish_and_check_list();
}

static struct node *const *array;

static void fill_array(void) {
    array = DUSK_NEW_REFS(struct node, ARRAY_LENGTH);
    for (size_t i = 0; i < ARRAY_LENGTH; i++)
        DUSK_SET_AT(array, i, DUSK_NEW(node_type));
}

CASE(a_full_satb_buffer_is_flushed, .options = DRIVEN) {
    static struct node *taken[ARRAY_LENGTH];
    call_and_scrub(fill_array);
    driver_start();
    for (size_t i = 0; i < ARRAY_LENGTH; i++)
        taken[i] = array[i];
    for (size_t i = 0; i < ARRAY_LENGTH / 2; i++)
        DUSK_SET_AT(array, i, nullptr);
    dusk_clear(array, ARRAY_LENGTH * sizeof *array);
    driver_finish();
    for (size_t i = 0; i < ARRAY_LENGTH; i++)
        REQUIRE(!driver_is_free(~(uintptr_t)taken[i]));
}

static void reveal_target_in_root(void) {
    root = watch_reveal(target);
}

static watch child;

static void point_target_at_child(void) {
    DUSK_SET((struct node *)watch_reveal(target), next, watch_reveal(child));
}

CASE(a_stale_word_points_at_a_free_slot, .options = DRIVEN) {
    void *volatile keeps_child = nullptr;
    child = watch_new_in(&keeps_child);
    target = watch_new();
    call_and_scrub(point_target_at_child);
    REQUIRE_FREED(target);
    call_and_scrub(reveal_target_in_root);
    keeps_child = nullptr;
    REQUIRE_FREED(child);
    REQUIRE_SWEPT(target);
    dusk_check_heap();
}

/* A live stack frame may hold a 32-bit zero or small integer beside padding that is the upper half
 * of a stale pointer. That word is a conservative root for the object at a multiple of 4 GiB. */
static bool is_near_4_gib_boundary(uintptr_t address, size_t size) {
    return (address - MIB) >> 32 != (address + size + MIB) >> 32;
}

static void create_large_target(void) {
    constexpr size_t length = 8 * MIB;
    void *const *refs = DUSK_NEW_REFS(void, length);
    while (is_near_4_gib_boundary((uintptr_t)refs, length * sizeof *refs))
        refs = DUSK_NEW_REFS(void, length);
    target = watch_object(refs);
}

CASE(a_stale_word_points_at_a_destroyed_span, .options = DRIVEN) {
    call_and_scrub(create_large_target);
    REQUIRE_FREED(target);
    call_and_scrub(reveal_target_in_root);
    dusk_collect();
    REQUIRE_SWEPT(target);
}

CASE(no_cycle_starts_while_dead_slots_are_unswept, .options = DRIVEN) {
    target = watch_new();
    driver_start();
    driver_end_marking();
    call_and_scrub(reveal_target_in_root);
    dusk_collect();
    REQUIRE_SWEPT(target);
}

CASE(a_weak_read_during_marking_retains_the_object, .options = DRIVEN) {
    target = watch_new();
    child = watch_new();
    call_and_scrub(point_target_at_child);
    driver_start();
    driver_mark();
    REQUIRE(driver_is_white(watch_hidden(target)) && watch_is_alive(target));
    driver_finish();
    REQUIRE(watch_is_alive(target) && watch_is_alive(child));
    REQUIRE_ALLOCATED(child);
}

CASE(a_weak_read_during_weak_processing_retains_nothing, .options = DRIVEN) {
    watch kept = watch_new_in(&root);
    target = watch_new();
    driver_start();
    driver_begin_weak_processing();
    REQUIRE(!watch_is_alive(target) && watch_is_alive(kept));
    watch new_object = watch_new();
    REQUIRE(watch_is_alive(new_object));
    driver_finish();
    REQUIRE_SWEPT(target);
    REQUIRE(watch_is_alive(new_object) && watch_is_alive(kept));
}

static void count_finalization(void *, void *) {
    stage++;
}

static void set_target_finalizer(void) {
    dusk_set_finalizer(watch_reveal(target), count_finalization, watch_reveal(child));
}

CASE(an_object_kept_for_its_finalizer_is_not_upgraded, .options = DRIVEN) {
    target = watch_new();
    child = watch_new();
    call_and_scrub(set_target_finalizer);
    driver_start();
    driver_begin_weak_processing();
    driver_mark();
    REQUIRE(!driver_is_white(watch_hidden(target)) && !watch_is_alive(target));
    REQUIRE(stage == 0);
    driver_finish();
    spin_until_at_least(&stage, 1);
}

static void store_young_in_holder(void) {
    target = watch_new_under(holder);
}

static void create_holder(void) {
    holder = DUSK_NEW(node_type);
}

static void run_minor_cycle(void) {
    driver_start();
    REQUIRE(driver_is_minor());
    driver_finish();
}

CASE(a_minor_cycle_follows_old_to_young, .options = DRIVEN) {
    call_and_scrub(create_holder);
    watch old_garbage = watch_new_in(&root);
    driver_enable_minor_cycles();
    root = nullptr;
    call_and_scrub(store_young_in_holder);
    watch young_garbage = watch_new();
    run_minor_cycle();
    REQUIRE_ALLOCATED(target);
    REQUIRE_ALLOCATED(old_garbage);
    REQUIRE_SWEPT(young_garbage);
    REQUIRE_FREED(old_garbage);
}

static void *store_young_in_bulk(void *unused) {
    struct node *young = DUSK_NEW(node_type);
    target = watch_object(young);
    dusk_move(&array[ARRAY_LENGTH - 1], &young, sizeof young);
    return unused;
}

CASE(a_minor_cycle_follows_a_bulk_copy_by_a_dead_thread, .options = DRIVEN) {
    call_and_scrub(fill_array);
    driver_enable_minor_cycles();
    join_thread(start_thread(store_young_in_bulk, nullptr));
    run_minor_cycle();
    REQUIRE_ALLOCATED(target);
}

CASE(an_object_allocated_black_is_still_young, .options = DRIVEN) {
    call_and_scrub(create_holder);
    driver_enable_minor_cycles();
    driver_start();
    call_and_scrub(store_young_in_holder);
    watch garbage = watch_new();
    driver_finish();
    REQUIRE_ALLOCATED(garbage);
    run_minor_cycle();
    REQUIRE_ALLOCATED(target);
    REQUIRE_SWEPT(garbage);
}

static void move_list_to_conservative(void) {
    void **conservative = dusk_gc_malloc(sizeof *conservative);
    *conservative = holder->next;
    DUSK_SET(holder, other, conservative);
    DUSK_SET(holder, next, nullptr);
}

CASE(the_first_conservative_object_is_allocated_during_marking, .options = DRIVEN) {
    driver_enable_minor_cycles();
    start_with_list_on_holder();
    call_and_scrub(move_list_to_conservative);
    driver_finish();
    watch young = watch_new_in((void *volatile *)holder->other);
    REQUIRE_ALLOCATED(target);
    for (int cycles = 0; cycles < 3; cycles++) {
        driver_start();
        driver_finish();
        REQUIRE_ALLOCATED(young);
        young = watch_new_in((void *volatile *)holder->other);
    }
}

static void fork_and_continue(void (*continuation)(void)) {
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    continuation();
    make_garbage(MIB);
    dusk_collect();
    list_check(root, LIST_LENGTH);
    if (pid == 0)
        _exit(0);
    int status = 0;
    REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
}

CASE(fork_while_the_satb_buffer_of_another_thread_holds_work, .options = DRIVEN ",verify=1") {
    start_with_list_on_holder();
    start_thread(move_and_spin, nullptr);
    spin_until_at_least(&stage, 1);
    fork_and_continue(finish_and_check_list);
}

CASE(fork_before_the_sweep, .options = DRIVEN ",verify=1") {
    start_with_list_on_holder();
    move_list_to_root();
    driver_end_marking();
    fork_and_continue(finish_and_check_list);
}

static watch dead_key;

static void create_ephemeron_with_dead_key(void) {
    struct node *key = DUSK_NEW(node_type);
    struct node *value = DUSK_NEW(node_type);
    holder = DUSK_NEW(node_type);
    root = dusk_ephemeron_new(key, (uintptr_t)value);
    dead_key = watch_object(key);
    target = watch_object(value);
}

/* As an integer or the end of an array might, by chance. It is stored until the SATB buffer is
 * flushed. */
static void store_a_word_that_hits_the_key(void) {
    for (size_t i = 0; i < ARRAY_LENGTH; i++)
        DUSK_SET(holder, other, watch_reveal(dead_key));
}

CASE(a_key_that_is_shaded_during_weak_processing_keeps_its_value, .options = DRIVEN) {
    call_and_scrub(create_ephemeron_with_dead_key);
    driver_start();
    driver_mark();
    driver_begin_weak_processing();
    call_and_scrub(store_a_word_that_hits_the_key);
    driver_finish();
    REQUIRE(!dusk_ephemeron_is_broken(root));
    REQUIRE_ALLOCATED(target);
}
