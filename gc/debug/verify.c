/* The second marking checks the cycle's roots and every surviving object, which covers all that the
 * program can reach. If the first marking was correct, none of them points to a white object.
 * Stacks are checked as they were at the snapshot, since by the last pause they may hold stale
 * pointers to garbage. */
#include "gc/debug/verify.h"

#include <dusk/barrier.h>

#include "alloc/malloc/mspan.h"

#include "gc/mark/root_buffer.h"
#include "gc/mark/tracer.h"
#include "gc/roots/providers.h"
#include "gc/threads/thread.h"
#include "gc/threads/thread_locals.h"

constexpr size_t MAX_REPORTED_ERRORS = 20;

static size_t error_count; /* owned by the thread that has stopped the world */

#define REPORT_ERROR(...) \
    (error_count++ < MAX_REPORTED_ERRORS ? print_warning("verify: " __VA_ARGS__) : (void)0)

/* The end of an array that survives is also the start of the next slot. */
static bool points_to_dying_object(uintptr_t word) {
    word = pointer_strip_tag(word);
    if (!range_contains(phase_get_heap_bounds(), word) || !slot_is_white(slot_lookup(word)))
        return false;
    struct slot previous = slot_lookup(word - 1);
    return !slot_allows_past_end(previous) || slot_is_white(previous) ||
           slot_get_mark(previous) == MARK_FREE;
}

/* For words that no type declares as pointers. If their tags were ignored, one of a few million
 * hash values would point to a dying object by chance. */
static bool is_undeclared_dying_pointer(uintptr_t word) {
    return word == pointer_strip_tag(word) && points_to_dying_object(word);
}

#define OBJECT_FORMAT "%s %p"
#define OBJECT_ARGUMENTS(slot) slot_get_type_name(slot), (void *)slot_get_address(slot)
#define TARGET_ARGUMENTS(word) OBJECT_ARGUMENTS(slot_lookup_unchecked(pointer_strip_tag(word)))

static void verify_traced_words(struct range words, void *holder) {
    for (const dusk_word *word = (const dusk_word *)words.low; word < (const dusk_word *)words.high;
         word++)
        if (points_to_dying_object(*word))
            REPORT_ERROR("marking missed " OBJECT_FORMAT
                         ", which the trace function of " OBJECT_FORMAT
                         " reports; some store there lacked the barrier",
                         TARGET_ARGUMENTS(*word), OBJECT_ARGUMENTS(*(struct slot *)holder));
}

static void verify_object(struct slot slot) {
    const struct gc_span *span = slot.span;
    const struct layout *layout = slot_get_layout(slot);
    const dusk_word *words = (const dusk_word *)slot_get_address(slot);
    uintptr_t *shadow =
        span->shadow ? &span->shadow[slot.index * span->slot_size / WORD_SIZE] : nullptr;
    bool survives = !slot_is_white(slot);
    if (layout && layout->type.trace) {
        if (survives)
            layout->type.trace(words, &(dusk_tracer){verify_traced_words, &slot});
        return;
    }
    for (size_t i = 0; i < span->slot_size / WORD_SIZE; i++) {
        bool is_declared =
            layout ? layout_has_pointer_at(layout, i * WORD_SIZE) : span->kind != KIND_MIXED;
        /* The slot was black before it was allocated, and is about to be young. */
        if (span->kind == KIND_CONSERVATIVE && shadow &&
            slot_get_mark(slot_lookup(pointer_strip_tag(words[i]))) == MARK_ALLOCATED_BLACK)
            shadow[i] = words[i];
        bool matches_shadow = shadow && words[i] == shadow[i];
        if (span->kind == KIND_CONSERVATIVE && matches_shadow)
            continue;
        if (span->kind != KIND_CONSERVATIVE && is_declared && shadow && !matches_shadow)
            REPORT_ERROR("offset %zu of " OBJECT_FORMAT
                         " was written without the barrier, as by memcpy or "
                         "through a union; use DUSK_SET, DUSK_COPY or dusk_move",
                         i * WORD_SIZE, OBJECT_ARGUMENTS(slot));
        bool is_pointer = is_declared && span->kind != KIND_CONSERVATIVE;
        if (!survives ||
            !(is_pointer ? points_to_dying_object : is_undeclared_dying_pointer)(words[i]))
            continue;
        if (is_declared)
            REPORT_ERROR("marking missed " OBJECT_FORMAT ", which offset %zu of " OBJECT_FORMAT
                         " points at",
                         TARGET_ARGUMENTS(words[i]), i * WORD_SIZE, OBJECT_ARGUMENTS(slot));
        else
            REPORT_ERROR("offset %zu of " OBJECT_FORMAT
                         " is not listed in its DUSK_TYPE, but points at the "
                         "dying " OBJECT_FORMAT,
                         i * WORD_SIZE, OBJECT_ARGUMENTS(slot), TARGET_ARGUMENTS(words[i]));
    }
}

static bool verify_span(struct gc_span *span, void *) {
    for (size_t index = 0; index < span->slot_count && span->kind > KIND_WEAK; index++)
        if (span->marks[index] != MARK_FREE)
            verify_object((struct slot){span, index});
    return true;
}

static void verify_malloc_span(const struct mspan *span) {
    for (size_t block = 0; !span->internal && block < span->block_count; block++) {
        const dusk_word *words = (const dusk_word *)(span->start + block * span->block_size);
        for (size_t i = 0; i < span->block_size / WORD_SIZE && !mspan_is_free(span, block); i++)
            if (is_undeclared_dying_pointer(words[i]))
                REPORT_ERROR("offset %zu of the malloc block %p points at the dying " OBJECT_FORMAT
                             "; malloc memory is not scanned, so use dusk_root_malloc",
                             i * WORD_SIZE, (const void *)words, TARGET_ARGUMENTS(words[i]));
    }
}

static bool may_be_stale(uintptr_t address) {
    FOR_EACH_THREAD(thread) {
        if (thread_locals_may_be_stale(thread->control_block, address))
            return true;
    }
    return false;
}

static void verify_non_stack_roots(struct range range) {
    for (uintptr_t address = align_up(range.low, WORD_SIZE); address + WORD_SIZE <= range.high;
         address += WORD_SIZE) {
        uintptr_t word = *(const dusk_word *)address;
        if (is_undeclared_dying_pointer(word) && !may_be_stale(address))
            REPORT_ERROR("marking missed " OBJECT_FORMAT
                         ", which the root at %p points at; it was hidden from "
                         "the collector as the cycle began",
                         TARGET_ARGUMENTS(word), (void *)address);
    }
}

static void verify_snapshot_roots(struct range words) {
    for (const uintptr_t *word = (const uintptr_t *)words.low; (uintptr_t)word < words.high; word++)
        if (slot_is_white(slot_lookup(*word)))
            REPORT_ERROR("marking missed " OBJECT_FORMAT ", which a root pointed at",
                         TARGET_ARGUMENTS(*word));
}

void verify_marking(void) {
    root_buffer_visit_retained(verify_snapshot_roots);
    root_providers_visit(ROOT_KINDS_NON_STACK,
                         &(struct root_visitor){.visit_range = verify_non_stack_roots});
    gc_span_for_each(verify_span, nullptr);
    mspan_for_each(verify_malloc_span);
    if (error_count)
        fatal("verify=1 found %zu %s, and aborts before the cycle frees anything", error_count,
              error_count == 1 ? "error" : "errors");
}
