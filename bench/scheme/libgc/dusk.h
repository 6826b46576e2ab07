/* Replaces <dusk.h>, so that examples/scheme builds on libgc, without goroutines. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "bench/implementations/libgc.h"

void shim_start(void);
#define COLLECTOR_START shim_start

#define DUSK_WORD uintptr_t

#define DUSK_NEW_WITH(type, ...)               \
    __extension__({                            \
        type##_object *fresh = DUSK_NEW(type); \
        *fresh = (type##_object){__VA_ARGS__}; \
        fresh;                                 \
    })

/* Of the language's objects, only strings have a tail of bytes, and they hold no pointer. */
#define DUSK_TYPE_WITH_TAIL(name, T, tail, ...) \
    typedef T name##_object;                    \
    enum { name##_offset = offsetof(T, tail), name##_element = sizeof((T *)0)->tail[0] }
#define DUSK_TRY_NEW_TAIL(type, count) \
    ((type##_object *)new_with_tail(type##_offset, type##_element, count))
#define DUSK_NEW_TAIL DUSK_TRY_NEW_TAIL

static inline void *new_with_tail(size_t offset, size_t element_size, size_t count) {
    if (count > (SIZE_MAX - offset) / element_size)
        return nullptr;
    size_t size = offset + count * element_size;
    return element_size == 1 ? GC_MALLOC_ATOMIC(size) : GC_MALLOC(size);
}

typedef struct dusk_weak dusk_weak;
dusk_weak *dusk_weak_new(const void *object);
void *dusk_weak_get(const dusk_weak *weak);

#define dusk_set_finalizer(object, finalizer, arg) \
    GC_REGISTER_FINALIZER_NO_ORDER(object, finalizer, arg, nullptr, nullptr)
#define dusk_run_finalizers GC_invoke_finalizers
#define dusk_add_external(size) ((void)(size))
#define dusk_remove_external(size) ((void)(size))

typedef pthread_mutex_t dusk_mutex;
#define dusk_mutex_lock pthread_mutex_lock
#define dusk_mutex_unlock pthread_mutex_unlock

size_t dusk_stack_left(void);

/* A panic exits the process, since no benchmark continues after an error. */
struct dusk_panic_info {
    void *value;
    char message[256];
};
void dusk_panic_with(void *value, const char *format, ...)
    __attribute__((noreturn, format(printf, 2, 3)));
bool dusk_recover(void (*function)(void *), void *argument, struct dusk_panic_info *panic);

struct deferred {
    void (*function)(void *);
    void *argument;
};
void run_deferred(const struct deferred *deferred);
#define DUSK_DEFER(function, argument) \
    __attribute__((cleanup(run_deferred), unused)) struct deferred deferred = {function, argument}

static inline void release_mutex(void *mutex) {
    pthread_mutex_unlock(mutex);
}
#define DUSK_HOLD(mutex)       \
    pthread_mutex_lock(mutex); \
    DUSK_DEFER(release_mutex, mutex)

/* The only statistic that the benchmarks read. */
struct dusk_gc_stats {
    uint64_t pause_max_ns;
};
void dusk_read_gc_stats(struct dusk_gc_stats *stats);
