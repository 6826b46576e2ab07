/* The collector's counterpart of mcentral: for each span class, the lists of all its spans. */
#pragma once

#include "gc/heap/span.h"

/* A minor cycle frees only young objects, so it need not sweep the spans that have none. */
enum span_list_kind : unsigned {
    LIST_YOUNG,         /* also every span that has been allocated from since its sweep */
    LIST_YOUNG_PARTIAL, /* with free slots too */
    LIST_OLD,
    LIST_OLD_PARTIAL,
    LIST_UNSWEPT,
    LIST_COUNT
};

struct span_list {
    struct gc_span *first, *last;
    size_t count;
};

/* Under the lock. Each list's `first` is also read without it. */
struct span_lists {
    struct lock lock;
    bool is_active;
    struct span_list lists[LIST_COUNT];
} CACHE_ALIGNED;

/* Returns false if out of memory, and may be called again. The caller holds world_lock. */
[[nodiscard]] bool span_lists_init(void);

extern struct span_lists *span_lists_by_class;

static inline struct span_lists *span_lists_get(unsigned span_class) {
    return &span_lists_by_class[span_class];
}

/* A class is active once it has had a span. The count only grows. */
size_t span_lists_count_active(void);
struct span_lists *span_lists_get_active(size_t index);

/* The caller of the rest holds its work lock, or has stopped the world. */
void span_lists_push(struct span_lists *lists, enum span_list_kind kind, struct gc_span *span);
struct gc_span *span_lists_pop(struct span_lists *lists, enum span_list_kind kind);

/* A span is collectible if this cycle can find dead objects in it. */
void span_lists_take_collectible(struct span_lists *lists, struct span_list *destination);
size_t span_lists_count_collectible(const struct span_lists *lists);

/* For a heap that has been swept. Returns the number of spans. */
size_t span_lists_check(void);

/* Returns false if `span` is not among the first `max_count` spans of the list. */
[[nodiscard]] bool span_lists_try_remove(struct span_lists *lists, enum span_list_kind kind,
                                         struct gc_span *span, size_t max_count);
