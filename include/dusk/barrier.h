/* The write barrier: every write of a pointer into a typed object or an array of references.
 *
 * Reads need no barrier. Each macro evaluates its arguments once. All of them also work on a struct
 * outside the collected heap. */
#ifndef DUSK_BARRIER_H
#define DUSK_BARRIER_H

#include <dusk/mutator.h>
#include <dusk/type.h>

/* holder->member = value, as one release store: a thread that reads the member and follows it sees
 * all earlier writes. The member may be an array element: kids[i].
 * Effects: none.
 * Errors: aborts if `value` points at a collected object and the holder's DUSK_TYPE does not list
 * the member. */
#define DUSK_SET(holder, member, value) DUSK_SET_(holder, member, value)

/* refs[index] = value, for an array from DUSK_NEW_REFS. Effects and errors: as for DUSK_SET. */
#define DUSK_SET_AT(refs, index, value) DUSK_SET_AT_(refs, index, value)

/* *to = *from. Effects and errors: as for dusk_move. */
#define DUSK_COPY(to, from) DUSK_COPY_(to, from)

/* Sequentially consistent atomics. DUSK_EXCHANGE returns the member's previous value.
 * DUSK_COMPARE_AND_SWAP stores only if the member equals *expected, and returns whether it did;
 * otherwise it writes the member's value to *expected.
 * Effects and errors: as for DUSK_SET. */
#define DUSK_EXCHANGE(holder, member, value) DUSK_EXCHANGE_(holder, member, value)
#define DUSK_COMPARE_AND_SWAP(holder, member, expected, value) \
    DUSK_COMPARE_AND_SWAP_(holder, member, expected, value)

/* The store macros as functions. `slot` is the address of an aligned word.
 * Effects and errors: as for DUSK_SET. */
DUSK_PUBLIC_INLINE void dusk_store(const void *slot, uintptr_t value);
DUSK_API uintptr_t dusk_exchange(const void *slot, uintptr_t value);
DUSK_API bool dusk_compare_and_swap(const void *slot, void *expected, uintptr_t value);

/* memmove and memset to zero, with the barrier. In C++ the pointees must be trivially copyable. If
 * dusk_move copies a collected pointer into a member that DUSK_TYPE does not list, the target is
 * scanned conservatively from then on.
 * Effects: none. Errors: dusk_move aborts if `from` is NULL and `size` is not 0. */
DUSK_API void dusk_move(const void *to, const void *from, size_t size);
DUSK_API void dusk_clear(const void *start, size_t size);

#include <dusk/internal/barrier.h>

#endif
