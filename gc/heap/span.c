#include "gc/heap/span.h"

#include <string.h>

#include "alloc/malloc/internal_heap.h"
#include "alloc/pages/mheap.h"
#include "alloc/pages/scavenger.h"
#include "gc/heap/chunk.h"
#include "gc/threads/thread.h"

constexpr size_t MIN_SMALL_SPAN_BYTES = 32 * KIB;
constexpr unsigned SPAN_PAGE_USE = PAGES_COLLECTED | PAGES_DENSE;

static_assert(MIN_SMALL_SPAN_BYTES / MIN_SLOT_BYTES == MAX_SLOTS_PER_SPAN);

/* Atomic. */
static AO_t lowest_page = SIZE_MAX;
static AO_t highest_page;
static AO_t conservative_span_count;
static AO_t last_generation;

size_t gc_span_get_small_bytes(size_t slot_size) {
    size_t size = MIN_SMALL_SPAN_BYTES;
    while (size % slot_size > size / 16)
        size += PAGE_BYTES;
    return size;
}

/* Under verify=1 conservative objects are scanned by span, where shadow_record_scan is called. */
static uint64_t get_scan_descriptor(struct span_spec spec) {
    if (spec.kind <= KIND_WEAK)
        return 0;
    if (spec.kind == KIND_TYPED && spec.layout->fits_mask)
        return spec.layout->pointer_mask;
    if ((spec.kind == KIND_REFS || (spec.kind == KIND_CONSERVATIVE && !phase.verify)) &&
        spec.slot_size <= MASK_WORDS * WORD_SIZE)
        return low_bit_mask(spec.slot_size / WORD_SIZE);
    return SCAN_BY_SPAN | spec.slot_size;
}

static uintptr_t get_grey_descriptor(const struct gc_span *span, bool is_slow_scan_forced) {
    uint64_t scan = AO_load(&span->scan_descriptor);
    if (scan & SCAN_BY_SPAN)
        return scan;
    if (AO_ptr_load(&span->is_widened))
        return SCAN_BY_SPAN | span->slot_size;
    if (is_slow_scan_forced)
        return SCAN_BY_SPAN | (scan ? span->slot_size : WORD_SIZE);
    return scan ? (uintptr_t)span : 0;
}

void gc_span_force_slow_scan(struct gc_span *span, bool is_forced) {
    /* The loop repairs a store that raced with slot_widen_layout. */
    for (uintptr_t descriptor;
         AO_load(&span->grey_descriptor) != (descriptor = get_grey_descriptor(span, is_forced));) {
        AO_store_full(&span->grey_descriptor, descriptor);
        if (!AO_ptr_load(&span->is_widened))
            break;
    }
}

/* A pointer mask stays in scan_descriptor, because queued entries may still be scanned with it. */
void slot_widen_layout(struct slot slot, const struct layout *widened) {
    struct gc_span *span = slot.span;
    if (span->kind == KIND_MIXED) {
        AO_ptr_store_release(&span->slot_layouts[slot.index], widened);
        return;
    }
    AO_ptr_store_release(&span->layout, widened);
    if (!span->scan_descriptor)
        AO_store(&span->scan_descriptor, SCAN_BY_SPAN | span->slot_size);
    AO_ptr_store(&span->is_widened, true);
    AO_nop_full();
    AO_store(&span->grey_descriptor, SCAN_BY_SPAN | span->slot_size);
}

static void free_descriptor(struct gc_span *span) {
    internal_free((void *)span->slot_layouts);
    internal_free((void *)span->finalizers);
    internal_free((void *)span->waiting_ephemerons);
    internal_free(span->shadow);
    span_descriptor_free(span);
}

