/* Keeps the program's asynchronous signal handlers out of dusk's critical sections.
 *
 * A handler may call fork, exit or siglongjmp, none of which lets the interrupted section finish
 * first. So a signal that arrives while the thread holds a rank is recorded, and sent to the same
 * thread again when it releases the last one. */
#pragma once

#include <signal.h>

#include "base/common.h"

/* Called on entry to a signal handler. Returns true if the signal was recorded, and then the
 * program's handler must not run now. information is read only if the action has SA_SIGINFO. */
[[nodiscard]] bool signal_defer_if_locked(int signal, const siginfo_t *information);

/* Empties the calling thread's record, for the child of a fork, which inherits no pending signal.
 */
void signal_discard_deferred(void);
