/* The handlers of STOP_SIGNAL and FALLBACK_SIGNAL. */
#pragma once

#include <signal.h>

/* Does nothing after the first call. */
void stop_handler_install(void);

/* Sees every stop signal, after the collector has. Returns whether the signal was meant for it. */
typedef bool preemption_hook(const siginfo_t *information);

/* Installs the handlers too. */
void stop_handler_set_preemption_hook(preemption_hook *hook);