static struct gc_span *create_span(struct span_spec spec, size_t size, size_t slot_count,
                                   struct page_run *pages) {
    struct gc_span *span = span_descriptor_allocate(slot_count);
    if (!span)
        return nullptr;
    span->extent_bytes = slot_count * spec.slot_size;
    span->slot_size = spec.slot_size;
    span->scan_descriptor = get_scan_descriptor(spec);
    span->grey_descriptor = get_grey_descriptor(span, false);
    span->kind = spec.kind;
    span->size = size;
    span->layout = spec.layout;
    memset(span->marks + slot_count, MARK_PADDING, -slot_count % MARK_GROUP_SLOTS);
    size_t alignment = max_size(spec.layout ? spec.layout->type.alignment : 1, PAGE_BYTES);
    bool has_shadow = phase.verify && span->scan_descriptor && spec.kind != KIND_EPHEMERON;
    if ((spec.kind == KIND_MIXED &&
         !(span->slot_layouts = internal_alloc(slot_count * WORD_SIZE))) ||
        (has_shadow && !(span->shadow = internal_alloc(span->extent_bytes))) ||
        !mheap_alloc(size, alignment, SPAN_PAGE_USE, pages)) {
        free_descriptor(span);
        return nullptr;
    }
    span->start = pages->start;
    scavenger_trace_pages();
    return span;
}

struct gc_span *gc_span_create_small(struct span_spec spec) {
    size_t size = gc_span_get_small_bytes(spec.slot_size);
    struct page_run pages;
    struct gc_span *span = create_span(spec, size, size / spec.slot_size, &pages);
    if (span)
        span->reciprocal = slot_compute_reciprocal(spec.slot_size);
    return span;
}

struct gc_span *gc_span_create_large(struct span_spec spec) {
    struct page_run pages;
    struct gc_span *span = create_span(spec, align_up(spec.slot_size, PAGE_BYTES), 1, &pages);
    if (!span)
        return nullptr;
    lock_acquire(&thread_self->work_lock, RANK_GC_WORK);
    chunk_prepare_allocation(gc_span_get_pages(span));
    lock_release(&thread_self->work_lock, RANK_GC_WORK);
    memset((char *)pages.start + pages.dirty_start_offset, 0,
           pages.dirty_end_offset - pages.dirty_start_offset);
    return span;
}

static void set_address_map_entries(const struct gc_span *span, struct gc_span *entry) {
    for (uintptr_t page = span->start; page < span->start + span->size; page += PAGE_BYTES)
        AO_ptr_store_release(&arena_find(page)->collected[arena_get_page_index(page)], entry);
}

static void count_conservative_span(const struct gc_span *span, bool is_published) {
    if (span->kind != KIND_CONSERVATIVE)
        return;
    AO_fetch_and_add(&conservative_span_count, is_published ? 1 : SIZE_MAX);
    chunk_add_conservative_spans(gc_span_get_pages(span), is_published ? 1 : -1);
}

void gc_span_publish(struct gc_span *span) {
    size_t first_page = span->start >> PAGE_SHIFT;
    size_t end_page = first_page + (span->size >> PAGE_SHIFT);
    for (size_t bound; first_page < (bound = AO_load(&lowest_page));)
        AO_compare_and_swap(&lowest_page, bound, first_page);
    for (size_t bound; end_page > (bound = AO_load(&highest_page));)
        AO_compare_and_swap(&highest_page, bound, end_page);
    /* Release: the other fields are initialized. Pairs with find_object_start_in_span. */
    AO_store_release(&span->generation, AO_fetch_and_add1(&last_generation) + 1);
    set_address_map_entries(span, span);
    count_conservative_span(span, true);
}

void gc_span_destroy(struct gc_span *span) {
    count_conservative_span(span, false);
    set_address_map_entries(span, nullptr);
    AO_store_release(&span->generation, 0);
    /* A reader that sees a field of the descriptor's next span also sees that generation changed.
     */
    AO_nop_write();
    mheap_free(span->start, span->size, SPAN_PAGE_USE);
    free_descriptor(span);
    scavenger_trace_pages();
}

struct slot slot_lookup_object(const char *function_name, const void *object) {
    struct slot slot = slot_lookup((uintptr_t)object);
    if (slot_get_mark(slot) == MARK_FREE)
        fatal("%s(%p): that is not a collected object", function_name, object);
    return slot;
}

/* A seqlock read. The fields may belong to different spans until generation is validated, but every
 * slot_count that the descriptor has had is within its mark bytes. If validation fails, the span
 * that contained address has been destroyed, and at that moment the result was 0. */
