#include "alloc/pages/page_bitmap.h"

size_t bitmap_write(uint64_t *bits, size_t first, size_t count, bool value) {
    size_t changed = 0;
    while (count) {
        size_t word_bit_count = min_size(count, 64 - first % 64);
        uint64_t *word = &bits[first / 64];
        uint64_t flips = (value ? ~*word : *word) & (low_bit_mask(word_bit_count) << first % 64);
        *word ^= flips;
        changed += count_set_bits(flips);
        first += word_bit_count;
        count -= word_bit_count;
    }
    return changed;
}

size_t bitmap_find_next(const uint64_t *bits, size_t from, size_t end, bool value) {
    for (; from < end; from = align_down(from, 64) + 64) {
        uint64_t word = (value ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (word)
            return min_size(from + (size_t)__builtin_ctzl(word), end);
    }
    return end;
}

size_t bitmap_find_previous(const uint64_t *bits, size_t from, size_t end, bool value) {
    for (; end > from; end = align_down(end - 1, 64)) {
        size_t last = end - 1;
        uint64_t word = (value ? bits[last / 64] : ~bits[last / 64]) << (63 - last % 64);
        if (word)
            return max_size(end - (size_t)__builtin_clzl(word), from);
    }
    return from;
}

/* The positions at which a run of count set bits starts. Each step doubles verified_length. */
static uint64_t find_run_starts(uint64_t word, size_t count) {
    for (size_t verified_length = 1; verified_length < count && word;) {
        size_t step = min_size(verified_length, count - verified_length);
        word &= word >> step;
        verified_length += step;
    }
    return word;
}

size_t bitmap_find_run(const uint64_t *bits, size_t from_word, size_t count) {
    size_t carried_length = 0; /* the length of the run that ends the previous word */
    for (size_t index = from_word; index < ARENA_WORDS; index++) {
        uint64_t word = bits[index];
        size_t leading_length = ~word ? (size_t)__builtin_ctzl(~word) : 64;
        if (carried_length + leading_length >= count)
            return index * 64 - carried_length;
        if (leading_length == 64) {
            carried_length += 64;
            continue;
        }
        uint64_t starts = count < 64 ? find_run_starts(word, count) : 0;
        if (starts)
            return index * 64 + (size_t)__builtin_ctzl(starts);
        carried_length = (size_t)__builtin_clzl(~word);
    }
    return NO_PAGE;
}
