/* A DUSK_PTR that DUSK_TYPE omits aborts when it is stored, or is scanned when it is copied. */
#include <string.h>

#include "probe.h"

/* Enough to disarm a site whose stores are all exact. */
constexpr size_t WARM_UP_STORE_COUNT = 200'000;

/* Enough to give a type a dedicated span class. */
constexpr size_t DEDICATION_COUNT = 2'000;

#define UNLISTED(offset, type) "offset " #offset " of " #type " .*not listed in its DUSK_TYPE"

struct link {
    DUSK_PTR(struct node) node;
};

struct record {
    DUSK_PTR(struct node) listed;
    DUSK_PTR(struct node) omitted;
    DUSK_WORD word;
    struct link inner;
    DUSK_PTR(struct node) array[3];
    DUSK_SLICE(int) numbers;
};
DUSK_TYPE(record_type, struct record, listed, array[0], array[1]);

struct pair {
    DUSK_PTR(struct node) first;
    DUSK_PTR(struct node) second;
};
DUSK_TYPE(pair_type, struct pair, first, second);
DUSK_TYPE(partial_pair_type, struct pair, first);
DUSK_TYPE(empty_pair_type, struct pair);

struct table {
    size_t length;
    struct pair pairs[];
};
DUSK_TYPE_WITH_TAIL_OF(table_type, partial_pair_type, struct table, pairs);

/* A DUSK_WORD is an integer, so the compile-time check accepts this tail. */
struct word_table {
    size_t length;
    struct {
        DUSK_WORD word;
    } entries[];
};
DUSK_TYPE_WITH_TAIL(word_table_type, struct word_table, entries);

struct large_record {
    DUSK_PTR(struct node) listed;
    char bytes[64 * KIB];
    DUSK_PTR(struct node) omitted;
};
DUSK_TYPE(large_record_type, struct large_record, listed);

struct linked_pair {
    struct link listed, omitted;
};
DUSK_TYPE(linked_pair_type, struct linked_pair, listed.node);
DUSK_TYPE(link_type, struct link, node);

static struct node *create_node(void) {
    return DUSK_NEW(node_type);
}

static void dedicate_span_class(struct dusk_type *type) {
    for (size_t i = 0; i < DEDICATION_COUNT; i++)
        dusk_keep_alive(dusk_new(type));
    REQUIRE(type->cache.run != 0);
}

#define RECORD_CASE(name, offset, ...)                           \
    CASE(name, .abort_pattern = UNLISTED(offset, record_type)) { \
        struct record *record = DUSK_NEW(record_type);           \
        __VA_ARGS__;                                             \
    }

RECORD_CASE(set_aborts_on_an_unlisted_pointer, 8, DUSK_SET(record, omitted, create_node()))
RECORD_CASE(set_aborts_on_an_unlisted_tagged_word, 16,
            DUSK_SET(record, word, (uintptr_t)create_node() | 0xfffc000000000001))
RECORD_CASE(set_aborts_on_an_unlisted_nested_member, 24,
            DUSK_SET(record, inner.node, create_node()))
RECORD_CASE(set_at_aborts_on_an_unlisted_element, 48,
            DUSK_SET_AT(&record->array[0], 2, create_node()))
RECORD_CASE(store_aborts_on_an_unlisted_pointer, 8,
            dusk_store(&record->omitted, (uintptr_t)create_node()))
RECORD_CASE(exchange_aborts_on_an_unlisted_pointer, 8,
            (void)DUSK_EXCHANGE(record, omitted, create_node()))
RECORD_CASE(compare_and_swap_aborts_on_an_unlisted_pointer, 8,
            DUSK_COMPARE_AND_SWAP(record, omitted, &(struct node *){}, create_node()))
RECORD_CASE(append_aborts_on_an_unlisted_slice, 56, DUSK_SLICE_APPEND(&record->numbers, 1))

CASE(the_error_names_the_member,
     .abort_pattern = "DUSK_SET: offset 8 of partial_pair_type \\(second\\)") {
    dedicate_span_class(&partial_pair_type);
    DUSK_SET(DUSK_NEW(partial_pair_type), second, create_node());
}

CASE(set_aborts_in_an_array_of_structs, .abort_pattern = UNLISTED(40, partial_pair_type)) {
    DUSK_SET(&DUSK_NEW_ARRAY(partial_pair_type, 3)[2], second, create_node());
}

