/* Properties of maps that a model does not check: memory use, hash distribution and misuse. */
#include <setjmp.h>
#include <string.h>

#include "model.h"

DUSK_MAP(counts, uint64_t, uint64_t);
DUSK_MAP(links, struct node *, struct node *);
DUSK_MAP(by_number, uintptr_t, struct node *);
DUSK_STRING_MAP(names, int);

static size_t count_tables(const void *typed_map) {
    const dusk_map *map = typed_map;
    size_t count = 1;
    for (size_t i = 1; i < (size_t)1 << (32 - map->shift); i++)
        count += map->directory[i] != map->directory[i - 1];
    return count;
}

CASE(no_insertion_rehashes_more_than_one_small_table) {
    counts *map = counts_new();
    const dusk_map *untyped_map = (const dusk_map *)map;
    for (uint64_t key = 0; key < 1000000; key++)
        counts_set(map, key, key);
    for (size_t i = 0; i < (size_t)1 << (32 - untyped_map->shift); i++)
        REQUIRE(dusk_size_of(dusk_table_get_header_(untyped_map->directory[i])) <= 16 * KIB);
    REQUIRE(count_tables(map) <= 2100 && dusk_size_of(untyped_map->directory) <= 32 * KIB);
}

CASE(deleted_slots_are_reused) {
    counts *map = counts_new();
    for (uint64_t key = 0; key < 2000000; key++) {
        counts_set(map, key, key);
        REQUIRE(counts_delete(map, key - 700) == (key >= 700));
    }
    REQUIRE(counts_length(map) == 700 && count_tables(map) == 1);
}

CASE(at_adds_a_zero_even_in_a_slot_that_was_used) {
    counts *map = counts_new();
    counts_set(map, 1, 99);
    counts_delete(map, 1);
    for (uint64_t i = 0; i < 30000; i++)
        ++*counts_at(map, i % 10000);
    for (uint64_t key = 0, count = 0; key < 10000; key++)
        REQUIRE(counts_get(map, key, &count) && count == 3);
}

CASE(strings_differ_by_any_byte_and_by_length) {
    names *map = names_new();
    char text[40] = {0};
    for (size_t length = 0; length <= sizeof text; length++) {
        REQUIRE(names_set(map, dusk_string_from(text, length), 0));
        for (size_t bit = 0; bit < 8 * length; bit++) {
            text[bit / 8] = (char)(1 << bit % 8);
            REQUIRE(names_set(map, dusk_string_from(text, length), 0));
            REQUIRE(names_get(map, dusk_string_from(text, length), nullptr));
            text[bit / 8] = 0;
        }
    }
    REQUIRE(names_get(map, dusk_string_from(nullptr, 0), nullptr));
}

CASE(iteration_order_differs_between_maps) {
    uint64_t orders[2][100];
    for (size_t map_index = 0; map_index < 2; map_index++) {
        counts *map = counts_new();
        dusk_cursor cursor = DUSK_CURSOR_START;
        for (uint64_t key = 0; key < 100; key++)
            counts_set(map, key, key);
        for (size_t i = 0; i < 100; i++)
            REQUIRE(counts_next(map, &cursor, &orders[map_index][i], nullptr));
    }
    REQUIRE(memcmp(orders[0], orders[1], sizeof orders[0]) != 0);
}

/* Each bin expects 64 keys, so a count of 0 or above 160 has negligible probability. */
static void require_uniform_hashes(unsigned stride, size_t size, uint64_t seed) {
    uint8_t key[40] = {0};
    unsigned bins[3][256] = {0};
    for (uint64_t i = 0; i < (uint64_t)64 * 256; i++) {
        uint64_t word = i << stride;
        memcpy(key + size / 2, &word, sizeof word);
        uint64_t hash = size ? dusk_hash_bytes(key, size / 2 + 8 + size % 2 * 9, seed)
                             : dusk_hash_word(word, seed);
        bins[0][hash & 255]++, bins[1][hash >> 8 & 255]++, bins[2][hash >> 56]++;
    }
    for (size_t i = 0; i < (size_t)3 * 256; i++)
        REQUIRE_THAT(bins[i % 3][i / 3] - 1 < 160, "stride %u, size %zu", stride, size);
}

CASE(regular_keys_hash_uniformly) {
    struct rng rng = rng_create_stream(0);
    for (unsigned stride = 0; stride <= 50; stride++)
        for (size_t size = 0; size < 40; size += size < 2 ? 1 : 7)
            require_uniform_hashes(stride, size, rng_next(&rng));
}

