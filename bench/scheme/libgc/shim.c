#include <dusk.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>

#include "bench/clock.h"
#include "examples/scheme/value.h"

/* Pointer-free, so that its link keeps nothing alive. */
struct dusk_weak {
    void *object;
};

static uint64_t pause_start_ns, pause_max; /* under libgc's lock */

static void time_pauses(GC_EventType event) {
    if (event == GC_EVENT_PRE_STOP_WORLD)
        pause_start_ns = clock_now_ns();
    if (event == GC_EVENT_POST_START_WORLD && clock_now_ns() - pause_start_ns > pause_max)
        pause_max = clock_now_ns() - pause_start_ns;
}

void shim_start(void) {
    /* Interior pointers remain disabled, except for the tag offsets. */
    GC_register_displacement(TAG_PAIR);
    GC_register_displacement(TAG_CLOSURE);
    GC_set_on_collection_event(time_pauses);
}

static void *read_pause_max(void *stats) {
    ((struct dusk_gc_stats *)stats)->pause_max_ns = pause_max;
    return nullptr;
}

void dusk_read_gc_stats(struct dusk_gc_stats *stats) {
    GC_call_with_alloc_lock(read_pause_max, stats);
}

dusk_weak *dusk_weak_new(const void *object) {
    dusk_weak *weak = GC_MALLOC_ATOMIC(sizeof *weak);
    weak->object = (void *)object;
    GC_GENERAL_REGISTER_DISAPPEARING_LINK(&weak->object, object);
    return weak;
}

static void *read_link(void *weak) {
    return ((dusk_weak *)weak)->object;
}

void *dusk_weak_get(const dusk_weak *weak) {
    return GC_call_with_alloc_lock(read_link, (void *)weak);
}

size_t dusk_stack_left(void) {
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        errx(1, "cannot find the stack");
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return (char *)__builtin_frame_address(0) - (char *)low;
}

void dusk_panic_with(void *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "line %d: ", (int)(intptr_t)line);
    verrx(1, format, arguments);
}

bool dusk_recover(void (*function)(void *), void *argument, struct dusk_panic_info *) {
    function(argument);
    return false;
}

void run_deferred(const struct deferred *deferred) {
    deferred->function(deferred->argument);
}
