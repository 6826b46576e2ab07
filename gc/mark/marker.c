/* There are two scan paths. scan_in_span follows intra-span pointers depth-first, with the span's
 * fields in registers: most pointers of a structure that was allocated in order are of that kind.
 * marker_shade_words marks inter-span pointers in batches, in passes whose loads are independent,
 * so that their cache misses overlap.
 *
 * Marking an object is a non-atomic test and byte store. Two markers may both see it white and both
 * scan it, which only duplicates work. */
#include "gc/mark/marker.h"

#include <dusk/barrier.h>
#include <string.h>

#include "gc/heap/shadow.h"
#include "gc/mark/tracer.h"

/* A longer array is halved, so that markers can share it. */
constexpr size_t SPLIT_THRESHOLD_BYTES = 32 * KIB;

/* One step pushes at most PACKET_WORD_CAPACITY entries. */
constexpr size_t SPILL_THRESHOLD = MARKER_STACK_CAPACITY - PACKET_WORD_CAPACITY - 1;
constexpr size_t SPILL_COUNT = 2 * PACKET_GREY_CAPACITY;

/* Limits on the depth-first scan within one span. */
constexpr size_t MAX_STACK_GROWTH = 64;
constexpr size_t MAX_DISTANCE_BYTES = 128;
constexpr ptrdiff_t PREFETCH_DISTANCE_BYTES = 512;

constexpr size_t WORK_PER_EDGE = 2;     /* for an inter-span pointer */
constexpr size_t WORK_PER_DRAIN = 1024; /* between two polls of the clock and the queue */
constexpr size_t WORDS_PER_WORK = 4;

static struct ephemeron_hooks ephemeron_hooks; /* written once, by a constructor */

void marker_set_ephemeron_hooks(struct ephemeron_hooks hooks) {
    ephemeron_hooks = hooks;
}

void marker_publish(struct marker *marker, size_t first_index, size_t count) {
    size_t end_index = first_index + count;
    for (size_t index = first_index; index < end_index; index += PACKET_GREY_CAPACITY)
        mark_queue_push_greys(&marker->stack[index],
                              min_size(end_index - index, PACKET_GREY_CAPACITY));
    marker->stack_count -= count;
    memmove(&marker->stack[first_index], &marker->stack[end_index],
            (marker->stack_count - first_index) * sizeof(struct grey));
}

/* Spills the newest entries. In a list of wide nodes the older entries are then scanned before the
 * rest of the list, and the queue stays short. */
static inline void spill_if_full(struct marker *marker) {
    if (UNLIKELY(marker->stack_count > SPILL_THRESHOLD))
        marker_publish(marker, marker->stack_count - SPILL_COUNT, SPILL_COUNT);
}

/* The filter passes do not branch on a mark, since such a branch is unpredictable. */
void marker_shade_words(struct marker *marker, const uintptr_t *words, size_t count) {
    struct mark_candidate *candidates_end = marker->candidates;
    for (const uintptr_t *word = words; word < words + count; word++) {
        struct slot slot = slot_lookup(*word);
        if (UNLIKELY(!slot.span))
            continue;
        candidates_end->mark = &slot.span->marks[slot.index];
        candidates_end->span = slot.span;
        __builtin_prefetch(candidates_end++->mark);
    }

    const uint8_t white = phase.white;
    const uint8_t old = phase.old;
    struct mark_candidate *whites_end = marker->candidates;
    for (const struct mark_candidate *next = marker->candidates; next < candidates_end; next++) {
        *whites_end = *next;
        whites_end += (AO_char_load(whites_end->mark) & white) != 0;
    }

    struct grey *top = &marker->stack[marker->stack_count];
    size_t marked_bytes = 0;
    size_t young_bytes = 0;
    for (const struct mark_candidate *next = marker->candidates; next < whites_end; next++) {
        const struct gc_span *span = next->span;
        /* Two words may point to the same object. */
        uint8_t mark = AO_char_load(next->mark);
        if (UNLIKELY(!(mark & white)))
            continue;
        young_bytes += (mark & MARK_YOUNG) * span->slot_size;
        AO_char_store(next->mark, old);
        marked_bytes += span->slot_size;
        *top = grey_from_slot(span, (size_t)(next->mark - span->marks));
        top += top->descriptor != 0;
    }
    marker->stack_count = (size_t)(top - marker->stack);
    marker->totals.bytes += marked_bytes;
    marker->totals.young_bytes += young_bytes;
    spill_if_full(marker);
}

void marker_shade_roots(struct marker *marker, uintptr_t *words, size_t count) {
    marker_shade_words(marker, words, count);
    size_t array_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (slot_allows_past_end(slot_lookup(words[i] - 1)))
            words[array_count++] = words[i] - 1;
    }
    marker_shade_words(marker, words, array_count);
}