static links *pointer_map;
static by_number *integer_map;
static watch key_watch, value_watch;

static void add_entries(void) {
    struct node *key = box_number(1), *value = box_number(2);
    key_watch = watch_object(key), value_watch = watch_object(value);
    links_set(pointer_map = links_new(), key, value);
    by_number_set(integer_map = by_number_new(), (uintptr_t)key, nullptr);
}

static void delete_entry(void) {
    REQUIRE(links_delete(pointer_map, watch_reveal(key_watch)));
}

CASE(only_scanned_keys_and_values_that_are_in_a_map_keep_objects) {
    call_and_scrub(add_entries);
    REQUIRE_KEPT(key_watch);
    REQUIRE_KEPT(value_watch);
    call_and_scrub(delete_entry);
    REQUIRE_FREED(key_watch);
    REQUIRE_FREED(value_watch);
    REQUIRE(by_number_length(integer_map) == 1);
}

static jmp_buf out_of_memory_target;

static bool jump_on_out_of_memory(size_t) {
    longjmp(out_of_memory_target, 1);
}

CASE(map_is_consistent_after_running_out_of_memory, .options = "heap_limit=32MiB") {
    counts *volatile map = counts_new();
    dusk_set_out_of_memory_hook(jump_on_out_of_memory);
    if (!setjmp(out_of_memory_target))
        for (uint64_t key = 0;; key++)
            counts_set(map, key, key);
    REQUIRE(counts_length(map) > 100000);
    for (uint64_t key = counts_length(map); key-- > 0;)
        REQUIRE(*counts_find(map, key) == key && counts_delete(map, key));
}

static void *read_all_entries(void *map) {
    for (int iteration = 0; iteration < 20; iteration++) {
        uint64_t key = 0, count = 0;
        for (dusk_cursor cursor = DUSK_CURSOR_START; counts_next(map, &cursor, &key, nullptr);
             count++)
            REQUIRE(*counts_find(map, key) == key);
        REQUIRE(count == 20000);
    }
    return nullptr;
}

CASE(readers_may_share_a_map) {
    counts *map = counts_new();
    for (uint64_t key = 0; key < 20000; key++)
        counts_set(map, key, key);
    pthread_t reader_thread = start_thread(read_all_entries, map);
    read_all_entries(map);
    join_thread(reader_thread);
}

static void *write_forever(void *map) {
    for (;;)
        counts_set(map, 1, 1);
    return nullptr;
}

CASE(racing_writers_abort, .abort_pattern = "map 0x[0-9a-f]+ was used during a write") {
    counts *map = counts_new();
    counts_set(map, 1, 1);
    start_thread(write_forever, map);
    write_forever(map);
}

static uint64_t hash_to_seed(int, uint64_t seed) {
    return seed;
}

static void *reentered_map;

static bool clear_map_and_compare(int a, int b) {
    dusk_map_clear(reentered_map);
    return a == b;
}

DUSK_CUSTOM_MAP(reentrant, int, int, hash_to_seed, clear_map_and_compare);

CASE(write_from_an_equal_function_aborts, .abort_pattern = "was used during a write") {
    reentrant_set(reentered_map = reentrant_new(), 1, 1);
    reentrant_set(reentered_map, 2, 2);
}

CASE(null_map_is_empty) {
    dusk_cursor cursor = DUSK_CURSOR_START;
    counts_clear(nullptr);
    REQUIRE(!counts_length(nullptr) && !counts_find(nullptr, 1) && !counts_delete(nullptr, 1) &&
            !counts_next(nullptr, &cursor, nullptr, nullptr));
}

CASE(insertion_into_a_null_map_aborts, .abort_pattern = "added to a NULL map") {
    counts_set(nullptr, 1, 1);
}

CASE(kind_with_an_invalid_alignment_aborts,
     .abort_pattern = "dusk_map_new: invalid kind: a size must") {
    struct dusk_map_kind kind = counts_kind;
    kind.value.alignment = 3;
    dusk_map_new(&kind);
}

CASE(kind_without_its_functions_aborts,
     .abort_pattern = "dusk_map_new: invalid kind: custom keys need") {
    struct dusk_map_kind kind = reentrant_kind;
    kind.equal = nullptr;
    dusk_map_new(&kind);
}