CASE(set_aborts_in_a_tail_of_structs, .abort_pattern = UNLISTED(32, table_type)) {
    DUSK_SET(DUSK_NEW_TAIL(table_type, 2), pairs[1].second, create_node());
}

CASE(set_aborts_in_an_unscanned_tail, .abort_pattern = UNLISTED(16, word_table_type)) {
    DUSK_SET(DUSK_NEW_TAIL(word_table_type, 2), entries[1].word, (uintptr_t)create_node());
}

CASE(set_aborts_in_a_large_object, .abort_pattern = UNLISTED(65544, large_record_type)) {
    DUSK_SET(DUSK_NEW(large_record_type), omitted, create_node());
}

static NOT_INLINED void set_second(struct pair *pair, struct node *node, size_t store_count) {
    for (size_t i = 0; i < store_count; i++)
        DUSK_SET(pair, second, node);
}

static NOT_INLINED void set_link(struct link *link, struct node *node, size_t store_count) {
    for (size_t i = 0; i < store_count; i++)
        DUSK_SET(link, node, node);
}

CASE(null_stores_do_not_disarm_a_site, .abort_pattern = UNLISTED(8, partial_pair_type)) {
    struct pair *pair = DUSK_NEW(partial_pair_type);
    struct node *node = create_node();
    set_second(pair, nullptr, WARM_UP_STORE_COUNT);
    set_second(pair, node, 1);
}

CASE(a_new_type_rearms_a_site, .abort_pattern = UNLISTED(8, linked_pair_type)) {
    set_link(DUSK_NEW(link_type), create_node(), WARM_UP_STORE_COUNT);
    set_link(&DUSK_NEW(linked_pair_type)->omitted, create_node(), 1);
}

CASE(a_site_stays_armed_beside_a_type_of_the_same_size,
     .abort_pattern = UNLISTED(8, partial_pair_type)) {
    struct pair *partial = DUSK_NEW(partial_pair_type);
    set_second(DUSK_NEW(pair_type), create_node(), WARM_UP_STORE_COUNT);
    set_second(partial, create_node(), 1);
}

CASE(a_site_for_an_embedded_struct_stays_armed, .abort_pattern = UNLISTED(8, linked_pair_type)) {
    struct linked_pair *pair = DUSK_NEW(linked_pair_type);
    set_link(&pair->listed, create_node(), WARM_UP_STORE_COUNT);
    set_link(&pair->omitted, create_node(), 1);
}

CASE(a_site_for_a_partly_listed_array_stays_armed, .abort_pattern = UNLISTED(48, record_type)) {
    struct record *record = DUSK_NEW(record_type);
    struct node *node = create_node();
    for (size_t i = 0; i <= WARM_UP_STORE_COUNT; i++)
        DUSK_SET(record, array[i < WARM_UP_STORE_COUNT ? i % 2 : 2], node);
}

static void store_at_site(const void *slot, struct dusk_store_site *site, size_t store_count) {
    for (size_t i = 0; i < store_count; i++)
        dusk_store_inline_((uintptr_t)slot, 0, site);
}

