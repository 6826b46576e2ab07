/* Sending a thread the signal that stops it.
 *
 * STOP_SIGNAL is the first choice. The program may mask it, wait for it or, where libc's functions
 * are not interposed, replace its handler. FALLBACK_SIGNAL reaches a thread in spite of all three.
 * It is used for a thread whose mask is unknown, and for one that STOP_SIGNAL has failed to reach:
 * thread->uses_fallback_signal says which. It is used for every thread while the program handles
 * STOP_SIGNAL, since the kernel would merge the program's signals with dusk's.
 *
 * libc installs its own handler for FALLBACK_SIGNAL when it first needs one, over dusk's. So dusk
 * checks the handler before it sends, and passes libc's signals on to the handler that it replaced.
 * dusk's signals carry a tag, which makes libc's handler ignore one that reaches it. Where the OS
 * cannot deliver a tag, each thread counts those that are in flight to it. */
#pragma once

#include <signal.h>

#include "gc/threads/thread.h"

typedef void signal_handler(int signal, siginfo_t *information, void *context);

/* Call it once, after STOP_SIGNAL has its handler, whose flags and mask this one gets too. */
void stop_signal_install_fallback(signal_handler *handler);

/* Installs that handler again if libc has replaced it. One system call. Async-signal-safe. */
void stop_signal_restore_fallback(void);

/* Call it when the program's action for STOP_SIGNAL changes, and dusk's handler with it. */
void stop_signal_follow_program(bool is_handled);

bool stop_signal_uses_fallback(const struct thread *thread);

/* Whether the signal has dusk's tag. */
bool stop_signal_is_tagged(const siginfo_t *information);

/* Whether the signal may be one that dusk could not tag. Those look like pthread_kill's. */
bool stop_signal_may_be_untagged(const siginfo_t *information);

/* Returns false if the thread does not exist. The caller has restored the fallback handler. */
bool stop_signal_send(struct thread *thread);

/* The same for a thread that FALLBACK_SIGNAL has not reached either. */
void stop_signal_resend(struct thread *thread);

/* Sends the calling thread its signal. Async-signal-safe. */
void stop_signal_raise(void);

/* For the fallback handler: whether dusk sent the signal. If not, this has passed it on to libc.
 * `self` may be null. Uses no thread-local. */
bool stop_signal_accept_fallback(struct thread *self, siginfo_t *information, void *context);

/* For the fallback handler: removes a STOP_SIGNAL of dusk's that is pending behind the thread's
 * mask, where sigwait or signalfd would report it to the program. */
void stop_signal_discard_stale(struct thread *self);
