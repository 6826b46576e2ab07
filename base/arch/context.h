/* Putting a thread's registers where the collector can read them. */
#pragma once

#include "base/arch/cpu.h"
#include "base/range.h"

typedef uintptr_t context_function(uintptr_t first, uintptr_t second, uintptr_t stack_pointer);

/* Pushes the callee-saved registers, and calls the function. All that the caller can still reach
 * is then at or above `stack_pointer`. The pushes leave no gap in which a stale pointer could lie,
 * and dusk's own frames are all beneath, where nothing is scanned. */
uintptr_t context_call(uintptr_t first, uintptr_t second, context_function *function);

/* The same, with one more argument. */
uintptr_t context_call_with(uintptr_t first, uintptr_t second,
                            uintptr_t (*function)(uintptr_t first, uintptr_t second,
                                                  uintptr_t stack_pointer, void *extra),
                            void *extra);

/* Calls function(argument) on the stack that ends at `stack_top`, whose first word then holds the
 * caller's stack pointer. Unwinders follow it back. */
void context_call_on_stack(void *argument, void (*function)(void *argument), uintptr_t stack_top);

/* Visits the registers in a signal's ucontext_t, and not the gaps between them. */
void context_visit_registers(const void *signal_context, void (*visit)(struct range));

uintptr_t context_get_stack_pointer(const void *signal_context);
uintptr_t context_get_program_counter(const void *signal_context);

/* Visits the ucontext_t of each signal frame in `stack`, whoever installed the handler. A frame is
 * recognised by SIGNAL_FRAME_MAGIC, so it may be a stale one. Only the members up to the general
 * registers are sure to lie in `stack`. */
void context_for_each_signal_frame(struct range stack, void (*visit)(const ucontext_t *context));

/* The bytes of a frame that this needs to find it. */
constexpr size_t SIGNAL_FRAME_HEADER_BYTES = 512;

/* Call it once, before context_visit_registers. */
void context_init(void);