static uintptr_t find_object_start_in_span(const struct gc_span *span, uintptr_t address) {
    AO_t generation = AO_load_acquire(&span->generation);
    size_t offset = address - AO_load(&span->start);
    size_t index = slot_compute_index(offset, AO_load(&span->reciprocal));
    if (!generation || offset >= AO_load(&span->extent_bytes) ||
        index >= AO_int_load(&span->slot_count) || AO_char_load(&span->marks[index]) == MARK_FREE)
        return 0;
    uintptr_t object_start = address - offset + index * AO_load(&span->slot_size);
    AO_nop_read();
    return AO_load(&span->generation) == generation ? object_start : 0;
}

uintptr_t slot_find_object_start(uintptr_t address) {
    /* An address outside the heap needs no atomic operation. */
    if (!gc_span_lookup(address))
        return 0;
    volatile unsigned *reader_count = span_descriptor_begin_read();
    const struct gc_span *span = gc_span_lookup(address);
    uintptr_t object_start = span ? find_object_start_in_span(span, address) : 0;
    span_descriptor_end_read(reader_count);
    return object_start;
}

void gc_span_get_bounds(size_t *first_page, size_t *end_page) {
    *end_page = AO_load(&highest_page);
    *first_page = min_size(AO_load(&lowest_page), *end_page);
}

size_t gc_span_count_conservative(void) {
    return AO_load(&conservative_span_count);
}

const char *slot_get_type_name(struct slot slot) {
    static const char *const kind_names[] = {
        [KIND_BYTES] = "byte block",         [KIND_WEAK] = "weak reference",
        [KIND_EPHEMERON] = "ephemeron",      [KIND_MIXED] = "typed object",
        [KIND_REFS] = "array of references", [KIND_CONSERVATIVE] = "plain block",
        [KIND_ATOMIC] = "atomic block"};
    const struct layout *layout = slot_get_layout(slot);
    return layout ? layout->type.name : kind_names[slot.span->kind];
}

struct gc_span *gc_span_find_next(uintptr_t address) {
    size_t first_page = 0;
    size_t end_page = 0;
    gc_span_get_bounds(&first_page, &end_page);
    for (uintptr_t page = max_size(address, first_page << PAGE_SHIFT);
         page < end_page << PAGE_SHIFT;) {
        struct gc_span *span = gc_span_lookup(page);
        if (span && span->start == page)
            return span;
        page = arena_find(page) ? page + PAGE_BYTES : align_down(page, ARENA_BYTES) + ARENA_BYTES;
    }
    return nullptr;
}

void gc_span_for_each(bool (*visit)(struct gc_span *span, void *argument), void *argument) {
    for (struct gc_span *span = gc_span_find_next(0); span && visit(span, argument);)
        span = gc_span_find_next(span->start + span->size);
}

void gc_span_check(const struct gc_span *span) {
    CHECK(span->kind <= KIND_CONSERVATIVE &&
              span->extent_bytes == span->slot_count * span->slot_size &&
              span->extent_bytes <= span->size &&
              (span->kind == KIND_TYPED) == (span->layout != nullptr),
          "a collected span has an inconsistent kind, size or layout");
    for (uintptr_t page = span->start; page < span->start + span->size; page += PAGE_BYTES)
        CHECK(gc_span_lookup(page) == span,
              "the address map has another entry for a collected span's page");
    bool has_old = false;
    for (size_t i = 0; i < align_up(span->slot_count, MARK_GROUP_SLOTS); i++) {
        uint8_t mark = span->marks[i];
        CHECK(i < span->slot_count ? mark == MARK_FREE || mark == MARK_YOUNG || mark == phase.old
                                   : mark == MARK_PADDING,
              "a mark byte has an invalid value");
        CHECK(mark != MARK_FREE || !span->finalizers || !span->finalizers[i],
              "a free slot has a finalizer");
        has_old |= mark == phase.old;
    }
    CHECK(has_old == span->has_old, "a span's has_old disagrees with its mark bytes");
}
