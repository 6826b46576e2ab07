/* C cannot enumerate a struct's members, so a DUSK_PTR that DUSK_TYPE omits is detected when it is
 * written.
 *
 * A single store names a DUSK_PTR, so an unlisted target is an error. A bulk copy does not say
 * which of its words are DUSK_PTRs: an unlisted word that holds a collected address may also be a
 * non-owning pointer, an integer or uninitialised padding in a correct program. So a copy never
 * aborts. It switches the target to the widened layout, which keeps the referent alive. */
#include "gc/heap/layout_check.h"

#include <dusk/new.h>
#include <string.h>

#include "base/fatal.h"
#include "base/sanitizers.h"
#include "gc/heap/span.h"
#include "gc/heap/store_sites.h"

static_assert((int)DUSK_MIN_ADDRESS_SHIFT <= ARENA_SHIFT, "the first arena is never mapped");

/* `word` may be stale, and its span may be destroyed meanwhile, so this does not dereference it. */
static inline bool is_collected_address(uintptr_t word) {
    sanitizer_mark_defined((uintptr_t)&word, sizeof word);
    return gc_span_lookup(pointer_strip_tag(word));
}

bool dusk_is_collected_address(uintptr_t word) {
    return is_collected_address(word);
}

/* nullptr unless a list of fields describes the object. */
static const struct layout *get_declared_layout(struct slot slot) {
    const struct layout *layout = slot.span ? slot_get_layout(slot) : nullptr;
    return layout && !layout->type.trace ? layout->declared : nullptr;
}

/* Returns the field that lists `offset`. If there is none, it aborts for a collected `value`, and
 * otherwise returns nullptr. */
static const struct dusk_field *require_field(const char *function, const char *member,
                                              const struct layout *layout, size_t offset,
                                              uintptr_t value) {
    const struct dusk_field *field = layout_find_field(layout, offset);
    if (!field && is_collected_address(value))
        fatal(
            "%s: offset %zu of %s%s%s%s is not listed in its DUSK_TYPE, so the object at %p would "
            "be freed while it is referenced; list that member",
            function, offset, layout->type.name, member ? " (" : "", member ? member : "",
            member ? ")" : "", (void *)pointer_strip_tag(value));
    return field;
}

void layout_check_store(const char *function, uintptr_t address, uintptr_t value) {
    struct slot slot = slot_lookup(address);
    const struct layout *layout = get_declared_layout(slot);
    if (layout)
        require_field(function, nullptr, layout, address - slot_get_address(slot), value);
}

/* For a store by `site` into `field`, at `offset` in an object of `layout`. */
static enum store_cost classify_store(const struct dusk_store_site *site,
                                      const struct layout *layout, const struct dusk_field *field,
                                      size_t offset) {
    const struct dusk_type *type = &layout->type;
    bool is_in_tail = type->element_size && offset >= type->tail_offset;
    if (!site->member)
        return STORE_COST_EMBEDDED;
    if (is_in_tail && site->holder_size == type->element_size)
        offset = (offset - type->tail_offset) % type->element_size;
    else if (site->holder_size != layout->struct_size)
        return STORE_COST_EMBEDDED;
    else if (is_in_tail)
        return STORE_COST_EXACT;
    /* The elements of this array are listed one by one, so another index may be unlisted. */
    if (field->count == 1 && strchr(site->member, '['))
        return STORE_COST_EMBEDDED;
    return layout_is_unlisted_in_any_type(site->holder_size, offset) ? STORE_COST_AMBIGUOUS
                                                                     : STORE_COST_EXACT;
}

static NOINLINE void check_and_store(uintptr_t address, uintptr_t value,
                                     struct dusk_store_site *site) {
    struct slot slot = slot_lookup(address);
    const struct layout *layout = get_declared_layout(slot);
    if (layout) {
        size_t offset = address - slot_get_address(slot);
        const struct dusk_field *field =
            require_field(site->member ? "DUSK_SET" : "DUSK_SET_AT or dusk_store", site->member,
                          layout, offset, value);
        /* A store to an unlisted word is not charged: the next may have a collected value. */
        if (field)
            store_site_charge(site, classify_store(site, layout, field, offset));
    } else {
        bool is_array = slot.span && slot.span->kind == KIND_REFS;
        store_site_charge(site, is_array ? STORE_COST_EXACT : STORE_COST_AMBIGUOUS);
    }
    dusk_store_slow(address, value);
}

void dusk_store_at_site(uintptr_t slot, uintptr_t value, struct dusk_store_site *site) {
    if (UNLIKELY(AO_int_load(&site->state) == DUSK_SITE_ARMED))
        check_and_store(slot, value, site);
    else
        dusk_store_slow(slot, value);
}

/* Under verify=1 the verifier reports an unlisted pointer when its referent dies. */
void layout_check_move(uintptr_t to, const void *from, size_t size) {
    struct slot slot = slot_lookup(to);
    const struct layout *layout = slot.span ? slot_get_layout(slot) : nullptr;
    if (!layout || !layout->widened || phase.verify)
        return;
    uintptr_t object = slot_get_address(slot);
    for (size_t index = -to % WORD_SIZE; index + WORD_SIZE <= size; index += WORD_SIZE) {
        size_t offset = to + index - object;
        uintptr_t word = 0;
        if (offset < MASK_WORDS * WORD_SIZE && layout->pointer_mask >> offset / WORD_SIZE & 1)
            continue;
        memcpy(&word, (const char *)from + index, WORD_SIZE);
        if (is_collected_address(word) && !layout_find_field(layout, offset) &&
            layout_find_field(layout->widened, offset)) {
            layout_lock();
            slot_widen_layout(slot, layout->widened);
            layout_unlock();
            return;
        }
    }
}
