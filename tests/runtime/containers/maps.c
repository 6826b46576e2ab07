/* Maps of each kind checked against an array, with cursors open during mutation. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

constexpr size_t CURSOR_COUNT = 2;

/* Adapts a map type to integer keys and values. A value is never 0. */
struct map_operations {
    void *(*create)(void);
    bool (*set)(void *map, uint64_t key, uint64_t value);
    uint64_t (*get)(void *map, uint64_t key);
    bool (*delete)(void *map, uint64_t key);
    uint64_t (*next)(void *map, dusk_cursor *cursor, uint64_t *key);
    size_t key_count;
};

struct entry {
    uint64_t value;
    bool is_expected[CURSOR_COUNT], was_returned[CURSOR_COUNT];
};

struct model_state {
    const struct map_operations *operations;
    void *map;
    struct entry *entries;
    size_t length;
    dusk_cursor cursors[CURSOR_COUNT];
};

static void restart_cursor(struct model_state *state, size_t cursor_index) {
    state->cursors[cursor_index] = (dusk_cursor)DUSK_CURSOR_START;
    for (struct entry *entry = state->entries;
         entry < state->entries + state->operations->key_count; entry++) {
        entry->is_expected[cursor_index] = entry->value;
        entry->was_returned[cursor_index] = false;
    }
}

static bool advance_cursor(struct model_state *state, size_t cursor_index) {
    uint64_t key = 0,
             value = state->operations->next(state->map, &state->cursors[cursor_index], &key);
    if (value) {
        struct entry *entry = &state->entries[key];
        REQUIRE(key < state->operations->key_count && value == entry->value &&
                !entry->was_returned[cursor_index]);
        entry->was_returned[cursor_index] = true;
        return true;
    }
    for (size_t i = 0; i < state->operations->key_count; i++)
        REQUIRE(!state->entries[i].is_expected[cursor_index] ||
                state->entries[i].was_returned[cursor_index]);
    restart_cursor(state, cursor_index);
    return false;
}

static void apply_random_operation(struct model_state *state, struct rng *rng, bool is_filling) {
    uint64_t key = rng_next_below(rng, state->operations->key_count);
    struct entry *entry = &state->entries[key];
    REQUIRE(state->operations->get(state->map, key) == entry->value);
    if (rng_next_below(rng, 8) < (is_filling ? 7 : 1)) {
        uint64_t value = 1 + rng_next_below(rng, 60000);
        REQUIRE(state->operations->set(state->map, key, value) == !entry->value);
        state->length += !entry->value;
        entry->value = value;
    } else {
        REQUIRE(state->operations->delete(state->map, key) == (entry->value != 0));
        state->length -= entry->value != 0;
        *entry = (struct entry){0};
    }
    REQUIRE(dusk_map_length(state->map) == state->length);
}

/* Cursor 0 advances often, and cursor 1 so rarely that its tables are retired. The first phase
 * advances neither, so that tables split in place. */
static void run_model(const struct map_operations *operations, size_t step_count) {
    static uint64_t run_count;
    struct rng rng = rng_create_stream(run_count++);
    struct model_state state = {operations, operations->create(),
                                .entries = calloc(operations->key_count, sizeof(struct entry))};
    for (size_t phase_index = 0; phase_index < 3; phase_index++) {
        for (size_t i = 0; i < step_count / 3; i++) {
            apply_random_operation(&state, &rng, i < step_count / 4);
            if (phase_index && state.length > 5 && i % 2)
                advance_cursor(&state, i % 128 == 1);
        }
        if (phase_index == 1)
            while (advance_cursor(&state, 1))
                continue;
        restart_cursor(&state, 0);
        while (advance_cursor(&state, 0))
            continue;
        dusk_map_clear(state.map);
        memset(state.entries, 0, operations->key_count * sizeof(struct entry));
        state.length = 0;
        REQUIRE(!advance_cursor(&state, 0) && !advance_cursor(&state, 1));
    }
    free(state.entries);
}

