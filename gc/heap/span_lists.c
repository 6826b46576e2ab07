#include "gc/heap/span_lists.h"

#include "base/metadata.h"
#include "gc/heap/mark_table.h"

struct span_lists *span_lists_by_class;

/* Written under the lock. An entry is written before `count` includes it. */
static struct {
    struct lock lock;
    uint16_t span_classes[DUSK_SPAN_CLASS_COUNT];
    AO_t count;
} active;

bool span_lists_init(void) {
    if (!span_lists_by_class)
        span_lists_by_class = metadata_alloc(DUSK_SPAN_CLASS_COUNT * sizeof(struct span_lists));
    return span_lists_by_class;
}

size_t span_lists_count_active(void) {
    return AO_load_acquire(&active.count);
}

struct span_lists *span_lists_get_active(size_t index) {
    return span_lists_get(active.span_classes[index]);
}

static void activate_class(struct span_lists *lists) {
    lists->is_active = true;
    lock_acquire_unranked(&active.lock);
    active.span_classes[active.count] = (uint16_t)(lists - span_lists_by_class);
    AO_store_release(&active.count, active.count + 1);
    lock_release_unranked(&active.lock);
}

static void prepend_spans(struct span_list *list, struct span_list prefix) {
    if (!prefix.first)
        return;
    prefix.last->next = list->first;
    list->last = list->first ? list->last : prefix.last;
    list->count += prefix.count;
    AO_ptr_store(&list->first, prefix.first);
}

void span_lists_push(struct span_lists *lists, enum span_list_kind kind, struct gc_span *span) {
    lock_acquire(&lists->lock, RANK_SPAN_LISTS);
    if (UNLIKELY(!lists->is_active))
        activate_class(lists);
    prepend_spans(&lists->lists[kind], (struct span_list){span, span, 1});
    lock_release(&lists->lock, RANK_SPAN_LISTS);
}

struct gc_span *span_lists_pop(struct span_lists *lists, enum span_list_kind kind) {
    struct span_list *list = &lists->lists[kind];
    if (!AO_ptr_load(&list->first))
        return nullptr;
    lock_acquire(&lists->lock, RANK_SPAN_LISTS);
    struct gc_span *span = list->first;
    if (span) {
        AO_ptr_store(&list->first, span->next);
        list->count--;
    }
    lock_release(&lists->lock, RANK_SPAN_LISTS);
    return span;
}

bool span_lists_try_remove(struct span_lists *lists, enum span_list_kind kind, struct gc_span *span,
                           size_t max_count) {
    struct span_list *list = &lists->lists[kind];
    lock_acquire(&lists->lock, RANK_SPAN_LISTS);
    struct gc_span *previous = nullptr;
    struct gc_span *current = list->first;
    for (; current && current != span && max_count; max_count--) {
        previous = current;
        current = current->next;
    }
    bool is_found = current && current == span;
    if (is_found) {
        AO_ptr_store(previous ? &previous->next : &list->first, span->next);
        list->last = list->last == span ? previous : list->last;
        list->count--;
    }
    lock_release(&lists->lock, RANK_SPAN_LISTS);
    return is_found;
}

static enum span_list_kind get_first_uncollectible_kind(void) {
    return phase.is_minor ? LIST_OLD : LIST_UNSWEPT;
}

size_t span_lists_count_collectible(const struct span_lists *lists) {
    size_t count = 0;
    for (enum span_list_kind kind = 0; kind < get_first_uncollectible_kind(); kind++)
        count += lists->lists[kind].count;
    return count;
}

void span_lists_take_collectible(struct span_lists *lists, struct span_list *destination) {
    lock_acquire(&lists->lock, RANK_SPAN_LISTS);
    /* The young spans end up first, since they are the most likely to be empty. */
    for (enum span_list_kind kind = get_first_uncollectible_kind(); kind-- > 0;) {
        prepend_spans(destination, lists->lists[kind]);
        AO_ptr_store(&lists->lists[kind].first, nullptr);
        lists->lists[kind].count = 0;
    }
    lock_release(&lists->lock, RANK_SPAN_LISTS);
}

static bool matches_spec(const struct gc_span *span, const struct span_spec *spec) {
    return span->kind == spec->kind && span->slot_size == spec->slot_size &&
           (span->layout ? span->layout->declared : nullptr) == spec->layout;
}

static size_t check_list(unsigned span_class, enum span_list_kind kind) {
    const struct span_list *list = &span_lists_get(span_class)->lists[kind];
    size_t count = 0;
    for (const struct gc_span *span = list->first; span; span = span->next, count++) {
        gc_span_check(span);
        CHECK(kind != LIST_UNSWEPT, "a span is unswept after the sweep");
        CHECK(span->next || span == list->last, "a span list ends before its last span");
        CHECK(span_class == SPAN_CLASS_LARGE || matches_spec(span, span_class_get_spec(span_class)),
              "a span is in the lists of another span class");
        for (size_t i = 0; kind >= LIST_OLD && i < span->slot_count; i++)
            CHECK(span->marks[i] != MARK_YOUNG, "a span in an old list has a young object");
        CHECK((kind != LIST_YOUNG_PARTIAL && kind != LIST_OLD_PARTIAL) ||
                  mark_table_find_next(span, 0, span->slot_count, true) < span->slot_count,
              "a span in a partial list has no free slot");
    }
    CHECK(count == list->count, "a span list's count differs from its length");
    return count;
}

size_t span_lists_check(void) {
    size_t count = 0;
    for (size_t i = 0; i < span_lists_count_active(); i++)
        for (enum span_list_kind kind = 0; kind < LIST_COUNT; kind++)
            count += check_list(active.span_classes[i], kind);
    return count;
}
