/* The first fault on a huge page takes hundreds of microseconds. While the collected heap grows, a
 * worker faults the next few in, so that mutators do not. */
#pragma once

#include "base/common.h"

/* For an allocating thread. Returns true if it has made a request: the caller wakes a worker. */
[[nodiscard]] bool prefault_request_if_needed(void);

/* For a worker. Returns whether there was a request. */
bool prefault_handle_request(void);
