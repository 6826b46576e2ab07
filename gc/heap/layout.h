/* Layouts: dusk's copies of the program's types. Equal types share one, which is never freed. */
#pragma once

#include <dusk/type.h>

#include "base/atomic.h"
#include "base/fork.h"
#include "base/range.h"

/* The words that pointer_mask can cover. */
constexpr size_t MASK_WORDS = 63;

/* Immutable once it is published, except where a field says otherwise. */
struct layout {
    struct dusk_type type; /* neither list of fields is nullptr here */
    struct layout *next;   /* in its hash bucket; under the layout lock */

    /* `widened` has the same shape, and lists every word that could be a DUSK_PTR. It is nullptr if
     * this layout already does. See layout_check.c. */
    const struct layout *widened;
    const struct layout *declared; /* the layout that this one widens, or else itself */

    size_t struct_size; /* of the program's struct: type.size differs in a sized layout */
    unsigned epoch;     /* for store_sites_rearm; 0 if every word is listed */

    uint64_t pointer_mask; /* one bit for each pointer; complete only if fits_mask */
    bool fits_mask;        /* every pointer is in the first MASK_WORDS words */

    /* A type starts in the mixed spans of its size class. Once it has allocated enough, it gets a
     * dedicated span class. */
    unsigned mixed_size_class; /* its size class, or 0 for a large object */
    AO_t mixed_bytes;          /* allocated in mixed spans; updated by any thread without a lock */
    volatile unsigned
        dedicated_class; /* its dedicated span class, or 0; set once under the layout lock */

    /* An object with a tail, or an array, has the sized layout that fills its whole size class. The
     * elements beyond the requested count stay zero. Indexed by size class, and created lazily
     * under the layout lock. */
    struct layout **sized;
};

/* Aborts on a malformed type. Returns nullptr when out of memory, as do the next two. */
[[nodiscard]] struct layout *layout_register(struct dusk_type *type);

[[nodiscard]] static inline struct layout *layout_get(struct dusk_type *type) {
    struct layout *layout = AO_ptr_load_acquire(&type->cache.layout);
    return LIKELY(layout) ? layout : layout_register(type);
}

/* The layout of an object with a tail, or of an array, of `size` bytes. */
[[nodiscard]] struct layout *layout_get_sized(struct layout *layout, size_t size);

/* Counts one allocation in a mixed span. Returns the layout's dedicated span class, or 0. */
unsigned layout_count_allocation(struct layout *layout);

/* Calls `visit` for each range of consecutive pointers of `object` that lies within `part`. */
static inline void layout_visit(const struct layout *layout, uintptr_t object, struct range part,
                                void (*visit)(struct range fields, void *argument),
                                void *argument) {
    const struct dusk_type *type = &layout->type;
    const struct dusk_field *fields = type->fields;
    uintptr_t next_element = object + type->tail_offset;
    if (!type->element_size || !type->element_fields->count) {
        next_element = UINTPTR_MAX;
    } else if (type->element_size == type->element_fields->count * WORD_SIZE) {
        /* The tail consists only of pointers. */
        if (part.high > next_element)
            visit((struct range){max_size(next_element, part.low), part.high}, argument);
        next_element = UINTPTR_MAX;
    } else {
        next_element +=
            saturating_sub(part.low, next_element) / type->element_size * type->element_size;
    }
    for (uintptr_t start = object; start < part.high;) {
        for (const struct dusk_field *field = fields; field->count; field++) {
            uintptr_t first = start + field->offset;
            struct range clipped = {max_size(first, part.low),
                                    min_size(first + field->count * WORD_SIZE, part.high)};
            if (clipped.low < clipped.high)
                visit(clipped, argument);
        }
        fields = type->element_fields;
        start = next_element;
        next_element += next_element == UINTPTR_MAX ? 0 : type->element_size;
    }
}

/* The field of the struct or of a tail element that lists the word at `offset`, or nullptr. */
const struct dusk_field *layout_find_field(const struct layout *layout, size_t offset);

static inline bool layout_has_pointer_at(const struct layout *layout, size_t offset) {
    return layout_find_field(layout, offset);
}

/* Whether some registered struct or tail element of `size` bytes may have an unlisted word at
 * `offset`. */
bool layout_is_unlisted_in_any_type(size_t size, size_t offset);

/* Whether some registered type has a trace function. */
bool layout_any_is_traced(void);

/* The layout lock has RANK_LAYOUTS. */
void layout_lock(void);
void layout_unlock(void);

void layout_around_fork(enum fork_step step);
