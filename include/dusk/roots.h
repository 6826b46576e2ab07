/* Roots that the program registers, in addition to those that dusk finds. */
#ifndef DUSK_ROOTS_H
#define DUSK_ROOTS_H

#include <dusk/type.h>

/* A handle keeps one word alive from anywhere, such as malloc memory or another language. It is
 * never 0. Handles add nothing to pause times. */
typedef uint64_t dusk_handle;

/* Effects: may collect. Errors: aborts when out of memory. */
DUSK_API dusk_handle dusk_handle_new(uintptr_t word);

/* Releasing 0 does nothing. Effects: none. Errors: each aborts on an invalid or released handle. */
DUSK_API uintptr_t dusk_handle_get(dusk_handle handle);
DUSK_API void dusk_handle_set(dusk_handle handle, uintptr_t word);
DUSK_API void dusk_handle_release(dusk_handle handle);

/* A registered range, function or stack. Each cycle's first pause reads it, so it needs no barrier,
 * and any thread may write it. */
typedef struct dusk_root dusk_root;

/* Effects: none. Errors: aborts on an invalid argument, or when out of memory. */
DUSK_API dusk_root *dusk_root_add_range(const void *start, size_t size);

/* `report` reports roots with dusk_trace and dusk_trace_range, such as the used part of a VM's
 * value stack. It runs in the pause, on any thread, with the others stopped at any instruction, so
 * it may otherwise only read. The compiler may keep a VM's stack pointer in a register: store it
 * through a volatile before the values below it are the only copies.
 * Effects and errors: as for dusk_root_add_range. */
DUSK_API dusk_root *dusk_root_add_function(void (*report)(void *argument, dusk_tracer *tracer),
                                           void *argument);

/* Registers the stack of one of the program's own coroutines. Any thread may then run on it. The
 * range may include a guard page.
 * Effects and errors: as for dusk_root_add_range. */
DUSK_API dusk_root *dusk_root_add_stack(void *start, size_t size);

/* Calls swap(argument), which switches away from the stack `from` and returns when that is resumed,
 * as swapcontext does. NULL means the thread's own stack. Meanwhile the registers are roots,
 * wherever `swap` saves them, and only the used part of the stack is scanned.
 *
 * A switch by any other means is safe only if it saves the registers on a stack or in another root,
 * and then every pause scans the whole of the suspended stack.
 * Effects: those of `swap`. Errors: aborts in a goroutine, or if the caller is not running on
 * `from`. */
DUSK_API void dusk_switch_stack(dusk_root *from, void (*swap)(void *argument), void *argument);

/* After this returns, the memory is not read and the function is not called again. No thread may be
 * running on a stack that is removed. Ignores NULL.
 * Effects: none. Errors: aborts on an invalid `root`, or on the caller's own stack. */
DUSK_API void dusk_root_remove(dusk_root *root);

#endif
