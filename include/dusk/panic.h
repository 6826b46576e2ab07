/* Defer, panic and recover.
 *
 * longjmp may be used within one goroutine, but not to leave the scope of a DUSK_DEFER or a call of
 * dusk_recover. A C++ exception may pass through both. */
#ifndef DUSK_PANIC_H
#define DUSK_PANIC_H

#include <dusk/internal/api.h>

/* Calls function(argument) when the enclosing block is left, or a panic passes through it. Deferred
 * calls run in reverse order.
 * Effects: none but those of `function`. */
#define DUSK_DEFER(function, argument) DUSK_DEFER_(function, argument)

struct dusk_panic_info {
    void *value;
    char message[256];
};

/* Unwinds to the nearest dusk_recover, which then returns. It runs the deferred calls, C++
 * destructors and, under -fexceptions, cleanup attributes. A panic in a deferred call replaces the
 * previous one. Like a C++ exception, it must not leave a noexcept function or a destructor.
 * Effects: those of the code that it runs.
 * Errors: without a dusk_recover it runs only the deferred calls, prints the message and aborts. */
DUSK_API void dusk_panic(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
DUSK_API void dusk_panic_with(void *value, const char *format, ...)
    __attribute__((noreturn, format(printf, 2, 3)));

/* Calls function(argument), and returns whether it panicked. If so it fills in *panic, which may be
 * NULL and must not be in a collected object.
 * Effects: those of `function`. */
DUSK_API bool dusk_recover(void (*function)(void *argument), void *argument,
                           struct dusk_panic_info *panic);

#include <dusk/internal/panic.h>

#endif
