/* Back-pressure for finalizers. The backlog is the queue of ready finalizers.
 *
 * Only threads that register finalizers are throttled. A backlog of up to `allowance_count`
 * records, which retain about 4 MiB, delays no thread. Above that, each registration lowers
 * `max_count` by two and waits until the backlog fits. So the backlog never exceeds the allowance
 * plus the records that one cycle finds, and a burst of deaths is absorbed in waits of two
 * finalizers each.
 *
 * A finalizer may need a lock that the waiting thread holds, and from outside that is
 * indistinguishable from a slow finalizer. So every wait times out if no finalizer starts, and the
 * backlog may then grow by another 4 MiB. A finalizer that starts late in a wait proves that its
 * predecessor was slow and did not depend on the waiting thread, which then lengthens its timeout.
 *
 * A thread that registers under that lock would never wait at a useful moment. So a wait that times
 * out is deferred, and tried again at the thread's next allocation step and next unlock. A site at
 * which that times out too is skipped, with exponential backoff. While a thread waits at an unlock,
 * others defer their waits too, or they would pass the lock among themselves. */
#pragma once

#include "base/common.h"

/* In the last pause. Calls finalizers_make_ready. `retained_bytes` is the memory that stays
 * allocated until the finalizers that this cycle found have run. */
void finalizer_backlog_end_cycle(size_t retained_bytes);

/* Counts a registration. Returns whether the caller must call finalizer_backlog_throttle. */
[[nodiscard]] bool finalizer_backlog_count_registration(void);

void finalizer_backlog_reset_after_fork(void);

enum wait_site : uint8_t { WAIT_SITE_ALLOCATION, WAIT_SITE_UNLOCK, WAIT_SITE_COUNT };

/* Whether the calling thread must call finalizer_backlog_resume_wait at each site. */
extern THREAD_LOCAL bool finalizer_backlog_is_wait_deferred[WAIT_SITE_COUNT];

/* Does nothing where a wait would be unsafe, so any thread may call it at any time. */
void finalizer_backlog_resume_wait(enum wait_site site);

/* The caller of the rest holds no lock of dusk's, and has set its entry_stack_pointer. */

void finalizer_backlog_throttle(void);

/* For a thread that is out of memory: waits until the finalizers that are ready now have run, or
 * until they stop making progress. */
void finalizer_backlog_drain(void);
