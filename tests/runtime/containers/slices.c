#include <string.h>

#include "model.h"

constexpr size_t MAX_LENGTH = 6000;

struct three_bytes {
    uint8_t bytes[3];
};
#define PACK_BYTES(number) \
    ((struct three_bytes){{(number) & 255, (number) >> 8 & 255, (number) >> 16}})
#define UNPACK_BYTES(three_bytes) \
    ((three_bytes).bytes[0] | (three_bytes).bytes[1] << 8 | (uint64_t)(three_bytes).bytes[2] << 16)

struct model {
    size_t length;
    uint64_t numbers[MAX_LENGTH];
};

static void model_replace(struct model *model, size_t from, size_t to, const uint64_t *numbers,
                          size_t count) {
    memmove(model->numbers + from + count, model->numbers + to, (model->length - to) * 8);
    memmove(model->numbers + from, numbers, count * 8);
    model->length += count - (to - from);
}

/* The slice is a member of a collected struct, which is soon promoted. */
#define SLICE_MODEL(name, T, wrap, unwrap)                                               \
    struct name {                                                                        \
        DUSK_SLICE(T) items;                                                             \
    };                                                                                   \
    DUSK_TYPE(name##_type, struct name, items.data);                                     \
    static void step_##name(struct name *holder, struct model *model, struct rng *rng) { \
        auto slice = &holder->items;                                                     \
        size_t end = model->length, index = rng_next_below(rng, end + 1);                \
        size_t to = index + rng_next_below(rng, (end - index) % 40 + 1);                 \
        uint64_t number = rng_next_below(rng, 1 << 24);                                  \
        size_t choice = end > MAX_LENGTH - 50 ? 0 : 1 + rng_next_below(rng, 12);         \
        if (choice == 0) {                                                               \
            typeof(*slice) subslice = DUSK_SLICE_SUB(slice, index, to);                  \
            DUSK_COPY(slice, &subslice);                                                 \
            model_replace(model, 0, end, model->numbers + index, to - index);            \
        } else if (choice == 1) {                                                        \
            DUSK_SLICE_INSERT(slice, index, wrap(number));                               \
            model_replace(model, index, index, &number, 1);                              \
        } else if (choice == 2) {                                                        \
            DUSK_SLICE_REMOVE(slice, index, index + (to - index) / 2);                   \
            model_replace(model, index, index + (to - index) / 2, &number, 0);           \
        } else if (choice == 3) {                                                        \
            DUSK_SLICE_APPEND_ALL(slice, slice->data + index, to - index);               \
            model_replace(model, end, end, model->numbers + index, to - index);          \
        } else if (choice == 4 && index < end) {                                         \
            DUSK_SLICE_SET(slice, index, wrap(number));                                  \
            model->numbers[index] = number;                                              \
        } else if (choice == 5 && end) {                                                 \
            auto last = DUSK_SLICE_POP(slice);                                           \
            REQUIRE(unwrap(last) == model->numbers[--model->length]);                    \
        } else if (choice == 6 && number % 16 == 0) {                                    \
            DUSK_SLICE_CLIP(slice);                                                      \
        } else {                                                                         \
            DUSK_SLICE_APPEND(slice, wrap(number));                                      \
            model->numbers[model->length++] = number;                                    \
        }                                                                                \
    }                                                                                    \
    static void run_##name(size_t step_count) {                                          \
        static uint64_t run_count;                                                       \
        static struct model model;                                                       \
        struct rng rng = rng_create_stream(run_count++);                                 \
        struct name *holder = DUSK_NEW(name##_type);                                     \
        model.length = 0;                                                                \
        for (size_t step = 0; step < step_count; step++) {                               \
            step_##name(holder, &model, &rng);                                           \
            REQUIRE(holder->items.length == model.length);                               \
            for (size_t i = 0; step % 64 == 0 && i < model.length; i++)                  \
                REQUIRE(unwrap(DUSK_SLICE_AT(&holder->items, i)) == model.numbers[i]);   \
        }                                                                                \
    }                                                                                    \
    MODEL_CASE(slice_of_##name##_agrees_with_a_model, run_##name, 40000)

SLICE_MODEL(integers, uint32_t, IDENTITY, IDENTITY)
SLICE_MODEL(odd_sizes, struct three_bytes, PACK_BYTES, UNPACK_BYTES)
SLICE_MODEL(pointers, struct node *, box_number, UNBOX)
SLICE_MODEL(words, DUSK_WORD, box_word, unbox_word)
SLICE_MODEL(records, struct record, create_record, unwrap_record)

typedef DUSK_SLICE(long) longs;
typedef DUSK_SLICE(struct node *) nodes;

static longs create_sequence(long end) {
    longs slice = {0};
    for (long i = 0; i < end; i++)
        DUSK_SLICE_APPEND(&slice, i);
    return slice;
}

CASE(slice_doubles_and_then_grows_by_about_a_quarter) {
    longs slice = {0};
    for (long i = 0; i < 2000000; i++) {
        size_t old_capacity = slice.capacity;
        DUSK_SLICE_APPEND(&slice, i);
        if (slice.capacity == old_capacity)
            continue;
        size_t expected_capacity = !old_capacity        ? 4
                                   : old_capacity < 256 ? 2 * old_capacity
                                                        : old_capacity + (old_capacity + 768) / 4;
        REQUIRE(old_capacity == (size_t)i &&
                slice.capacity == dusk_rounded_size(expected_capacity * 8) / 8);
        REQUIRE(slice.capacity == dusk_size_of(slice.data) / 8);
    }
}

CASE(sub_slice_shares_storage_until_it_outgrows_it) {
    longs original = create_sequence(8), subslice = DUSK_SLICE_SUB(&original, 2, 4);
    DUSK_SLICE_AT(&subslice, 1) = -3;
    DUSK_SLICE_APPEND(&subslice, -4);
    REQUIRE(original.data[3] == -3 && original.data[4] == -4 && subslice.capacity == 6);
    DUSK_SLICE_CLIP(&subslice);
    DUSK_SLICE_APPEND(&subslice, -5);
    REQUIRE(original.data[5] == 5 && subslice.data[0] == 2 && subslice.data[3] == -5);
}

CASE(empty_sub_slice_at_the_end_has_null_data) {
    longs original = create_sequence(8), end = DUSK_SLICE_SUB(&original, 8, 8);
    REQUIRE(original.capacity == 8 && !end.data && !end.capacity);
    DUSK_SLICE_APPEND(&end, 1);
    REQUIRE(end.length == 1 && end.data[0] == 1);
}

CASE(resizing_adds_zeroes) {
    longs original = create_sequence(8), subslice = DUSK_SLICE_SUB(&original, 1, 2);
    DUSK_SLICE_RESIZE(&subslice, 4);
    REQUIRE(subslice.data == original.data + 1 && !original.data[2] && !original.data[4] &&
            original.data[5] == 5);
    DUSK_SLICE_RESIZE(&subslice, 100000);
    for (size_t i = 0; i < subslice.length; i++)
        REQUIRE(subslice.data[i] == (i == 0));
    DUSK_SLICE_RESIZE(&subslice, 1);
    REQUIRE(subslice.length == 1 && subslice.data[0] == 1);
}

CASE(reserved_capacity_is_used_in_place) {
    longs slice = create_sequence(3);
    DUSK_SLICE_RESERVE(&slice, 1000);
    const long *data = slice.data;
    for (long i = 0; i < 1000; i++)
        DUSK_SLICE_APPEND(&slice, i);
    REQUIRE(slice.data == data && slice.data[2] == 2);
}

CASE(insertion_accepts_an_element_of_the_same_slice) {
    longs slice = create_sequence(3);
    dusk_slice_insert(&slice, (struct dusk_element)DUSK_ELEMENT(long), 0, &slice.data[2]);
    REQUIRE(memcmp(slice.data, (long[]){2, 0, 1, 2}, 4 * sizeof(long)) == 0);
}

struct address {
    struct node *node;
};

static nodes scanned_nodes;
static DUSK_SLICE(uintptr_t) numbers;
static DUSK_SLICE(DUSK_PLAIN(struct address)) addresses;
static watch watched;

static void append_to_all_slices(void) {
    struct node *node = box_number(1);
    watched = watch_object(node);
    DUSK_SLICE_APPEND(&scanned_nodes, node);
    DUSK_SLICE_APPEND(&numbers, (uintptr_t)node);
    DUSK_SLICE_APPEND(&addresses, {node});
}

static void pop_scanned_node(void) {
    REQUIRE(DUSK_SLICE_POP(&scanned_nodes)->value == 1);
}

static void remove_scanned_node(void) {
    DUSK_SLICE_REMOVE(&scanned_nodes, 0, 1);
}

CASE(only_scanned_elements_that_are_in_a_slice_keep_objects) {
    for (int iteration = 0; iteration < 2; iteration++) {
        call_and_scrub(append_to_all_slices);
        REQUIRE_KEPT(watched);
        call_and_scrub(iteration ? pop_scanned_node : remove_scanned_node);
        REQUIRE_FREED(watched);
    }
}

#define MISUSE(name, message, statement)     \
    CASE(name, .abort_pattern = (message)) { \
        longs slice = create_sequence(3);    \
        statement;                           \
    }

MISUSE(index_past_the_length, "index 3 is out of range for a slice of length 3$",
       DUSK_SLICE_AT(&slice, 3) = 1)
MISUSE(negative_index, "index -1 is out of range", DUSK_SLICE_SET(&slice, -1, 1))
MISUSE(insertion_past_the_end, "index 4 is out of range", DUSK_SLICE_INSERT(&slice, 4, 1))
MISUSE(pop_from_an_empty_slice, "slice of length 0$", for (;;)(void) DUSK_SLICE_POP(&slice))
MISUSE(sub_slice_past_the_capacity, "from 1 to 5 is not within 0 to 4",
       (void)DUSK_SLICE_SUB(&slice, 1, 5))
MISUSE(backward_sub_slice, "from 2 to 1 is not within", (void)DUSK_SLICE_SUB(&slice, 2, 1))
MISUSE(removal_past_the_length, "from 0 to 4 is not within 0 to 3", DUSK_SLICE_REMOVE(&slice, 0, 4))
MISUSE(negative_reservation, "cannot grow by -1 elements", DUSK_SLICE_RESERVE(&slice, -1))
MISUSE(overflowing_reservation, "cannot grow by", DUSK_SLICE_RESERVE(&slice, (size_t)1 << 61))
MISUSE(append_from_null, "items is NULL, but count is 2", DUSK_SLICE_APPEND_ALL(&slice, nullptr, 2))
