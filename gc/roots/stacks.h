/* Which stacks a thread is using, and how much of each. The world is stopped for all but the last.
 *
 * A thread's stack pointer is on its own stack, a goroutine's, a signal stack, a registered fiber
 * stack, a libgc client's, or a foreign one that the collector was not told of. Each stack that the
 * thread has left is read from where it left, or in full if that address is unknown. */
#pragma once

#include "gc/threads/thread.h"

/* Whether the thread is stopped, held or the caller, and may have roots. */
bool stack_is_readable(const struct thread *thread);

/* Finds the thread's stacks. Returns false if it cannot now, and the pause must be abandoned. */
[[nodiscard]] bool stack_prepare(struct thread *thread);

/* Visits the thread's registers, and the parts of its stacks that are in use, or copies of them. */
void stack_visit(const struct thread *thread, void (*visit)(struct range));

/* Visits the registered stacks that no thread is running on. */
void stack_visit_parked(void (*visit)(struct range));

/* AddressSanitizer may keep a frame's locals on a fake stack. Visits the frames of `fake_stack`
 * that the words in `used` point at. */
void stack_visit_fake_frames(void *fake_stack, struct range used, void (*visit)(struct range));

/* The stack pointer of a thread whose stack is readable. */
uintptr_t stack_get_position(const struct thread *thread);
