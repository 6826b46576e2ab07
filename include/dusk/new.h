/* Collected memory. It is zeroed, and it never moves.
 *
 * When memory is exhausted even after a full cycle, an allocation calls the out-of-memory hook or
 * aborts, so it never returns NULL. Each `try` form returns NULL with ENOMEM instead. */
#ifndef DUSK_NEW_H
#define DUSK_NEW_H

#include <dusk/barrier.h>
#include <dusk/type.h>

/* Allocates one object of a DUSK_TYPE, which is scanned precisely.
 * Effects: may collect. Errors: out of memory, as above. */
#define DUSK_NEW(type) DUSK_NEW_(type, false)
#define DUSK_TRY_NEW(type) DUSK_NEW_(type, true)

/* Allocates and initialises one: DUSK_NEW_WITH(pair_type, .car = a, .cdr = b). It is faster than
 * one DUSK_SET for each member, and treats an unlisted member as dusk_move does.
 * Effects and errors: as for DUSK_NEW. */
#define DUSK_NEW_WITH(type, ...) DUSK_NEW_WITH_(type, __VA_ARGS__)

/* Allocates an array of `count` pointers to T, or of `count` tagged words. Write the elements with
 * DUSK_SET_AT.
 * Effects and errors: as for DUSK_NEW. */
#define DUSK_NEW_REFS(T, count) ((T *const *)dusk_new_refs_(count, false))
#define DUSK_TRY_NEW_REFS(T, count) ((T *const *)dusk_new_refs_(count, true))
#define DUSK_NEW_WORDS(count) ((DUSK_WORD *)dusk_new_refs_(count, false))
#define DUSK_TRY_NEW_WORDS(count) ((DUSK_WORD *)dusk_new_refs_(count, true))

/* Allocates one object with a tail of `count` elements. Effects and errors: as for DUSK_NEW. */
#define DUSK_NEW_TAIL(type, count) DUSK_NEW_TAIL_(type, count, false)
#define DUSK_TRY_NEW_TAIL(type, count) DUSK_NEW_TAIL_(type, count, true)

/* Allocates `count` contiguous structs as one object. The type has no tail.
 * Effects and errors: as for DUSK_NEW. Aborts if the type has a trace function. */
#define DUSK_NEW_ARRAY(type, count) DUSK_NEW_ARRAY_(type, count, false)
#define DUSK_TRY_NEW_ARRAY(type, count) DUSK_NEW_ARRAY_(type, count, true)

/* Those macros as functions, for run-time types and for other languages. `count` is the length of
 * the tail if the type has one, and otherwise that of an array.
 * Effects and errors: as for DUSK_NEW. */
DUSK_PUBLIC_INLINE void *dusk_new(struct dusk_type *type);
DUSK_PUBLIC_INLINE void *dusk_try_new(struct dusk_type *type);
DUSK_PUBLIC_INLINE void *dusk_new_counted(struct dusk_type *type, size_t count);
DUSK_PUBLIC_INLINE void *dusk_try_new_counted(struct dusk_type *type, size_t count);
DUSK_PUBLIC_INLINE void *dusk_new_refs(size_t count);
DUSK_PUBLIC_INLINE void *dusk_try_new_refs(size_t count);

/* Allocates a byte block, which is never scanned, and is aligned for any type of its size, up to
 * 16. Blocks under 16 bytes are combined, and are freed together.
 * Effects and errors: as for DUSK_NEW. */
DUSK_PUBLIC_INLINE void *dusk_new_bytes(size_t size);
DUSK_PUBLIC_INLINE void *dusk_try_new_bytes(size_t size);

/* Allocates a conservative object: every word is scanned, and stores need no barrier. While any
 * exists, cycles ask the kernel for dirty pages, or else mark with the world stopped.
 * Effects and errors: as for DUSK_NEW. */
DUSK_PUBLIC_INLINE void *dusk_gc_malloc(size_t size);
DUSK_PUBLIC_INLINE void *dusk_try_gc_malloc(size_t size);

/* Allocates a zeroed block that is a root until dusk_root_free. Stores need no barrier.
 * Effects: none. Errors: NULL with ENOMEM. */
DUSK_API void *dusk_root_malloc(size_t size);

/* Effects: none. Errors: aborts unless `root` is NULL or a root block. */
DUSK_API void dusk_root_free(void *root);

/* Effects: collects. Blocks until a full cycle that began after the call has been swept, or some
 * thread has failed to stop for 10 s. */
DUSK_API void dusk_collect(void);

/* The hook runs on the thread whose allocation failed, with no lock held. It returns true to retry,
 * returns false to abort, or leaves by longjmp or a panic. NULL removes it.
 * Effects: none. */
DUSK_API void dusk_set_out_of_memory_hook(bool (*hook)(size_t size));

#include <dusk/internal/new.h>

#endif
