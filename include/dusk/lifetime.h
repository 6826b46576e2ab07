/* Weak references, ephemerons and finalizers. An `object` or a `key` points into a collected
 * object: any other address aborts. */
#ifndef DUSK_LIFETIME_H
#define DUSK_LIFETIME_H

#include <dusk/internal/api.h>

typedef struct dusk_weak dusk_weak;

/* Creates a weak reference, which is itself collected. `object` may be NULL.
 * Effects: may collect. Errors: as for DUSK_NEW. */
DUSK_API dusk_weak *dusk_weak_new(const void *object);

/* The object, or NULL once a cycle has found it unreachable. Effects: none. */
DUSK_API void *dusk_weak_get(const dusk_weak *weak);

/* A collected pair that keeps its value alive while the pair and its key are both reachable by
 * other paths. The value is any word, and may point at the key. When the key dies the pair breaks,
 * as a weak reference clears. */
typedef struct dusk_ephemeron dusk_ephemeron;

/* Effects: may collect. Errors: as for DUSK_NEW. */
DUSK_API dusk_ephemeron *dusk_ephemeron_new(const void *key, uintptr_t value);

/* Returns the key and writes *value, or returns NULL if the pair is broken. `value` may be NULL.
 * Effects: none. */
DUSK_API void *dusk_ephemeron_get(const dusk_ephemeron *pair, uintptr_t *value);

/* For hash tables: unlike dusk_ephemeron_get, these do not keep the key alive through a cycle in
 * progress. A pair whose key has died may not count as broken until that cycle ends.
 * Effects: none. */
DUSK_API bool dusk_ephemeron_has_key(const dusk_ephemeron *pair, const void *key);
DUSK_API bool dusk_ephemeron_is_broken(const dusk_ephemeron *pair);

/* Once `object` is unreachable, its weak references clear and then finalizer(object, arg) runs
 * once, on a thread of dusk's. Objects that die together are finalized in an unspecified order.
 * Until then `arg` is kept alive. A second call replaces the first, and a NULL finalizer cancels
 * it.
 * Effects: may block while finalizers are behind, with a timeout, so the caller may hold a lock
 * that they need.
 * Errors: aborts when out of memory. */
DUSK_API void dusk_set_finalizer(const void *object, void (*finalizer)(void *object, void *arg),
                                 void *arg);

/* Runs the ready finalizers on the calling thread, and returns their number. Under finalizers=queue
 * dusk has no finalizer thread, and only this function runs them.
 * Effects: those of the finalizers. Blocks until one that dusk's thread is running returns. */
DUSK_API size_t dusk_run_finalizers(void);

/* Whether any finalizer is ready. It costs one load. Effects: none. */
DUSK_API bool dusk_finalizers_are_ready(void);

/* Keeps the object reachable up to this call. Any pointer is valid here. Effects: none. */
DUSK_PUBLIC_INLINE void dusk_keep_alive(const void *object) {
    __asm__ volatile("" : : "r"(object) : "memory");
}

#endif
