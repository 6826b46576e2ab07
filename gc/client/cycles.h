/* A client's control over cycles. */
#pragma once

#include "gc/client/client.h"

/* Call it once. It waits for a cycle in progress. `callbacks` has static storage. */
void client_install(const struct gc_client *callbacks) PRIVATE_EXPORT(client_install);

/* No pause begins while a thread holds the lock. */
void client_lock_world(void) PRIVATE_EXPORT(client_lock_world);
void client_unlock_world(void) PRIVATE_EXPORT(client_unlock_world);

[[nodiscard]] bool client_try_lock_world(void) PRIVATE_EXPORT(client_try_lock_world);

/* Stops every other thread, without a cycle or a callback. The caller holds the lock. If it returns
 * false, the caller releases the lock before it retries. */
[[nodiscard]] bool client_try_stop_world(void) PRIVATE_EXPORT(client_try_stop_world);
void client_resume_world(void) PRIVATE_EXPORT(client_resume_world);

/* While workers are deferred, only the `markers` setting starts any. The second returns their
 * number. */
void client_defer_workers(void) PRIVATE_EXPORT(client_defer_workers);
size_t client_start_workers(void) PRIVATE_EXPORT(client_start_workers);

/* Begins a cycle as if the heap had reached its trigger, unless one is marking. */
void client_request_cycle(void) PRIVATE_EXPORT(client_request_cycle);

/* Takes one step of the cycle in progress, and returns whether it is still marking. */
bool client_advance_marking(void) PRIVATE_EXPORT(client_advance_marking);

bool client_is_collection_enabled(void) PRIVATE_EXPORT(client_is_collection_enabled);
