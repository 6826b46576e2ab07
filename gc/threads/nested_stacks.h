/* A fiber's stack, or a signal stack, may be an array on the thread's own stack. While the thread
 * runs on it, frames that are in use lie beneath the stack pointer too. */
#pragma once

#include "gc/threads/stack_bounds.h"
#include "gc/threads/thread.h"

/* Adds `stack` to self->nested_stacks if it is such an array. Async-signal-safe. */
static inline void nested_stacks_add(struct thread *self, struct range stack) {
    if (self->is_main && stack.low < self->stack.low && stack_is_on_main(stack.low))
        stack_follow_main_growth(&self->stack);
    if (!range_contains(self->stack, stack.low) &&
        !range_contains(self->goroutine_stack, stack.low))
        return;
    struct range *nested = &self->nested_stacks;
    nested->low = nested->high ? min_size(nested->low, stack.low) : stack.low;
    nested->high = max_size(nested->high, stack.high);
}
