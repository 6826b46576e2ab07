/* Annotations for the sanitizers about goroutines' stacks. See base/sanitizers.h. */
#pragma once

#include "base/arch/context.h"
#include "base/sanitizers.h"

/* Their state for one stack. */
struct sanitizer_stack {
    void *fiber;      /* ThreadSanitizer's */
    void *fake_stack; /* AddressSanitizer's, while nothing runs on the stack */
};

/* The calling thread's own stack, and a new one for goroutines. */
void sanitizer_stack_init_thread(struct sanitizer_stack *stack);
void sanitizer_stack_init_fiber(struct sanitizer_stack *stack, struct range range);

/* Before frames are unwound without a longjmp or a C++ throw, which the sanitizers intercept. */
void sanitizer_stack_begin_unwind(void);

/* An address in the frame of a local variable, which AddressSanitizer may keep on a fake stack. */
uintptr_t sanitizer_stack_get_frame_address(void *variable);

/* Just before a switch of stacks, and just after it. */
void sanitizer_stack_begin_switch(struct sanitizer_stack *from, const struct sanitizer_stack *to,
                                  struct range range);
void sanitizer_stack_end_switch(const struct sanitizer_stack *to);