CASE(a_site_is_disarmed_by_exact_stores) {
    DUSK_DEFINE_SITE_(sizeof(struct pair), "first");
    struct pair *pair = DUSK_NEW(pair_type);
    store_at_site(&pair->first, &dusk_site_, 1'000);
    REQUIRE(dusk_site_.state == DUSK_SITE_ARMED);
    store_at_site(&pair->first, &dusk_site_, WARM_UP_STORE_COUNT);
    REQUIRE(dusk_site_.state == DUSK_SITE_DISARMED);

    dusk_keep_alive(DUSK_NEW(link_type)); /* lists all its words */
    REQUIRE(dusk_site_.state == DUSK_SITE_DISARMED);
    dusk_keep_alive(DUSK_NEW(record_type));
    REQUIRE(dusk_site_.state == DUSK_SITE_ARMED);
    store_at_site(&pair->first, &dusk_site_, 20'000);
    REQUIRE(dusk_site_.state == DUSK_SITE_DISARMED);
}

static void trace_pair(const void *object, dusk_tracer *tracer) {
    dusk_trace_range(tracer, object, sizeof(struct pair));
}
DUSK_TRACED_TYPE(traced_pair_type, struct pair, trace_pair);

CASE(stores_that_need_no_listed_member_are_accepted) {
    static struct pair global;
    static struct node static_node;
    struct pair local = {};
    struct pair *targets[] = {&local,
                              &global,
                              dusk_root_malloc(sizeof local),
                              dusk_gc_malloc(sizeof local),
                              dusk_new_refs(2),
                              DUSK_NEW(traced_pair_type)};
    struct node *node = create_node();
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        set_second(targets[i], node, 1);
        REQUIRE(targets[i]->second == node);
    }
    struct pair *partial = DUSK_NEW(partial_pair_type);
    set_second(partial, &static_node, 1);
    REQUIRE(partial->second == &static_node);
}

static void *volatile holder;
static watch referent;

static struct node *create_referent(void) {
    struct node *node = create_node();
    referent = watch_object(node);
    return node;
}

/* `write` allocates `holder`, and copies the only pointer to a referent into it. */
static void require_referent_kept(void (*write)(void)) {
    call_and_scrub(write);
    REQUIRE_KEPT(referent);
    REQUIRE_KEPT(referent);
    holder = nullptr;
    REQUIRE_FREED(referent);
}

static void initialize_partial_pair(void) {
    holder = DUSK_NEW_WITH(partial_pair_type, .second = create_referent());
}

static void copy_to_empty_pair(void) {
    struct pair *pair = holder = DUSK_NEW(empty_pair_type);
    DUSK_COPY(pair, &(struct pair){.second = create_referent()});
}

static void move_to_tail(void) {
    struct table *table = holder = DUSK_NEW_TAIL(table_type, 100);
    dusk_move(&table->pairs[99], &(struct pair){.second = create_referent()}, sizeof(struct pair));
}

static void move_to_large_object(void) {
    struct large_record *record = holder = DUSK_NEW(large_record_type);
    dusk_move(&record->omitted, &(struct node *){create_referent()}, sizeof record->omitted);
}

static void receive_into_partial_pair(void) {
    struct pair *pair = holder = DUSK_NEW(partial_pair_type);
    dusk_chan *channel = dusk_chan_create(sizeof *pair, 1);
    dusk_chan_send(channel, &(struct pair){.second = create_referent()});
    dusk_chan_recv(channel, pair);
    dusk_chan_destroy(channel);
}

CASE(a_copy_to_an_unlisted_member_keeps_the_referent) {
    require_referent_kept(initialize_partial_pair);
    require_referent_kept(copy_to_empty_pair);
    require_referent_kept(move_to_tail);
    require_referent_kept(move_to_large_object);
    require_referent_kept(receive_into_partial_pair);
}

CASE(a_copy_to_an_unlisted_member_keeps_the_referent_in_a_dedicated_span) {
    dedicate_span_class(&partial_pair_type);
    dedicate_span_class(&empty_pair_type);
    require_referent_kept(initialize_partial_pair);
    require_referent_kept(copy_to_empty_pair);
    dusk_check_heap();
}

/* Minor and concurrent cycles run while spans are widened, and old holders receive young nodes. */
CASE(copies_to_unlisted_members_survive_concurrent_cycles, .options = "stress=1") {
    constexpr size_t pair_count = 20'000;
    struct pair *const *pairs = DUSK_NEW_REFS(struct pair, pair_count);
    for (size_t i = 0; i < pair_count; i++)
        DUSK_SET_AT(pairs, i, i % 2 ? DUSK_NEW(partial_pair_type) : DUSK_NEW(empty_pair_type));
    for (size_t i = 0; i < pair_count; i++)
        DUSK_COPY(pairs[i], &(struct pair){.second = DUSK_NEW_WITH(node_type, .value = i)});
    dusk_collect();
    for (size_t i = 0; i < 2 * pair_count; i++)
        DUSK_NEW(node_type)->value = SIZE_MAX;
    for (size_t i = 0; i < pair_count; i++)
        REQUIRE(pairs[i]->second->value == i);
}

static void copy_listed_pointer_and_assign_address(void) {
    struct node *node = holder = create_node();
    DUSK_COPY(node, &(struct node){.next = create_node()});
    node->value = (uintptr_t)create_referent();
}

CASE(a_copy_of_listed_pointers_leaves_the_object_precise) {
    call_and_scrub(copy_listed_pointer_and_assign_address);
    REQUIRE_FREED(referent);
}
