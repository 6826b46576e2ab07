/* Running a handler without SA_ONSTACK, for a signal whose action in the kernel has that flag. */
#pragma once

#include "gc/threads/signals/stop_signal.h"

/* From a signal handler: calls `handler` on the stack that the signal interrupted. The handler may
 * change its context, leave by longjmp, or be interrupted by one that uses the signal stack. */
void interrupted_stack_call(signal_handler *handler, int signal, siginfo_t *information,
                            void *context);
