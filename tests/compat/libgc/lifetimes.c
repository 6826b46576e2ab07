/* Disappearing links and finalizers. */
#include "client.h"

typedef void register_finalizer_function(void *object, GC_finalization_proc function, void *data,
                                         GC_finalization_proc *old_function, void **old_data);

struct holder {
    struct holder *next;
    void *token;
    uintptr_t number;
};

static bool is_finalized[2 * OBJECT_COUNT];
static size_t finalized_count;

/* The data is a token too, which only the finalizer holds. */
static void record_finalization(void *object, void *data) {
    const struct holder *holder = object;
    token_check(holder->token, holder->number);
    token_check(data, holder->number);
    REQUIRE(!is_finalized[holder->number]);
    is_finalized[holder->number] = true;
    finalized_count++;
}

static struct holder *holder_create(uintptr_t number,
                                    register_finalizer_function *register_function,
                                    struct holder *next) {
    struct holder *holder = GC_MALLOC(sizeof *holder);
    *holder = (struct holder){next, token_create(number), number};
    register_function(holder, record_finalization, token_create(number), nullptr, nullptr);
    return holder;
}

/* So that each collection is one that the case asks for. */
static void create_objects(void (*make)(uintptr_t number)) {
    GC_INIT();
    GC_disable();
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        make(i);
    GC_enable();
}

static register_finalizer_function *first_order, *second_order;

static void make_pair(uintptr_t number) {
    holder_create(number, first_order, holder_create(OBJECT_COUNT + number, second_order, nullptr));
}

static void require_consecutive_cycles(register_finalizer_function *first,
                                       register_finalizer_function *second) {
    first_order = first;
    second_order = second;
    create_objects(make_pair);
    GC_gcollect();
    REQUIRE(finalized_count >= MIN_FREED_COUNT &&
            !memchr(is_finalized + OBJECT_COUNT, true, OBJECT_COUNT));
    GC_gcollect();
    REQUIRE(finalized_count >= 2 * MIN_FREED_COUNT);
}

CASE(an_ordered_finalizer_runs_one_collection_before_those_of_its_referents) {
    require_consecutive_cycles(GC_register_finalizer, GC_register_finalizer);
}

CASE(an_unreachable_finalizer_waits_for_an_unordered_one) {
    require_consecutive_cycles(GC_register_finalizer_no_order, GC_register_finalizer_unreachable);
}

static void make_ring(uintptr_t number) {
    struct holder *last = holder_create(number, GC_register_finalizer_no_order, nullptr);
    last->next = holder_create(OBJECT_COUNT + number, GC_register_finalizer_no_order, last);
}

CASE(unordered_finalizers_run_together_even_in_a_ring) {
    create_objects(make_ring);
    GC_gcollect();
    REQUIRE(finalized_count >= 2 * MIN_FREED_COUNT);
}

static void make_loops(uintptr_t number) {
    struct holder *holder = holder_create(number, GC_register_finalizer_ignore_self, nullptr);
    holder->next = holder;
    holder = holder_create(OBJECT_COUNT + number, GC_register_finalizer, nullptr);
    holder->next = holder;
}

CASE(a_pointer_to_itself_stops_only_a_normal_finalizer) {
    GC_set_warn_proc(GC_ignore_warn_proc);
    create_objects(make_loops);
    collect_and_overwrite();
    collect_and_overwrite();
    REQUIRE(finalized_count >= MIN_FREED_COUNT &&
            !memchr(is_finalized + OBJECT_COUNT, true, OBJECT_COUNT));
}

CASE(a_finalizer_can_be_read_back_and_cancelled) {
    GC_INIT();
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        GC_finalization_proc function = nullptr;
        void *data = nullptr;
        struct holder *holder = holder_create(i, GC_register_finalizer, nullptr);
        GC_register_finalizer(holder, nullptr, nullptr, &function, &data);
        REQUIRE(function == record_finalization);
        token_check(data, i);
        GC_register_finalizer(holder, nullptr, nullptr, &function, &data);
        REQUIRE(!function && !data);
    }
    collect_and_overwrite();
    REQUIRE(finalized_count == 0);
}

static void make_single_holder(uintptr_t number) {
    holder_create(number, GC_register_finalizer_no_order, nullptr);
}

CASE(allocation_alone_runs_finalizers) {
    create_objects(make_single_holder);
    while (finalized_count < MIN_FREED_COUNT)
        make_garbage(MIB / 4);
}

static int notification_count;

static void count_notification(void) {
    notification_count++;
}

CASE(on_demand_the_client_is_notified_and_ready_objects_stay_intact) {
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(count_notification);
    create_objects(make_single_holder);
    collect_and_overwrite();
    collect_and_overwrite();
    REQUIRE(notification_count > 0 && finalized_count == 0 && GC_should_invoke_finalizers());
    int count = GC_invoke_finalizers();
    REQUIRE(count >= MIN_FREED_COUNT && (size_t)count == finalized_count &&
            !GC_should_invoke_finalizers());
}

CASE(a_short_link_clears_before_the_finalizer_and_a_long_one_after) {
    GC_set_finalize_on_demand(1);
    struct link_set *short_links = link_set_create();
    struct link_set *long_links = link_set_create();
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        long_links->links[i] = link_set_register(
            short_links, i, holder_create(i, GC_register_finalizer_no_order, nullptr));
        REQUIRE(GC_register_long_link(&long_links->links[i], long_links->links[i]) == GC_SUCCESS);
    }
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(short_links) >= MIN_FREED_COUNT &&
            link_set_count_cleared(long_links) == 0);
    GC_invoke_finalizers();
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(long_links) >= MIN_FREED_COUNT);
}

CASE(links_can_be_moved_and_dropped) {
    struct link_set *from = link_set_create();
    struct link_set *to = link_set_create();
    struct link_set *dropped = link_set_create();
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        void *token = to->links[i] =
            link_set_register(dropped, i, link_set_register(from, i, token_create(i)));
        void **link = &from->links[i];
        REQUIRE(GC_general_register_disappearing_link(link, token) == GC_DUPLICATE);
        REQUIRE(GC_move_disappearing_link(link, &dropped->links[i]) == GC_DUPLICATE);
        REQUIRE(GC_move_disappearing_link(link, link) == GC_SUCCESS);
        REQUIRE(GC_move_disappearing_link(link, &to->links[i]) == GC_SUCCESS);
        REQUIRE(GC_move_disappearing_link(link, &to->links[i]) == GC_NOT_FOUND);
        REQUIRE(GC_unregister_disappearing_link(&dropped->links[i]) == 1);
        REQUIRE(GC_unregister_disappearing_link(&dropped->links[i]) == 0);
        GC_reachable_here(token);
    }
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(to) >= MIN_FREED_COUNT && !link_set_count_cleared(from) &&
            !link_set_count_cleared(dropped));
}

CASE(a_link_in_a_dead_block_is_unregistered) {
    static GC_hidden_pointer hidden_links[OBJECT_COUNT];
    void *target = token_create(0);
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        void **link = GC_MALLOC_ATOMIC(sizeof *link);
        GC_general_register_disappearing_link(link, target);
        hidden_links[i] = GC_HIDE_POINTER(link);
    }
    collect_and_overwrite();
    size_t remaining_count = 0;
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        remaining_count +=
            (size_t)GC_unregister_disappearing_link(GC_REVEAL_POINTER(hidden_links[i]));
    REQUIRE(remaining_count <= OBJECT_COUNT - MIN_FREED_COUNT);
    token_check(target, 0);
}
