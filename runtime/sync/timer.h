/* Timers, for contexts. */
#pragma once

#include <dusk/timer.h>

/* dusk_timer_create_call, for a function of dusk's that the child of a fork runs too. */
[[nodiscard]] dusk_timer *
timer_create_inherited_call(int64_t delay_ns, void (*function)(void *argument), void *argument);
