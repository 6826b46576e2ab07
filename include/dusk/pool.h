/* Pools of collected objects for reuse. An unused object is dropped by the second full cycle. */
#ifndef DUSK_POOL_H
#define DUSK_POOL_H

#include <dusk/internal/api.h>

typedef struct dusk_pool dusk_pool;

/* Zero selects the default for each field. */
struct dusk_pool_options {
    void *(*construct)(void *argument); /* creates an object when the pool is empty */
    void *argument;                     /* kept alive */
    size_t max_size;                    /* dusk_pool_put_sized drops larger objects */
};

/* `options` may be NULL. Effects: none. Errors: NULL with ENOMEM. */
DUSK_NODISCARD_API dusk_pool *dusk_pool_create(const struct dusk_pool_options *options);

/* Ignores NULL. Effects: none. */
DUSK_API void dusk_pool_destroy(dusk_pool *pool);

/* Returns a pooled object with its contents unchanged, or else a new one. Returns NULL if the pool
 * is empty and has no constructor.
 * Effects: none but those of the constructor. */
DUSK_DIRECT_API void *dusk_pool_get(dusk_pool *pool);

/* Both ignore a NULL `object`. Effects: none. */
DUSK_DIRECT_API void dusk_pool_put(dusk_pool *pool, void *object);
DUSK_DIRECT_API void dusk_pool_put_sized(dusk_pool *pool, void *object, size_t size);

#endif
