/* Tails, and arrays of structs. */
#include <string.h>

#include "shapes.h"

struct vector {
    DUSK_PTR(struct node) name;
    size_t length;
    DUSK_WORD items[];
};
DUSK_TYPE_WITH_TAIL(vector_type, struct vector, items, name);

struct string {
    DUSK_PTR(struct node) name;
    unsigned length;
    char text[];
};
DUSK_TYPE_WITH_TAIL(string_type, struct string, text, name);

struct table {
    struct pair first;
    struct pair pairs[];
};
DUSK_TYPE_WITH_TAIL_OF(table_type, pair_type, struct table, pairs, first.node);

struct line {
    alignas(256) char mark;
    DUSK_WORD items[];
};
DUSK_TYPE_WITH_TAIL(line_type, struct line, items);

static void *volatile global;
static watch retained, unscanned;

/* These cross each boundary: the inline sizes, a pointer mask, a scan chunk and the size classes.
 */
static const size_t lengths[] = {0, 1, 2, 9, 10, 11, 30, 31, 61, 62, 200, 1365, 1366, 4095, 50000};
constexpr size_t LENGTH_COUNT = sizeof lengths / sizeof lengths[0];
constexpr size_t REPEAT_COUNT = 120;

enum shape { SHAPE_WORD_TAIL, SHAPE_STRUCT_TAIL, SHAPE_ARRAY, SHAPE_COUNT };

