/* Contexts. One mutex, the root's, guards a whole tree, so cancelling is a loop at any depth. A
 * context is in its parent's list of children exactly until it is done. */
#include <dusk.h>

#include "runtime/sync/mutex.h"
#include "runtime/sync/timer.h"

struct dusk_context {
    /* Constant. */
    DUSK_PTR(dusk_context) root;
    DUSK_PTR(dusk_chan) done;
    int64_t deadline;

    /* Under the root's mutex. */
    DUSK_PTR(dusk_context) parent;
    DUSK_PTR(dusk_context) first_child;
    DUSK_PTR(dusk_context) next;
    DUSK_PTR(dusk_context) previous;
    dusk_timer *timer;
    int error;

    dusk_mutex mutex;
};

DUSK_TYPE(context_type, dusk_context, root, done, parent, first_child, next, previous);

static void link_child(dusk_context *parent, dusk_context *child) {
    DUSK_SET(child, parent, parent);
    DUSK_SET(child, next, parent->first_child);
    if (child->next)
        DUSK_SET(child->next, previous, child);
    DUSK_SET(parent, first_child, child);
}

static void unlink_child(dusk_context *child) {
    if (child->previous)
        DUSK_SET(child->previous, next, child->next);
    else if (child->parent)
        DUSK_SET(child->parent, first_child, child->next);
    if (child->next)
        DUSK_SET(child->next, previous, child->previous);
    DUSK_SET(child, parent, nullptr);
    DUSK_SET(child, next, nullptr);
    DUSK_SET(child, previous, nullptr);
}

static void mark_done(dusk_context *context, int error) {
    sanitizer_release(&context->error);
    AO_ptr_store_release(&context->error, error);
    dusk_timer_destroy(context->timer);
    context->timer = nullptr;
    dusk_chan_close(context->done);
}

/* A parent is done before its children are. */
static void cancel_tree(dusk_context *top, int error) {
    unlink_child(top);
    for (dusk_context *context = top; context;) {
        if (!context->error)
            mark_done(context, error);
        dusk_context *child = context->first_child;
        dusk_context *next = child ? child : context->parent;
        if (!child)
            unlink_child(context);
        context = next;
    }
}

static void cancel_context(dusk_context *context, int error) {
    mutex_lock(&context->root->mutex);
    cancel_tree(context, error);
    mutex_unlock(&context->root->mutex);
}

static void expire_context(void *context) {
    cancel_context(context, ETIMEDOUT);
}

dusk_context *dusk_context_new_until(dusk_context *parent, int64_t deadline) {
    dusk_context *context = DUSK_NEW(context_type);
    DUSK_SET(context, root, parent ? parent->root : context);
    DUSK_SET(context, done, dusk_chan_new(0, 0));
    bool needs_timer = deadline < dusk_context_deadline(parent);
    context->deadline = needs_timer ? deadline : dusk_context_deadline(parent);

    mutex_lock(&context->root->mutex);
    int64_t now = needs_timer ? dusk_now() : 0;
    if (parent && parent->error) {
        mark_done(context, parent->error);
    } else if (needs_timer && deadline <= now) {
        mark_done(context, ETIMEDOUT);
    } else {
        if (parent)
            link_child(parent, context);
        context->timer = needs_timer
                             ? timer_create_inherited_call(deadline - now, expire_context, context)
                             : nullptr;
        if (needs_timer && !context->timer)
            fatal("out of memory for the timer of a context");
    }
    mutex_unlock(&context->root->mutex);
    return context;
}

dusk_context *dusk_context_new(dusk_context *parent) {
    return dusk_context_new_until(parent, DUSK_NEVER);
}

void dusk_context_cancel(dusk_context *context) {
    if (!context)
        dusk_panic("dusk_context_cancel: the context is NULL");
    cancel_context(context, ECANCELED);
}

dusk_chan *dusk_context_done(const dusk_context *context) {
    return context ? context->done : nullptr;
}

int dusk_context_error(const dusk_context *context) {
    runtime_poll_gate();
    int error = context ? AO_ptr_load_acquire(&context->error) : 0;
    if (error)
        sanitizer_acquire(&context->error);
    return error;
}

int64_t dusk_context_deadline(const dusk_context *context) {
    return context ? context->deadline : DUSK_NEVER;
}
