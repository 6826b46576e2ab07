/* dusk_collect, and the calls of <dusk/control.h> that run collector work. */
#pragma once

#include <dusk/control.h>

#include "base/common.h"

/* Drops the disable counts of the threads that the child does not have. */
void control_reset_after_fork(void);
