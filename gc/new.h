/* The allocation slow path for collected objects, which the inline paths of <dusk/new.h> call. */
#pragma once

#include "gc/heap/span.h"

/* Allocates an object of a kind that has no layout. Fails as the public calls do. */
[[nodiscard]] void *new_allocate_untyped(enum span_kind kind, size_t size, bool may_fail);

/* Allocates a KIND_ATOMIC object. Returns NULL on failure. */
[[nodiscard]] void *new_allocate_atomic(size_t size) PRIVATE_EXPORT(new_allocate_atomic);

/* Moves the thread's allocation buffer to the next free slots of its span, unless pacing is due. */
[[nodiscard]] bool new_try_advance_buffer(unsigned span_class)
    PRIVATE_EXPORT(new_try_advance_buffer);