void marker_shade(struct marker *marker, uintptr_t word) {
    word = pointer_strip_tag(word);
    marker_shade_words(marker, &word, 1);
}

void marker_push(struct marker *marker, struct grey grey) {
    marker->stack[marker->stack_count++] = grey;
    spill_if_full(marker);
}

/* A mutator may be storing to the field. Its barrier records the value that it overwrites. */
static inline uintptr_t read_field(uintptr_t field) {
    return pointer_strip_tag(__atomic_load_n((const dusk_word *)field, __ATOMIC_RELAXED));
}

/* Returns the new end of the edges, which excludes a word outside heap_bounds. */
static inline uintptr_t *append_edge(struct range heap_bounds, uintptr_t word, uintptr_t *edge) {
    *edge = word;
    return edge + range_contains(heap_bounds, word);
}

/* fields has at most MARKER_SEGMENT_BYTES. */
static inline void read_edges(struct marker *marker, struct range fields) {
    const struct range heap_bounds = marker->heap_bounds;
    uintptr_t *edge = &marker->edges[marker->edge_count];
    for (uintptr_t field = fields.low; field < fields.high; field += WORD_SIZE)
        edge = append_edge(heap_bounds, read_field(field), edge);
    marker->edge_count = (size_t)(edge - marker->edges);
}

/* A trace function may report any number of words, and the members of a union overlap. */
static void read_unbounded_edges(struct range words, void *argument) {
    struct marker *marker = argument;
    marker->traced_bytes += words.high - words.low;
    for (; words.low < words.high; words.low += MARKER_SEGMENT_BYTES) {
        read_edges(marker, (struct range){words.low,
                                          min_size(words.high, words.low + MARKER_SEGMENT_BYTES)});
        if (marker->edge_count >= MARKER_BATCH_EDGES) {
            marker_shade_words(marker, marker->edges, marker->edge_count);
            marker->edge_count = 0;
        }
    }
}

/* Scans the first segment of the entry, and pushes the rest. Returns the bytes scanned. */
static NOINLINE size_t scan_by_span(struct marker *marker, struct grey grey) {
    /* Orders the load of the mark before the loads of the object. A trace function must not see the
     * slot's previous object, although a mask scan may safely read its stale words. Pairs with the
     * fence in allocation_buffer.c. */
    AO_nop_read();
    struct slot slot = slot_lookup_unchecked(grey.address);
    const struct layout *layout = slot_get_layout(slot);
    if (UNLIKELY(AO_ptr_load_acquire(&slot.span->waiting_ephemerons)))
        ephemeron_hooks.release_waiters(marker, slot);
    if (slot.span->kind == KIND_EPHEMERON) {
        ephemeron_hooks.scan_ephemeron(marker, slot_get_address(slot));
        return EPHEMERON_SIZE;
    }
    if (layout && layout->type.trace) {
        marker->traced_bytes = 0;
        layout->type.trace((void *)slot_get_address(slot),
                           &(dusk_tracer){read_unbounded_edges, marker});
        return marker->traced_bytes;
    }

    size_t length_bytes = grey.descriptor & ~SCAN_BY_SPAN;
    while (length_bytes > MARKER_SEGMENT_BYTES) {
        size_t prefix_bytes = length_bytes > SPLIT_THRESHOLD_BYTES
                                  ? align_down(length_bytes / 2, MARKER_SEGMENT_BYTES)
                                  : MARKER_SEGMENT_BYTES;
        marker->stack[marker->stack_count++] = (struct grey){
            grey.address + prefix_bytes, SCAN_BY_SPAN | (length_bytes - prefix_bytes)};
        length_bytes = prefix_bytes;
    }
    struct range segment = {grey.address, grey.address + length_bytes};
    if (UNLIKELY(phase.verify) && slot.span->kind == KIND_CONSERVATIVE)
        shadow_record_scan(slot.span, segment);
    if (layout)
        layout_visit(layout, slot_get_address(slot), segment, read_unbounded_edges, marker);
    else if (slot.span->kind == KIND_REFS || slot.span->kind == KIND_CONSERVATIVE)
        read_edges(marker, segment);
    return length_bytes;
}

/* Rounds *word, which points into span, down to its object, and marks that object. Returns whether
 * it was white. */
static inline bool mark_in_span(struct gc_span *span, uintptr_t *word, uint8_t white,
                                size_t *young_count) {
    size_t offset = *word - span->start;
    size_t index = slot_compute_index(offset, span->reciprocal);
    /* A branch, so that the next load does not depend on the multiplications. */
    size_t interior_offset = offset - index * span->slot_size;
    if (UNLIKELY(interior_offset)) {
        *word -= interior_offset;
        __asm__ volatile("" : "+r"(*word));
    }
    uint8_t mark = AO_char_load(&span->marks[index]);
    if (!(mark & white))
        return false;
    *young_count += mark & MARK_YOUNG;
    AO_char_store(&span->marks[index], phase.old);
    return true;
}