#define MAP_MODEL(name, key_count, wrap_key, unwrap_key, wrap, unwrap)                           \
    static void *create_##name(void) {                                                           \
        return name##_new();                                                                     \
    }                                                                                            \
    static bool set_##name(void *map, uint64_t key, uint64_t value) {                            \
        return name##_set(map, wrap_key(key), wrap(value));                                      \
    }                                                                                            \
    static uint64_t get_##name(void *map, uint64_t key) {                                        \
        const name##_value *value = name##_find(map, wrap_key(key));                             \
        return value ? unwrap(*value) : 0;                                                       \
    }                                                                                            \
    static bool delete_##name(void *map, uint64_t key) {                                         \
        return name##_delete(map, wrap_key(key));                                                \
    }                                                                                            \
    static uint64_t next_##name(void *map, dusk_cursor *cursor, uint64_t *number) {              \
        name##_key key;                                                                          \
        name##_value value = {};                                                                 \
        if (!name##_next(map, cursor, &key, &value))                                             \
            return 0;                                                                            \
        *number = unwrap_key(key);                                                               \
        return unwrap(value);                                                                    \
    }                                                                                            \
    static void run_##name(size_t step_count) {                                                  \
        run_model(&(struct map_operations){create_##name, set_##name, get_##name, delete_##name, \
                                           next_##name, key_count},                              \
                  step_count);                                                                   \
    }                                                                                            \
    MODEL_CASE(map_of_##name##_agrees_with_a_model, run_##name, 6000 + 12 * (key_count))

DUSK_MAP(integers, uint64_t, uint64_t);
MAP_MODEL(integers, 30000, IDENTITY, IDENTITY, IDENTITY, IDENTITY)

DUSK_MAP(small_keys, uint8_t, uint16_t);
MAP_MODEL(small_keys, 20, IDENTITY, IDENTITY, IDENTITY, IDENTITY)

DUSK_MAP(words, uint64_t, DUSK_WORD);
MAP_MODEL(words, 10000, IDENTITY, IDENTITY, box_word, unbox_word)

DUSK_MAP(records, uint16_t, struct record);
MAP_MODEL(records, 5000, IDENTITY, IDENTITY, create_record, unwrap_record)

struct triple {
    uint32_t parts[3];
};
#define TRIPLE(number) ((struct triple){{7, 7, number}})
#define THIRD(triple) ((triple).parts[2])
DUSK_BYTES_MAP(triples, struct triple, struct node *);
MAP_MODEL(triples, 10000, TRIPLE, THIRD, box_number, UNBOX)

struct page {
    alignas(16) uint64_t numbers[200];
};
#define PAGE(number) ((struct page){{[199] = (number)}})
#define LAST(page) ((page).numbers[199])
DUSK_MAP(pages, uint32_t, DUSK_PLAIN(struct page));
MAP_MODEL(pages, 2000, IDENTITY, IDENTITY, PAGE, LAST)

/* Returns keys of every length up to 40, in a buffer that the next key overwrites. */
static dusk_string format_key(uint64_t number) {
    static char text[48];
    return dusk_string_from(text, number ? sprintf(text, "%0*lu", (int)(number % 41), number) : 0);
}

static uint64_t parse_key(dusk_string text) {
    REQUIRE(strlen(text.data) == text.length);
    return strtoul(text.data, nullptr, 10);
}

DUSK_STRING_MAP(strings, struct node *);
MAP_MODEL(strings, 10000, format_key, parse_key, box_number, UNBOX)

static uint64_t hash_node(const struct node *node, uint64_t seed) {
    return dusk_hash_word(node->value, seed);
}

static uint64_t hash_to_two_values(const struct node *node, uint64_t) {
    return node->value % 2;
}

static bool are_nodes_equal(const struct node *a, const struct node *b) {
    return a->value == b->value;
}

DUSK_CUSTOM_MAP(boxed_keys, struct node *, int, hash_node, are_nodes_equal);
MAP_MODEL(boxed_keys, 10000, box_number, UNBOX, IDENTITY, IDENTITY)

DUSK_CUSTOM_MAP(colliding_keys, struct node *, int, hash_to_two_values, are_nodes_equal);
MAP_MODEL(colliding_keys, 2000, box_number, UNBOX, IDENTITY, IDENTITY)
