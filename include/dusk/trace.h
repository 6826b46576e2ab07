/* Trace functions, for objects whose pointers no list of fields describes: a union, or pointers in
 * malloc memory that the object owns.
 *
 * A trace function runs concurrently with the program, on any thread, possibly on two at once, and
 * possibly while the other threads are stopped at any instruction. Therefore:
 *
 * - It only reads, and calls only dusk_trace and dusk_trace_range. It takes no lock.
 * - It accepts an object that is all zeroes, and one that is in the middle of any update.
 * - Every word that it reports is written with the barrier: DUSK_SET, dusk_store or dusk_move
 *   within the object, and dusk_store_for outside it. Before it stops reporting a word, as when a
 *   length shrinks or a union's tag changes, that word is set to 0 in the same way.
 * - Memory that it may be reading is unlinked, and then freed through dusk_free_later. That applies
 *   to a finalizer too, since the function may still be called on a dead object. */
#ifndef DUSK_TRACE_H
#define DUSK_TRACE_H

#include <dusk/type.h>

/* Reports a word, or the aligned words of a range. Any of them may be tagged, or not be a pointer.
 * Effects: none. */
DUSK_API void dusk_trace(dusk_tracer *tracer, uintptr_t word);
DUSK_API void dusk_trace_range(dusk_tracer *tracer, const void *start, size_t size);

/* *slot = value, for a slot outside the collected heap that the trace function of `holder` reports.
 * Effects: none. */
DUSK_API void dusk_store_for(const void *holder, const void *slot, uintptr_t value);

/* Calls release(block) once no trace function can be reading `block`: at once between cycles, and
 * otherwise like a finalizer, after the current cycle. The caller has already unlinked `block`.
 * Effects: those of `release`, and it blocks as dusk_set_finalizer does. */
DUSK_API void dusk_free_later(void *block, void (*release)(void *block));

#endif
