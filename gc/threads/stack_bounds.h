/* The address ranges of the calling thread's stacks, and of the main thread's. */
#pragma once

#include "base/range.h"

/* The calling thread's stack. It calls malloc, and on the main thread libc reads /proc/self/maps,
 * without which this returns false. */
[[nodiscard]] bool stack_query_libc(struct range *stack) PRIVATE_EXPORT(stack_query_libc);

/* The rest are async-signal-safe. */

/* Empty if the calling thread has no signal stack, or SS_AUTODISARM has disabled it. */
struct range stack_query_signal_stack(void);

/* AddressSanitizer may keep a frame's locals on a fake stack. Returns the current one, or null. */
void *stack_get_fake(void);

bool stack_is_on_main(uintptr_t address);

/* The part of the main thread's stack that is mapped now. */
struct range stack_get_main(void);

/* Lowers stack->low to what is mapped now. `stack` is from stack_get_main. */
void stack_follow_main_growth(struct range *stack);
