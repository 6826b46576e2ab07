/* The program's signal actions. It reads back what it installed, and its handlers run with the
 * flags, mask and stack that it chose. The kernel's view differs in three ways:
 *
 * - A handler that interrupts a blocking region may move pointers, or never return. So each is
 *   called through a relay that suspends the region.
 * - Once the collector has started, STOP_SIGNAL has dusk's handler, which passes on each signal
 * that dusk did not send.
 * - Once the scheduler has started, SIGSEGV has dusk's handler, which passes on each signal but a
 *   goroutine's stack overflow. */
#pragma once

#include "gc/threads/signals/stop_signal.h"

/* As sigaction. */
int program_signals_set_action(int signal, const struct sigaction *action,
                               struct sigaction *previous);

/* Makes a call of libc's that has the form of signal(). `stop_flags` is what that sets in sa_flags.
 */
sighandler_t program_signals_set_handler(sighandler_t (*original)(int, sighandler_t), int signal,
                                         sighandler_t handler, int stop_flags);

/* Call it once. */
void program_signals_take_stop_signal(signal_handler *handler);

/* For that handler, with a signal that dusk did not send. Returns false if the program has no
 * handler for it. */
bool program_signals_deliver_stop_signal(siginfo_t *information, void *context);

/* Sees each SIGSEGV first, on the signal stack, and returns if it is the program's. */
typedef void fault_hook(const siginfo_t *information, const void *context);

/* Call it once. */
void program_signals_set_fault_hook(fault_hook *hook);

/* From any handler: records the calling thread's signal stack. `context` may be null. */
void program_signals_note_stack(const void *context);
