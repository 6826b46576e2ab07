/* The expansions of DUSK_DEFER and dusk_recover. */
#ifndef DUSK_INTERNAL_PANIC_H
#define DUSK_INTERNAL_PANIC_H

#include <dusk/internal/traits.h>

struct dusk_deferred {
    struct dusk_deferred *next;
    void (*function)(void *argument);
    void *argument;
};

DUSK_API void dusk_defer_begin(struct dusk_deferred *record, void (*function)(void *),
                               void *argument);
DUSK_API void dusk_defer_end(struct dusk_deferred *record);

/* dusk_recover, with the caller's _Unwind_ForcedUnwind and _Unwind_GetCFA. libdusk cannot see an
 * unwinder that is linked statically, or that is in a plugin's local scope. */
struct dusk_panic_info;
DUSK_API bool dusk_recover_with_(void (*force_unwind)(void), void (*get_frame_address)(void),
                                 void (*function)(void *), void *argument,
                                 struct dusk_panic_info *panic);

#if defined(__cplusplus) && defined(__cpp_exceptions)
extern "C" void dusk_force_unwind_() __asm__("_Unwind_ForcedUnwind");
extern "C" void dusk_get_frame_address_() __asm__("_Unwind_GetCFA");
#define dusk_recover(...) \
    dusk_recover_with_(dusk_force_unwind_, dusk_get_frame_address_, __VA_ARGS__)
#endif

/* Under -Wpedantic, Clang reports __COUNTER__ as an extension. */
#if defined(__clang__) && __clang_major__ >= 22
#define DUSK_DEFER_(function, argument)                       \
    DUSK_PRAGMA_(clang diagnostic push)                       \
    DUSK_PRAGMA_(clang diagnostic ignored "-Wc2y-extensions") \
    DUSK_DEFER_AS_(__COUNTER__, function, argument) DUSK_PRAGMA_(clang diagnostic pop)
#else
#define DUSK_DEFER_(function, argument) DUSK_DEFER_AS_(__COUNTER__, function, argument)
#endif

#define DUSK_DEFER_AS_(number, function, argument) DUSK_DEFER_NAMED_(number, function, argument)
/* The initializer evaluates the arguments, so an exception from one of them runs no cleanup. */
#define DUSK_DEFER_NAMED_(number, call, value)                                 \
    struct dusk_deferred dusk_deferred_##number                                \
        __attribute__((cleanup(dusk_defer_end))) = {NULL, call, value};        \
    dusk_defer_begin(&dusk_deferred_##number, dusk_deferred_##number.function, \
                     dusk_deferred_##number.argument)

#endif
