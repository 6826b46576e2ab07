/* Requests for a new worker thread, which thread_spawner.c serves. At most one is in progress. */
#pragma once

#include "base/common.h"

/* Any thread may call these three. Posting does nothing while a request is in progress. */
void worker_request_post(void);
bool worker_request_is_pending(void);

/* Whether the last request met max_threads, or the OS's limit. It is a hint. */
bool worker_request_has_failed(void);

/* For the thread spawner: waits for a request, and takes it. */
void worker_request_wait(void);

/* Ends the request, with a full barrier. The new worker calls it, or the spawner if there is none.
 */
void worker_request_complete(bool has_failed);
