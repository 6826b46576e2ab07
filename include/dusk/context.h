/* Contexts: cancellation and deadlines that propagate down a tree. A context is collected. NULL is
 * the context that is never done. */
#ifndef DUSK_CONTEXT_H
#define DUSK_CONTEXT_H

#include <dusk/channel.h>

typedef struct dusk_context dusk_context;

/* A child is done when it is cancelled, its deadline passes or its parent is done. Until then the
 * parent keeps it alive, so cancel each child when its work ends.
 * Effects: may wait, change threads and collect. Errors: as for DUSK_NEW. */
DUSK_API dusk_context *dusk_context_new(dusk_context *parent);
DUSK_API dusk_context *dusk_context_new_until(dusk_context *parent, int64_t deadline);

/* Ignores a context that is done. Effects: may wait and change threads. Errors: panics on NULL. */
DUSK_API void dusk_context_cancel(dusk_context *context);

/* A channel of empty elements, which is closed when the context is done. Effects: none. */
DUSK_API dusk_chan *dusk_context_done(const dusk_context *context);

/* 0 until the context is done, and then ECANCELED or ETIMEDOUT. Effects: none. */
DUSK_API int dusk_context_error(const dusk_context *context);

/* The earliest deadline of the context and its ancestors, or DUSK_NEVER. Effects: none. */
DUSK_API int64_t dusk_context_deadline(const dusk_context *context);

#endif
