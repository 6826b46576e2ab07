/* Cycles that take their snapshot late. */
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hidden_list.h"

#define INSERTION DRIVEN ",collector=insertion"

constexpr size_t BLOCK_WORDS = 100000;

static void **volatile conservative;
static struct node *volatile typed;
static void *volatile root;

static void make_holders(void) {
    conservative = dusk_gc_malloc(BLOCK_WORDS * sizeof *conservative);
    typed = DUSK_NEW(node_type);
}

static void make_typed_holder(void) {
    typed = DUSK_NEW(node_type);
}

/* The other cases run wherever this one finds that they can. */
CASE(writes_are_tracked_where_the_kernel_allows, .options = TRACKED) {
    struct utsname system;
    REQUIRE(uname(&system) == 0);
    bool allowed = strverscmp(system.release, "6.7") >= 0 && syscall(SYS_userfaultfd, 1) >= 0;
    REQUIRE(driver_can_track_writes() == allowed);
}

static void store_in_conservative(void) {
    conservative[BLOCK_WORDS / 2] = hidden_list_reveal();
}

static void store_in_typed(void) {
    DUSK_SET(typed, next, hidden_list_reveal());
}

static void store_in_root(void) {
    root = hidden_list_reveal();
}

TRACKED_CASE(a_black_conservative_block_gains_a_white_list) {
    hidden_list_require_survival(make_holders, store_in_conservative);
    REQUIRE(read_gc_stats().tracked_cycles == 1 && !read_gc_stats().stopped_cycles);
}

constexpr size_t LARGE_BLOCK_WORDS = 2 << 20;

static void make_large_holder(void) {
    conservative = dusk_gc_malloc(LARGE_BLOCK_WORDS * sizeof *conservative);
}

/* Far more separate pages than the kernel lists in one call, even over all of a cycle's passes. */
static void store_after_many_dirty_pages(void) {
    for (size_t word = 0; word < LARGE_BLOCK_WORDS; word += 8 * KIB / sizeof *conservative)
        conservative[word] = nullptr;
    conservative[LARGE_BLOCK_WORDS - 1] = hidden_list_reveal();
}

TRACKED_CASE(the_last_of_many_dirty_pages_gains_a_white_list) {
    hidden_list_require_survival(make_large_holder, store_after_many_dirty_pages);
}

TRACKED_CASE(a_list_that_stays_hidden_is_freed) {
    hidden_list_start_cycle(make_holders);
    driver_finish();
    REQUIRE(driver_is_free(hidden_address));
}

TRACKED_CASE(a_typed_object_gains_a_white_list_in_a_tracked_cycle) {
    hidden_list_require_survival(make_holders, store_in_typed);
}

TRACKED_CASE(a_root_gains_a_white_list_in_a_tracked_cycle) {
    hidden_list_require_survival(make_holders, store_in_root);
}

CASE(insertion_sees_a_store_into_a_black_object, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, store_in_typed);
    REQUIRE(read_gc_stats().incremental_cycles == 1 && !read_gc_stats().tracked_cycles);
}

CASE(insertion_reads_the_roots_again, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, store_in_root);
}

static void store_in_first_conservative_block(void) {
    conservative = dusk_gc_malloc(sizeof *conservative);
    DUSK_SET(typed, other, conservative);
    driver_flush_satb_buffer();
    driver_mark();
    REQUIRE(!driver_is_white(~(uintptr_t)conservative));
    *conservative = hidden_list_reveal();
}

CASE(insertion_scans_a_first_conservative_block_in_mid_cycle, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, store_in_first_conservative_block);
}

static void read_into_conservative(void) {
    int ends[2];
    struct node *list = hidden_list_reveal();
    REQUIRE(pipe(ends) == 0 && write(ends[1], &list, sizeof(void *)) == sizeof(void *));
    REQUIRE(read(ends[0], &conservative[BLOCK_WORDS / 2], sizeof(void *)) == sizeof(void *));
}

TRACKED_CASE(a_system_call_writes_into_a_protected_page) {
    hidden_list_require_survival(make_holders, read_into_conservative);
}

static void make_garbage_and_a_survivor(void) {
    hidden_address = ~(uintptr_t)dusk_gc_malloc(100);
    conservative[0] = dusk_gc_malloc(200);
}