static void *create_filled(enum shape shape, size_t count) {
    if (shape == SHAPE_WORD_TAIL) {
        struct vector *vector = DUSK_NEW_TAIL(vector_type, count);
        for (size_t i = 0; i < count; i++)
            DUSK_SET(vector, items[i], (uintptr_t)create_numbered_node(i) | (i % 2 ? BOXED : 3));
        DUSK_SET(vector, name, create_numbered_node(count));
        return vector;
    }
    struct table *table = shape == SHAPE_STRUCT_TAIL ? DUSK_NEW_TAIL(table_type, count) : nullptr;
    struct pair *pairs = table ? table->pairs : DUSK_NEW_ARRAY(pair_type, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET(&pairs[i], node, create_numbered_node(i));
    if (table)
        DUSK_SET(table, first.node, create_numbered_node(count));
    return table ? (void *)table : pairs;
}

static void check_filled(enum shape shape, size_t count, const void *object) {
    const struct vector *vector = object;
    const struct table *table = object;
    const struct pair *pairs = shape == SHAPE_STRUCT_TAIL ? table->pairs : object;
    for (size_t i = 0; i < count; i++)
        REQUIRE((shape != SHAPE_WORD_TAIL ? pairs[i].node
                                          : (struct node *)(vector->items[i] & ~(BOXED | 3)))
                    ->value == i);
    REQUIRE(shape == SHAPE_ARRAY ||
            (shape != SHAPE_WORD_TAIL ? table->first.node : vector->name)->value == count);
}

/* The first of each shape is in a mixed span, and the last in a dedicated span. */
static void fill_and_check_every_shape(void) {
    void *const *objects = DUSK_NEW_REFS(void, SHAPE_COUNT * LENGTH_COUNT * REPEAT_COUNT);
    for (int is_checking = 0; is_checking < 2; is_checking++) {
        size_t next = 0;
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
            for (size_t i = 0; i < LENGTH_COUNT; i++)
                for (size_t iteration = 0; iteration < (lengths[i] < 1000 ? REPEAT_COUNT : 3);
                     iteration++, next++)
                    if (is_checking)
                        check_filled(shape, lengths[i], objects[next]);
                    else
                        DUSK_SET_AT(objects, next, create_filled(shape, lengths[i]));
        dusk_collect();
        make_garbage(16 * MIB);
    }
}

CASE(tails_and_arrays_keep_every_element) {
    fill_and_check_every_shape();
}

CASE(tails_and_arrays_pass_verification, .options = "verify=1") {
    fill_and_check_every_shape();
}

static NOT_INLINED void write_unscanned_pointer(void *word) {
    struct node *node = DUSK_NEW(node_type);
    memcpy(word, &node, sizeof(void *));
    unscanned = watch_object(node);
}

CASE(only_the_listed_words_of_an_element_are_scanned) {
    for (size_t i = 1; i < LENGTH_COUNT; i++) {
        struct pair *pairs = global = DUSK_NEW_ARRAY(pair_type, lengths[i]);
        write_unscanned_pointer(&pairs[lengths[i] - 1].also_hidden);
        scrub();
        REQUIRE_FREED(unscanned);
    }
}

CASE(a_tail_of_bytes_is_not_scanned_but_its_header_is) {
    for (size_t i = 0; i < LENGTH_COUNT; i++) {
        struct string *string = global = DUSK_NEW_TAIL(string_type, lengths[i] + 12);
        retained = watch_new_under((struct node *)string);
        write_unscanned_pointer(string->text + 4);
        scrub();
        REQUIRE_FREED(unscanned);
        REQUIRE_KEPT(retained);
    }
}

CASE(an_old_tail_keeps_young_referents, .options = "stress=1,verify=1") {
    struct table *table = DUSK_NEW_TAIL(table_type, 3000);
    for (size_t iteration = 0; read_gc_stats().minor_cycles < 20; iteration++) {
        for (size_t i = iteration % 97; i < 3000; i += 97) {
            REQUIRE(iteration < 97 || table->pairs[i].node->value == iteration - 97);
            DUSK_SET(&table->pairs[i], node, create_numbered_node(iteration));
        }
        make_garbage(32 * KIB);
    }
}

CASE(over_aligned_tails_and_arrays_are_aligned) {
    struct dusk_type *large_aligned_type =
        dusk_type_create(&(struct dusk_type){.size = 32 * KIB, .alignment = 32 * KIB});
    struct dusk_type *small_aligned_type =
        dusk_type_create(&(struct dusk_type){.size = 32, .alignment = 32});
    for (size_t i = 0; i < 2000; i++) {
        REQUIRE((uintptr_t)DUSK_NEW_TAIL(line_type, i % 70) % 256 == 0);
        REQUIRE((uintptr_t)dusk_new_counted(small_aligned_type, i % 9) % 32 == 0);
        REQUIRE((uintptr_t)dusk_new_counted(large_aligned_type, i % 3) % (32 * KIB) == 0);
    }
}

static void point_past_an_array(void) {
    struct pair *pairs = DUSK_NEW_ARRAY(pair_type, 4);
    retained = watch_object(pairs);
    global = pairs + 4;
}

CASE(a_root_may_point_just_past_an_array_of_structs) {
    call_and_scrub(point_past_an_array);
    REQUIRE_KEPT(retained);
}

struct rows {
    size_t count;
    DUSK_PTR(struct node) cells[][2];
};
DUSK_TYPE_WITH_TAIL(rows_type, struct rows, cells);

CASE(each_element_of_a_tail_may_be_an_array, .options = "verify=1") {
    struct rows *rows = DUSK_NEW_TAIL(rows_type, 3);
    DUSK_SET(rows, cells[2][1], list_create(5));
    dusk_collect();
    list_check(rows->cells[2][1], 5);
}

CASE(there_is_no_array_of_a_packed_type, .abort_pattern = "size .12. is not a multiple of 8") {
    struct dusk_field fields[] = {{0, 1}, {0, 0}};
    dusk_new_counted(
        dusk_type_create(&(struct dusk_type){.size = 12, .alignment = 4, .fields = fields}), 2);
}

CASE(an_overflowing_tail_fails) {
    REQUIRE(!DUSK_TRY_NEW_TAIL(vector_type, SIZE_MAX / 8) && errno == ENOMEM);
    REQUIRE(!DUSK_TRY_NEW_ARRAY(pair_type, SIZE_MAX / 24 + 2) && errno == ENOMEM);
}
