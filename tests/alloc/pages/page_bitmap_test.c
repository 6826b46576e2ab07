/* Each operation against an array of bools. */
#include <criterion/criterion.h>

#include "alloc/pages/page_bitmap.h"
#include "support/rng.h"

static uint64_t bits[ARENA_WORDS];
static bool model[ARENA_PAGES];

static size_t model_find_run(size_t from, size_t count) {
    for (size_t page = from, length = 0; page < ARENA_PAGES; page++) {
        length = model[page] ? length + 1 : 0;
        if (length == count)
            return page + 1 - count;
    }
    return NO_PAGE;
}

static size_t choose_random_length(struct rng *rng, size_t max_length) {
    return rng_next_between(rng, 1, min_size(max_length, (size_t)1 << rng_next_below(rng, 12)));
}

Test(page_bitmap, agrees_with_a_model) {
    struct rng rng = rng_create_stream(0);
    for (int step = 0; step < 5000; step++) {
        size_t first = rng_next_below(&rng, ARENA_PAGES);
        size_t end = first + choose_random_length(&rng, ARENA_PAGES - first);
        bool value = rng_next_below(&rng, 2);
        size_t next = end;
        size_t previous = first;
        size_t unchanged_count = 0;
        for (size_t page = first; page < end; page++) {
            if (model[page] == value) {
                next = min_size(next, page);
                previous = page + 1;
                unchanged_count++;
            }
            model[page] = value;
        }
        cr_assert_eq(bitmap_find_next(bits, first, end, value), next);
        cr_assert_eq(bitmap_find_previous(bits, first, end, value), previous);
        cr_assert_eq(bitmap_write(bits, first, end - first, value), end - first - unchanged_count);
        size_t word = rng_next_below(&rng, ARENA_WORDS);
        size_t count = choose_random_length(&rng, ARENA_PAGES);
        cr_assert_eq(bitmap_find_run(bits, word, count), model_find_run(word * 64, count));
    }
}
