/* Goroutines. Every function of the runtime also works on an ordinary thread, where a wait blocks
 * that thread. */
#ifndef DUSK_GOROUTINE_H
#define DUSK_GOROUTINE_H

#include <dusk/internal/api.h>
#include <errno.h>

/* Starts function(argument) in a new goroutine, and keeps a collected argument alive until then.
 * Effects: none. Errors: aborts when out of memory. */
DUSK_API void dusk_go(void (*function)(void *argument), void *argument);
#define dusk_go(function, ...) dusk_go_from(DUSK_ORIGIN_(function), function, __VA_ARGS__)

/* dusk_go_copy(function, value) passes a pointer to a copy of *value, which lasts until the
 * function returns. The copy is aligned to 16, and may hold collected pointers. In C++ *value must
 * be trivially copyable.
 * Effects and errors: as for dusk_go. */
#define dusk_go_copy(function, ...) \
    dusk_go_copy_from(DUSK_ORIGIN_(function), function, __VA_ARGS__, DUSK_COPY_SIZE_(__VA_ARGS__))

/* Zero selects the default for each field. */
struct dusk_go_options {
    size_t stack_size; /* rounded up to a power of two, from 16 KiB to 1 GiB */
    size_t copy_size;  /* bytes at `argument` to copy, as dusk_go_copy does */

    /* Asserts that no other goroutine or thread writes or overwrites a collected pointer on this
     * stack, except by sending to or closing a channel that this goroutine receives from. Pauses
     * then skip the stack while the goroutine is parked. */
    bool private_stack;
};

/* dusk_go_with(function, argument, options).
 * Effects: none.
 * Errors: as for dusk_go. Panics if stack_size exceeds 1 GiB, or if copy_size is set and *argument
 * is not trivially copyable. */
#define dusk_go_with(function, ...) DUSK_GO_WITH_(DUSK_ORIGIN_(function), function, __VA_ARGS__)

/* Those macros as functions, with the same effects and errors. `origin` is the text that goroutine
 * dumps show, and must outlive the goroutine. */
DUSK_DIRECT_API void dusk_go_from(const char *origin, void (*function)(void *), void *argument);
DUSK_DIRECT_API void dusk_go_copy_from(const char *origin, void (*function)(void *),
                                       const void *value, size_t size);
DUSK_API void dusk_go_with_from(const char *origin, void (*function)(void *), void *argument,
                                const struct dusk_go_options *options);

/* Lets other goroutines run. Effects: may wait and change threads. */
DUSK_DIRECT_API void dusk_yield(void);

/* Between these calls the goroutine stays on its thread, and no other goroutine runs there. They
 * nest, and a goroutine is unpinned when it ends. Holding a pthread or stdio lock pins it too.
 * Effects: none. Errors: dusk_unpin panics if the goroutine is not pinned. */
DUSK_API void dusk_pin(void);
DUSK_API void dusk_unpin(void);

/* Put these around a call that may block its thread, so that other goroutines get the processor at
 * once. Both preserve errno.
 * Effects: dusk_blocking_end may wait and change threads. */
DUSK_API void dusk_blocking_begin(void);
DUSK_API void dusk_blocking_end(void);

/* An identifier that is never reused, or 0 outside a goroutine. Effects: none. */
DUSK_API uint64_t dusk_goroutine_id(void);

/* The bytes of stack below the caller's frame. Effects: none. */
DUSK_API size_t dusk_stack_left(void);

/* Writes one line for each goroutine: its state or wait reason, and its origin. The other
 * goroutines keep running.
 * Effects: blocks while it writes. */
DUSK_API void dusk_dump_goroutines(int descriptor);

/* On a deadlock, dusk calls the hook on a new thread in place of its report. The hook returns true
 * if it has woken a goroutine or thread, and false to abort. NULL removes it.
 * Effects: none. */
DUSK_API void dusk_set_deadlock_hook(bool (*hook)(void));

/* The key of a goroutine-local variable is the address of a dusk_local, which must outlive the
 * goroutines that set it. `destructor` may be NULL. It is called when a goroutine or thread ends,
 * for a value that is not NULL. */
typedef struct dusk_local {
    void (*destructor)(void *value);
} dusk_local;

/* A value starts as NULL, and is a root.
 * Effects: none. Errors: dusk_local_set aborts when out of memory. */
DUSK_API void *dusk_local_get(const dusk_local *local);
DUSK_API void dusk_local_set(const dusk_local *local, void *value);

/* errno is redefined so that it stays correct after a change of threads. */
#undef errno
#define errno (*dusk_errno_location())

#include <dusk/internal/goroutine.h>

#endif