TRACKED_CASE(garbage_allocated_during_incremental_marking_is_freed_by_it) {
    hidden_list_start_cycle(make_holders);
    call_and_scrub(make_garbage_and_a_survivor);
    REQUIRE(driver_is_marking());
    driver_finish();
    REQUIRE(driver_is_free(hidden_address) && !driver_is_free(~(uintptr_t)conservative[0]));
}

/* Blackens the slot after this object, as a stale word would. */
static const void *blacken_next_slot(const void *object) {
    const char *next = (const char *)object + dusk_size_of(object);
    DUSK_SET(typed, other, (void *)next);
    driver_flush_satb_buffer();
    driver_mark();
    REQUIRE(!driver_is_white(~(uintptr_t)next));
    return next;
}

static void initialise_black_slot(void) {
    const void *next = blacken_next_slot(DUSK_NEW(node_type));
    REQUIRE(DUSK_NEW_WITH(node_type, .next = hidden_list_reveal()) == next);
}

static void set_black_slot(void) {
    driver_exhaust_buffers();
    const void *next = blacken_next_slot(DUSK_NEW(node_type));
    struct node *node = DUSK_NEW(node_type);
    REQUIRE(node == next);
    DUSK_SET(node, next, hidden_list_reveal());
}

static void pair_in_black_slot(void) {
    const void *next = blacken_next_slot(dusk_ephemeron_new(typed, 0));
    REQUIRE(dusk_ephemeron_new(typed, (uintptr_t)hidden_list_reveal()) == next);
}

CASE(an_initialiser_fills_a_slot_that_is_black_already, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, initialise_black_slot);
}

CASE(a_store_into_a_new_object_that_is_black_already, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, set_black_slot);
}

CASE(an_ephemeron_takes_a_slot_that_is_black_already, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, pair_in_black_slot);
}

static void do_nothing(void *, void *) {
}

static void pass_to_finalizer(void) {
    dusk_set_finalizer(typed, do_nothing, hidden_list_reveal());
}

CASE(a_finalizer_gains_a_white_argument, .options = INSERTION) {
    hidden_list_require_survival(make_typed_holder, pass_to_finalizer);
}

struct vector {
    size_t length;
    uintptr_t slots[1];
};

static void trace_vector(const void *object, dusk_tracer *tracer) {
    const struct vector *vector = object;
    dusk_trace_range(tracer, vector->slots, vector->length * sizeof *vector->slots);
}
DUSK_TRACED_TYPE(vector_type, struct vector, trace_vector);

static void make_vector_with_a_word_past_its_length(void) {
    struct vector *vector = root = DUSK_NEW(vector_type);
    dusk_store(vector->slots, (uintptr_t)hidden_list_reveal());
}

static void make_vector_and_holders(void) {
    make_vector_with_a_word_past_its_length();
    make_holders();
}

static void raise_length(void) {
    ((struct vector *)root)->length = 1;
}

CASE(insertion_sees_a_trace_function_begin_to_report_a_word, .options = INSERTION) {
    hidden_list_require_survival(make_vector_with_a_word_past_its_length, raise_length);
}

TRACKED_CASE(a_trace_function_begins_to_report_a_word_in_a_tracked_cycle) {
    hidden_list_require_survival(make_vector_and_holders, raise_length);
}

static void point_at_the_next_slot(void) {
    make_garbage(20 *
                 KIB); /* so that the type has a dedicated class, whose buffer outlasts the cycle */
    make_holders();
    conservative[0] = typed + 1;
}

static void allocate_and_drop_that_slot(void) {
    REQUIRE(DUSK_NEW(node_type) == conservative[0]);
}

CASE(verify_ignores_a_stale_word_on_a_clean_page, .options = TRACKED ",verify=1") {
    if (!driver_can_track_writes())
        return;
    call_and_scrub(point_at_the_next_slot);
    driver_enable_minor_cycles();
    call_and_scrub(allocate_and_drop_that_slot);
    driver_start();
    driver_finish();
    REQUIRE(read_gc_stats().minor_cycles == 1 && driver_is_free(~(uintptr_t)conservative[0]));
}

static dusk_chan *requests;
static atomic_int received_count;

static void keep_what_is_sent(void *) {
    struct node *volatile kept = nullptr;
    for (struct node *sent;; kept = sent, received_count++)
        dusk_chan_recv(requests, &sent);
    (void)kept;
}

