/* The signals that stop threads. stop_signal.h says when each is used. */
#pragma once

#include "base/libc.h"

/* The `signal` setting, which the first call freezes. SIGURG by default: debuggers pass it on
 * without a stop, and its default action is to ignore it. */
int signal_get_stop_number(void);
#define STOP_SIGNAL signal_get_stop_number()

/* glibc's SIGSETXID and musl's SIGCANCEL. Neither libc lets a program mask it, handle it or wait
 * for it, and the threads that libc starts for timers, message queues and AIO leave it unmasked. */
constexpr int FALLBACK_SIGNAL = 33;

/* musl does mask it in a thread that has a cancellation pending. */
#ifdef __GLIBC__
constexpr bool LIBC_MAY_MASK_FALLBACK = false;
#else
constexpr bool LIBC_MAY_MASK_FALLBACK = true;
#endif

/* All signals but STOP_SIGNAL and those that libc reserves. */
#define PROGRAM_SIGNALS (~(OS_SIGNAL_BIT(STOP_SIGNAL) | LIBC_RESERVED_SIGNALS))
