/* The calls of <dusk/lifetime.h> and <dusk/trace.h> that allocate or wait. */
#include <dusk/lifetime.h>
#include <dusk/trace.h>

#include "gc/new.h"
#include "gc/weak/ephemeron.h"
#include "gc/weak/finalizer.h"
#include "gc/weak/finalizer_backlog.h"
#include "gc/weak/weak.h"

dusk_weak *dusk_weak_new(const void *object) {
    if (object)
        slot_lookup_object("dusk_weak_new", object);
    dusk_weak *weak = new_allocate_untyped(KIND_WEAK, MIN_SLOT_BYTES, false);
    weak_init(weak, object);
    return weak;
}

dusk_ephemeron *dusk_ephemeron_new(const void *key, uintptr_t value) {
    slot_lookup_object("dusk_ephemeron_new", key);
    dusk_ephemeron *pair = new_allocate_untyped(KIND_EPHEMERON, EPHEMERON_SIZE, false);
    ephemeron_init(pair, key, value);
    return pair;
}

static uintptr_t throttle(uintptr_t, uintptr_t) {
    finalizer_backlog_throttle();
    return 0;
}

static void apply_back_pressure(void) {
    if (UNLIKELY(finalizer_backlog_count_registration()))
        thread_enter_collector(0, 0, throttle);
}

void dusk_set_finalizer(const void *object, void (*finalizer)(void *object, void *arg), void *arg) {
    finalizer_set(object, finalizer, arg);
    if (finalizer)
        apply_back_pressure();
}

/* Outside marking no trace function is running, and the next to run will not find `block`. */
void dusk_free_later(void *block, void (*release)(void *block)) {
    if (finalizer_defer_release(block, release))
        apply_back_pressure();
    else
        release(block);
}
