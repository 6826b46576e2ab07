/* qsort and qsort_r. glibc merges through a malloc buffer, which then holds the only copy of some
 * elements; if it has no buffer it swaps bytes, which tears pointers. Neither uses the barrier.
 *
 * So for an array that holds collected pointers, libc sorts the elements' addresses instead, and
 * the array is permuted afterwards. The comparisons and the order are libc's, and the array is
 * intact whenever the comparator runs, so that may throw or jump out. */
#include <dusk/barrier.h>
#include <stdlib.h>

#include "base/heapsort.h"
#include "base/interpose.h"
#include "base/sanitizers.h"
#include "gc/roots/libc_roots.h"

/* Elements are moved through the stack, in pieces of this size. */
static constexpr size_t PIECE_BYTES = 256;

/* Up to this many addresses are sorted on the stack. */
static constexpr size_t MAX_STACK_ADDRESSES = 64;

typedef int comparator(const void *first, const void *second, void *argument);

struct array {
    char *base;
    size_t count, element_bytes;
    comparator *compare;
    void *argument;
    bool needs_barrier;
};

static bool needs_barrier(const void *base) {
    const struct gc_span *span = gc_span_lookup((uintptr_t)base);
    return span &&
           (span->kind == KIND_TYPED || span->kind == KIND_MIXED || span->kind == KIND_REFS);
}

static bool holds_collected_pointer(const void *base, size_t size) {
    size_t first_page = 0;
    size_t end_page = 0;
    gc_span_get_bounds(&first_page, &end_page);
    if (!end_page)
        return false;
    const struct range heap = {first_page << PAGE_SHIFT, (end_page << PAGE_SHIFT) + 1};
    const dusk_word *word = base;
    const dusk_word *end = word + size / WORD_SIZE;
    sanitizer_ignore_begin();
    while (word < end && !(range_contains(heap, pointer_strip_tag(*word)) &&
                           libc_roots_is_collected((const void *)*word)))
        word++;
    sanitizer_ignore_end();
    return word < end;
}

/* Only aligned words are ever scanned, so misaligned elements hold no references. */
static bool needs_indirect_sort(const void *base, size_t count, size_t element_bytes) {
    return count > 1 && element_bytes && ((uintptr_t)base | element_bytes) % WORD_SIZE == 0 &&
           (needs_barrier(base) || holds_collected_pointer(base, count * element_bytes));
}

static char *get_element(const struct array *array, size_t index) {
    return array->base + index * array->element_bytes;
}

static void store_piece(const struct array *array, char *target, const void *source, size_t size) {
    if (array->needs_barrier)
        dusk_move(target, source, size);
    else
        memcpy(target, source, size);
}

/* Rotates the cycle of the permutation that includes `first`. sources[i] is the element that
 * belongs at index i. At every instruction, each word is whole in the array or in `saved`. */
static void rotate_cycle(const struct array *array, char **sources, size_t first) {
    char *start = get_element(array, first);
    for (size_t offset = 0; offset < array->element_bytes; offset += PIECE_BYTES) {
        size_t size = min_size(array->element_bytes - offset, PIECE_BYTES);
        bool is_last_piece = offset + size == array->element_bytes;
        uintptr_t saved[PIECE_BYTES / WORD_SIZE];
        memcpy(saved, start + offset, size);
        char *target = start;
        do {
            char **source_slot = &sources[(size_t)(target - array->base) / array->element_bytes];
            char *source = *source_slot;
            store_piece(array, target + offset, source == start ? (char *)saved : source + offset,
                        size);
            if (is_last_piece)
                *source_slot = target;
            target = source;
        } while (target != start);
    }
}

static int compare_indirectly(const void *first, const void *second, void *context) {
    const struct array *array = context;
    return array->compare(*(char *const *)first, *(char *const *)second, array->argument);
}

static bool is_element_less(void *context, size_t first, size_t second) {
    const struct array *array = context;
    return array->compare(get_element(array, first), get_element(array, second), array->argument) <
           0;
}

static void swap_elements(void *context, size_t first, size_t second) {
    const struct array *array = context;
    for (size_t offset = 0; offset < array->element_bytes; offset += WORD_SIZE) {
        char *first_word = get_element(array, first) + offset;
        char *second_word = get_element(array, second) + offset;
        uintptr_t saved = *(const dusk_word *)first_word;
        store_piece(array, first_word, second_word, WORD_SIZE);
        store_piece(array, second_word, &saved, WORD_SIZE);
    }
}

static void sort_indirectly(struct array array);

WRAPPER(void, qsort_r, void *base, size_t count, size_t element_bytes, comparator *compare,
        void *argument) {
    if (needs_indirect_sort(base, count, element_bytes))
        sort_indirectly((struct array){base, count, element_bytes, compare, .argument = argument});
    else
        ORIGINAL(qsort_r)(base, count, element_bytes, compare, argument);
}

/* On both supported ABIs a function ignores an extra argument. */
WRAPPER(void, qsort, void *base, size_t count, size_t element_bytes,
        int (*compare)(const void *first, const void *second)) {
    if (needs_indirect_sort(base, count, element_bytes))
        sort_indirectly((struct array){base, count, element_bytes,
                                       .compare = (comparator *)(uintptr_t)compare});
    else
        ORIGINAL(qsort)(base, count, element_bytes, compare);
}

static NOINLINE void sort_indirectly(struct array array) {
    array.needs_barrier = needs_barrier(array.base);
    char *on_stack[MAX_STACK_ADDRESSES];
    char **sources = array.count <= MAX_STACK_ADDRESSES
                         ? on_stack
                         : (char **)PRESERVE_ERRNO(malloc(array.count * sizeof *sources));
    if (!sources) {
        heapsort_sort((struct heapsort_array){is_element_less, swap_elements, &array}, array.count);
        return;
    }
    for (size_t i = 0; i < array.count; i++)
        sources[i] = get_element(&array, i);
    ORIGINAL(qsort_r)((void *)sources, array.count, sizeof *sources, compare_indirectly, &array);
    for (size_t i = 0; i < array.count; i++)
        if (sources[i] != get_element(&array, i))
            rotate_cycle(&array, sources, i);
    if (sources != on_stack)
        free((void *)sources);
}
