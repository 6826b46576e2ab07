/* Suspension of one thread or of all, at the client's request. */
#pragma once

#include "compat/libgc/abi.h"

/* The signal of GC_suspend_thread. Pauses use dusk's stop signal. */
DUSK_API int GC_get_suspend_signal(void);
