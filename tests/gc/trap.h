/* A SIGTRAP after each instruction of the calling thread. */
#pragma once

#include <signal.h>
#include <stdint.h>

/* The first. */
void trap_now(void);

/* The handler begins with this, which returns the address of the next instruction. It ends by
 * saying whether to trap after that one too. */
uintptr_t trap_arrive(ucontext_t *context);
void trap_again(ucontext_t *context, bool again);
