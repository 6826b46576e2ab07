/* Spans of collected memory. A span holds slots of one size and one kind, or one large object.
 * Objects have no header: all their metadata is in the span's descriptor.
 *
 * Only the sweep and explicit_free.c destroy spans, and neither overlaps marking. So a marker can
 * look up any word, and the span that it finds stays valid. Other threads may look up only live
 * objects and addresses outside the heap, except with slot_find_object_start. */
#pragma once

#include "gc/heap/layout.h"
#include "gc/heap/phase.h"
#include "gc/heap/span_descriptor.h"

/* A scan descriptor says how to scan an object. 0: not at all. With this bit: the other bits are a
 * length in bytes, and the span says which words are pointers. Without: a bit for each such word.
 */
constexpr uint64_t SCAN_BY_SPAN = (uint64_t)1 << MASK_WORDS;

/* An object, or a free slot. */
struct slot {
    struct gc_span *span; /* nullptr for an address that is in no slot */
    size_t index;
};

static inline struct range gc_span_get_pages(const struct gc_span *span) {
    return (struct range){span->start, span->start + span->size};
}

static inline struct gc_span *gc_span_lookup(uintptr_t address) {
    struct heap_arena *arena = arena_find(address);
    /* Acquire: the descriptor is initialized. Pairs with gc_span_publish. */
    return arena ? AO_ptr_load_acquire(&arena->collected[arena_get_page_index(address)]) : nullptr;
}

static inline struct slot slot_lookup(uintptr_t address) {
    struct gc_span *span = gc_span_lookup(address);
    if (!span || address - span->start >= span->extent_bytes)
        return (struct slot){nullptr, 0};
    return (struct slot){span, slot_compute_index(address - span->start, span->reciprocal)};
}

/* For an address that is known to be in a slot. */
static inline struct slot slot_lookup_unchecked(uintptr_t address) {
    struct gc_span *span =
        arena_map[address >> ARENA_SHIFT]->collected[arena_get_page_index(address)];
    return (struct slot){span, slot_compute_index(address - span->start, span->reciprocal)};
}

/* For an argument of the public call function_name. Aborts if it is not in an allocated slot. */
struct slot slot_lookup_object(const char *function_name, const void *object);

/* The start of the allocated slot that contains address, or 0. Lock-free, and safe for any address
 * on any thread, even while the sweep destroys its span. */
uintptr_t slot_find_object_start(uintptr_t address);

static inline uintptr_t slot_get_address(struct slot slot) {
    return slot.span->start + slot.index * slot.span->slot_size;
}

static inline uint8_t slot_get_mark(struct slot slot) {
    return slot.span ? AO_char_load_acquire(&slot.span->marks[slot.index]) : MARK_FREE;
}

static inline bool slot_is_white(struct slot slot) {
    return slot_get_mark(slot) & phase.white;
}

/* nullptr if the kind has no layouts, and for a mixed slot that has never been allocated. */
static inline const struct layout *slot_get_layout(struct slot slot) {
    return slot.span->kind == KIND_MIXED ? AO_ptr_load(&slot.span->slot_layouts[slot.index])
                                         : AO_ptr_load(&slot.span->layout);
}

/* Whether a root that points just past this object retains it. Conservative and large objects are
 * one byte longer than requested instead. */
static inline bool slot_allows_past_end(struct slot slot) {
    if (!slot.span || !slot.span->reciprocal)
        return false;
    const struct layout *layout = slot_get_layout(slot);
    return layout ? layout->type.element_size != 0
                  : slot.span->kind == KIND_BYTES || slot.span->kind == KIND_REFS;
}

const char *slot_get_type_name(struct slot slot);

/* Replaces the layout of a typed object, or of its whole span unless that is KIND_MIXED, with one
 * that lists a superset of its pointers. A marker may use either layout until the current cycle
 * ends, so every store to an added pointer must follow this call and use the barrier. The caller
 * holds RANK_LAYOUTS, and verify is off. */
void slot_widen_layout(struct slot slot, const struct layout *widened);

/* While is_forced, every object that is marked in span turns grey and is scanned by span. */
void gc_span_force_slow_scan(struct gc_span *span, bool is_forced);

/* The size of a span for small slots of slot_size bytes. */
size_t gc_span_get_small_bytes(size_t slot_size);

/* Each returns an unpublished span of free slots, or nullptr if out of memory. A large one is
 * zeroed, and its caller holds no ranked lock. */
[[nodiscard]] struct gc_span *gc_span_create_small(struct span_spec spec);
[[nodiscard]] struct gc_span *gc_span_create_large(struct span_spec spec);

/* Publishing enters the span in the address map. The caller of both holds its work lock. */
void gc_span_publish(struct gc_span *span);
void gc_span_destroy(struct gc_span *span);

/* The page numbers that bound every span that has ever been published. */
void gc_span_get_bounds(size_t *first_page, size_t *end_page);

size_t gc_span_count_conservative(void);

/* No span may be destroyed during these two. gc_span_find_next returns the first span that starts
 * at or after the page-aligned address, or nullptr. gc_span_for_each ends if visit returns false.
 */
struct gc_span *gc_span_find_next(uintptr_t address);
void gc_span_for_each(bool (*visit)(struct gc_span *span, void *argument), void *argument);

/* For a span that has been swept. */
void gc_span_check(const struct gc_span *span);
