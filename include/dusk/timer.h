/* Time, in nanoseconds on the monotonic clock. A deadline is a value of dusk_now. */
#ifndef DUSK_TIMER_H
#define DUSK_TIMER_H

#include <dusk/channel.h>

#define DUSK_MICROSECOND INT64_C(1000)
#define DUSK_MILLISECOND INT64_C(1000000)
#define DUSK_SECOND INT64_C(1000000000)

/* A deadline that never expires. */
#define DUSK_NEVER INT64_MAX

/* Effects: none. */
DUSK_API int64_t dusk_now(void);

/* dusk_now() + duration, or DUSK_NEVER on overflow. Effects: none. */
DUSK_API int64_t dusk_after(int64_t duration);

/* Neither returns early. Effects: may wait and change threads. */
DUSK_API void dusk_sleep(int64_t duration);
DUSK_API void dusk_sleep_until(int64_t deadline);

/* A timer lasts until dusk_timer_destroy. */
typedef struct dusk_timer dusk_timer;

/* Starts a timer that sends the time, an int64_t, on its channel after `delay`.
 * Effects: none. Errors: NULL with ENOMEM. */
DUSK_NODISCARD_API dusk_timer *dusk_timer_create(int64_t delay);

/* Starts a timer that sends once in each `period`, and drops the ticks that a slow receiver misses.
 * Effects: none. Errors: NULL with ENOMEM. Panics unless `period` is positive. */
DUSK_NODISCARD_API dusk_timer *dusk_ticker_create(int64_t period);

/* Starts a timer without a channel, which runs function(argument) in a new goroutine after `delay`,
 * and keeps `argument` alive.
 * Effects: none. Errors: NULL with ENOMEM. Panics if `function` is NULL. */
DUSK_API dusk_timer *dusk_timer_create_call(int64_t delay, void (*function)(void *argument),
                                            void *argument);

/* The timer's channel, which the timer owns. Effects: none. */
DUSK_API dusk_chan *dusk_timer_chan(const dusk_timer *timer);

/* Each returns whether it cancelled a pending expiry, and discards a time that has not been
 * received. dusk_timer_reset restarts the timer, and sets a ticker's period to `delay`.
 * Effects: none. */
DUSK_API bool dusk_timer_stop(dusk_timer *timer);
DUSK_API bool dusk_timer_reset(dusk_timer *timer, int64_t delay);

/* Stops and frees the timer. Ignores NULL.
 * Effects: none. Errors: panics if its channel has waiters. */
DUSK_API void dusk_timer_destroy(dusk_timer *timer);

#endif