/* Scans an object whose span has a pointer mask, and continues depth-first while the next object is
 * within MAX_DISTANCE_BYTES. If many pointers leave the span, sequential accesses are too short for
 * the hardware prefetcher, and batching is faster unless is_batch_small. Returns the number of
 * objects scanned. */
static NOINLINE size_t scan_in_span(struct marker *marker, struct gc_span *span, uintptr_t object,
                                    bool is_batch_small) {
    const uint8_t white = phase.white;
    struct grey *const bottom = &marker->stack[marker->stack_count];
    struct grey *top = bottom;
    uintptr_t *edge = &marker->edges[marker->edge_count];
    const uintptr_t *const first_edge = edge;
    size_t scanned_count = 0;
    size_t young_count = 0;
    for (;;) {
        struct grey *first_child = top;
        uint64_t mask = span->scan_descriptor;
        do {
            uintptr_t word = read_field(object + (unsigned)__builtin_ctzl(mask) * WORD_SIZE);
            if (word - span->start >= span->extent_bytes)
                edge = append_edge(marker->heap_bounds, word, edge);
            else if (mark_in_span(span, &word, white, &young_count))
                *top++ = (struct grey){word, (uintptr_t)span};
        } while (mask &= mask - 1);
        if (top == bottom)
            break;
        uintptr_t next = top[-1].address;
        /* A parent that was allocated before its children is adjacent to the first of them. */
        if (top > first_child && first_child->address - object <= MAX_DISTANCE_BYTES) {
            uintptr_t nearest = first_child->address;
            first_child->address = next;
            top[-1].address = next = nearest;
        }
        if (next - object + MAX_DISTANCE_BYTES > 2 * MAX_DISTANCE_BYTES ||
            scanned_count == WORK_PER_DRAIN || top > bottom + MAX_STACK_GROWTH ||
            edge >= marker->edges + MARKER_BATCH_EDGES ||
            (4 * (size_t)(edge - first_edge) > scanned_count && !is_batch_small))
            break;
        __builtin_prefetch((const char *)next +
                           (next > object ? PREFETCH_DISTANCE_BYTES : -PREFETCH_DISTANCE_BYTES));
        object = next;
        top--;
        scanned_count++;
    }
    marker->totals.young_bytes += young_count * span->slot_size;
    marker->totals.bytes += (scanned_count + (size_t)(top - bottom)) * span->slot_size;
    marker->stack_count = (size_t)(top - marker->stack);
    marker->edge_count = (size_t)(edge - marker->edges);
    return scanned_count + 1;
}

size_t marker_drain(struct marker *marker) {
    size_t work = 0;
    while (marker->stack_count && work < WORK_PER_DRAIN) {
        size_t batch_count = min_size(marker->stack_count, MARKER_BATCH_OBJECTS);
        size_t base_index = marker->stack_count -= batch_count;
        struct grey *batch = marker->batch;
        for (size_t i = batch_count; i-- > 0;) {
            batch[i] = marker->stack[base_index + i];
            __builtin_prefetch((const char *)batch[i].address);
            __builtin_prefetch((const char *)batch[i].address + 3 * WORD_SIZE);
        }
        marker->edge_count = 0;
        bool is_batch_small = batch_count < MARKER_BATCH_OBJECTS / 4;
        do {
            struct grey grey = batch[--batch_count];
            work += UNLIKELY(grey.descriptor & SCAN_BY_SPAN)
                        ? 1 + scan_by_span(marker, grey) / (WORD_SIZE * WORDS_PER_WORK)
                        : scan_in_span(marker, (struct gc_span *)grey.descriptor, grey.address,
                                       is_batch_small);
        } while (batch_count && marker->edge_count < MARKER_BATCH_EDGES && work < WORK_PER_DRAIN &&
                 marker->stack_count < base_index + MAX_STACK_GROWTH);
        /* The unscanned entries return to the stack, below those that the batch has pushed. */
        if (batch_count) {
            base_index = min_size(base_index, marker->stack_count);
            memmove(&marker->stack[base_index + batch_count], &marker->stack[base_index],
                    (marker->stack_count - base_index) * sizeof *batch);
            memcpy(&marker->stack[base_index], batch, batch_count * sizeof *batch);
            marker->stack_count += batch_count;
        }
        marker_shade_words(marker, marker->edges, marker->edge_count);
        work += marker->edge_count * WORK_PER_EDGE;
    }
    return work;
}
