/* The write barrier's fast path, and the expansion of the store macros. */
#ifndef DUSK_INTERNAL_BARRIER_H
#define DUSK_INTERNAL_BARRIER_H

#include <dusk/internal/store_site.h>
#include <dusk/internal/traits.h>
#include <dusk/mutator.h>

#define DUSK_DECLARE_VALUE_(slot, value)                                                       \
    DUSK_ASSERT_(DUSK_IS_PTR_(slot) && !DUSK_IS_ARRAY_(slot), "the target is not a DUSK_PTR"); \
    DUSK_VALUE_TYPE_(slot) dusk_value_ = (value)

#define DUSK_STORE_(slot, value, holder_size, member)                                  \
    __extension__({                                                                    \
        DUSK_DECLARE_VALUE_(slot, value);                                              \
        DUSK_DEFINE_SITE_(holder_size, member);                                        \
        dusk_store_inline_((uintptr_t)(&(slot)), (uintptr_t)dusk_value_, &dusk_site_); \
    })

#define DUSK_SET_(holder, member, value) \
    DUSK_STORE_((holder)->member, value, sizeof(__typeof__(*(holder))), #member)

#define DUSK_SET_AT_(refs, index, value)                                                   \
    __extension__({                                                                        \
        DUSK_ASSERT_(!DUSK_IS_ARRAY_(refs), "a declared array is not from DUSK_NEW_REFS"); \
        DUSK_STORE_((refs)[index], value, 0, NULL);                                        \
    })

#define DUSK_COPY_(to, from)                                       \
    __extension__({                                                \
        (void)sizeof((to) - (from)); /* rejects different types */ \
        const __typeof__(*(to)) *dusk_from_ = (from);              \
        dusk_move(to, dusk_from_, sizeof *dusk_from_);             \
    })

#define DUSK_EXCHANGE_(holder, member, value)                         \
    __extension__({                                                   \
        DUSK_DECLARE_VALUE_((holder)->member, value);                 \
        (DUSK_VALUE_TYPE_((holder)->member))                          \
            dusk_exchange(&(holder)->member, (uintptr_t)dusk_value_); \
    })

#define DUSK_COMPARE_AND_SWAP_(holder, member, expected, value)                           \
    __extension__({                                                                       \
        DUSK_VALUE_TYPE_((holder)->member) *dusk_expected_ = (expected);                  \
        DUSK_DECLARE_VALUE_((holder)->member, value);                                     \
        dusk_compare_and_swap(&(holder)->member, dusk_expected_, (uintptr_t)dusk_value_); \
    })

#ifdef __cplusplus
extern "C++" {
DUSK_INLINE void dusk_move_copyable_(dusk_copyable_pointer_ to, dusk_copyable_pointer_ from,
                                     size_t size) {
    dusk_move(to.address, from.address, size);
}

DUSK_INLINE void dusk_clear_copyable_(dusk_copyable_pointer_ start, size_t size) {
    dusk_clear(start.address, size);
}
}
#define dusk_move(...) dusk_move_copyable_(__VA_ARGS__)
#define dusk_clear(...) dusk_clear_copyable_(__VA_ARGS__)
#endif

typedef uintptr_t __attribute__((may_alias)) dusk_word;

DUSK_API void dusk_store_slow(uintptr_t slot, uintptr_t value);

DUSK_INLINE void dusk_mark_card_(struct dusk_mutator *self, uintptr_t slot) {
    self->cards[(slot >> DUSK_CARD_SHIFT) % DUSK_CARD_COUNT] = 1;
}

/* An object allocated since the last pause is young and outside the snapshot, so a store into it
 * needs no barrier. The range covers only this thread's most recent allocations. */
DUSK_INLINE bool dusk_is_newly_allocated_(const struct dusk_mutator *self, uintptr_t address) {
    return address - self->new_range_start < self->new_range_size;
}

/* Whether the insertion barrier need not shade `value`. */
DUSK_INLINE bool dusk_can_skip_insertion_(const struct dusk_mutator *self, uintptr_t value) {
    return !(self->barrier & DUSK_BARRIER_INSERTION) || !value ||
           dusk_is_newly_allocated_(self, value);
}

DUSK_INLINE unsigned dusk_get_site_state_(const struct dusk_store_site *site) {
    return site ? __atomic_load_n(&site->state, __ATOMIC_RELAXED) : 0;
}

/* A pause may occur between a test and its store, and enable marking. So each pair is one asm
 * statement that keeps `slot` in a register throughout, and the snapshot pause treats the word that
 * any register points at as a root: the overwritten pointer survives without a barrier. `value` is
 * in a register too, so that cycle promotes it, and it needs no card.
 *
 * `site` is NULL for a store that needs no layout check. An armed site takes no branch of its own:
 * it makes both comparisons fail, since pause_epoch never decreases. */
DUSK_INLINE void dusk_store_inline_(uintptr_t slot, uintptr_t value, struct dusk_store_site *site) {
    struct dusk_mutator *self;
    unsigned expected_epoch, mode;
#ifdef DUSK_HAS_SITE_BARRIER_OFFSET_
    if (site) {
        DUSK_STORE_IF_TLS_WORD_IS_ZERO_(__atomic_load_n(&site->barrier_offset, __ATOMIC_RELAXED),
                                        slot, value, barrier_is_on);
        return;
    }
#endif
    DUSK_STORE_IF_TLS_EQUALS_(dusk_thread_barrier, dusk_get_site_state_(site), slot, value,
                              barrier_is_on);
    return;

barrier_is_on:
    self = dusk_get_mutator_();
    /* Only a pause changes these fields, so the fences order against this thread's handler. */
    expected_epoch =
        __atomic_load_n(&self->pause_epoch, __ATOMIC_RELAXED) - dusk_get_site_state_(site);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    mode = __atomic_load_n(&self->barrier, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (DUSK_UNLIKELY(!dusk_is_newly_allocated_(self, slot))) {
        if (DUSK_UNLIKELY(mode > DUSK_BARRIER_CARD_MARKING) &&
            (mode >= DUSK_BARRIER_SLOW_PATH ||
             __atomic_load_n((dusk_word *)slot, __ATOMIC_RELAXED) ||
             !dusk_can_skip_insertion_(self, value)))
            goto out_of_line;
        if (DUSK_LIKELY(mode & DUSK_BARRIER_CARD_MARKING))
            dusk_mark_card_(self, slot);
    }
    DUSK_STORE_IF_EQUALS_(self->pause_epoch, expected_epoch, slot, value, out_of_line);
    return;

out_of_line:
    if (site)
        dusk_store_at_site(slot, value, site);
    else
        dusk_store_slow(slot, value);
}

/* For memory whose layout dusk itself defines. */
DUSK_INLINE void dusk_store_(uintptr_t slot, uintptr_t value) {
    dusk_store_inline_(slot, value, NULL);
}

DUSK_PUBLIC_INLINE void dusk_store(const void *slot, uintptr_t value) {
    DUSK_DEFINE_SITE_(0, NULL);
    dusk_store_inline_((uintptr_t)slot, value, &dusk_site_);
}

#endif