static void park_private_goroutine(void) {
    requests = dusk_chan_create(sizeof(struct node *), 0);
    dusk_go_with(keep_what_is_sent, nullptr, &(struct dusk_go_options){.private_stack = true});
    dusk_chan_send(requests, &(struct node *){nullptr});
    spin_until_at_least(&received_count, 1);
}

static void send_list(void) {
    struct node *list = hidden_list_reveal();
    dusk_chan_send(requests, &list);
    spin_until_at_least(&received_count, 2);
}

CASE(insertion_reads_a_private_stack_again_if_it_has_run, .options = INSERTION) {
    hidden_list_require_survival(park_private_goroutine, send_list);
}

constexpr int DESCRIPTOR_COUNT = 100;

/* The numbers that dusk had are then the program's. */
static void replace_every_descriptor(void) {
    for (int file = 3; file < DESCRIPTOR_COUNT; file++)
        REQUIRE(dup2(STDERR_FILENO, file) == file);
}

static void require_descriptors_untouched(void) {
    for (int file = 3; file < DESCRIPTOR_COUNT; file++)
        REQUIRE(fcntl(file, F_GETFD) == 0);
}

TRACKED_CASE(descriptors_are_closed_after_a_write) {
    hidden_list_start_cycle(make_holders);
    call_and_scrub(store_in_conservative);
    replace_every_descriptor();
    hidden_list_finish_cycle();
    require_descriptors_untouched();
}

TRACKED_CASE(descriptors_are_closed_before_a_write) {
    hidden_list_start_cycle(make_holders);
    replace_every_descriptor();
    call_and_scrub(store_in_conservative);
    hidden_list_finish_cycle();
    dusk_collect();
    require_descriptors_untouched();
    REQUIRE(read_gc_stats().tracked_cycles == 2);
}

/* The child goes first, and must not take its parent's record of the write. */
TRACKED_CASE(both_sides_of_a_fork_see_a_write) {
    hidden_list_start_cycle(make_holders);
    call_and_scrub(store_in_conservative);
    pid_t child = fork();
    int status = 0;
    REQUIRE(!child || (waitpid(child, &status, 0) == child && status == 0));
    hidden_list_finish_cycle();
}

static void store_far_block(void) {
    void *far = dusk_new_bytes(5120 * MIB);
    driver_mark(); /* the pass that the allocation may have queued */
    hidden_address = ~(uintptr_t)far;
    conservative[BLOCK_WORDS / 2] = far;
}

TRACKED_CASE(the_heap_outgrows_its_bounds_during_marking) {
    hidden_list_start_cycle(make_holders);
    call_and_scrub(store_far_block);
    REQUIRE(driver_is_marking() && driver_is_white(hidden_address));
    driver_finish();
    REQUIRE(!driver_is_free(hidden_address));
}

static void store_young_list_in_old_block(void) {
    call_and_scrub(make_holders);
    driver_enable_minor_cycles();
    call_and_scrub(hidden_list_create);
    call_and_scrub(store_in_conservative);
    driver_start();
    hidden_list_finish_cycle();
    REQUIRE(read_gc_stats().minor_cycles == 1);
}

TRACKED_CASE(a_minor_cycle_finds_dirty_pages) {
    store_young_list_in_old_block();
    REQUIRE(read_gc_stats().tracked_cycles == 2);
}

CASE(a_stopped_minor_cycle_scans_old_conservative_blocks, .options = DRIVEN ",track_writes=0") {
    store_young_list_in_old_block();
    REQUIRE(read_gc_stats().stopped_cycles == 2);
}

static void grow_root(void) {
    for (size_t i = 0; i < 20 * (size_t)HIDDEN_LIST_LENGTH; i++) {
        void **cell = dusk_gc_malloc(sizeof *cell);
        *cell = root;
        root = cell;
    }
}

/* Each pause finds far more new work than it has time for. */
TRACKED_CASE(a_cycle_ends_after_a_bounded_number_of_pauses) {
    hidden_list_start_cycle(make_holders);
    for (int attempts = 0; driver_is_marking(); attempts++) {
        REQUIRE(attempts < 100);
        call_and_scrub(grow_root);
        driver_try_finish();
        driver_mark();
    }
    REQUIRE_THAT(read_gc_stats().pauses < 12, "%zu", (size_t)read_gc_stats().pauses);
}
