/* Starts and retires the worker threads. */
#pragma once

/* Starts workers up to the count that the settings give. The caller holds no lock. */
void worker_pool_start_missing(void);
