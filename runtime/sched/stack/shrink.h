/* Releasing the memory of idle stacks and descriptors. */
#pragma once

#include "base/common.h"

/* For sysmon: advances the sweep by a bounded step, if one is due. Returns whether it is
 * unfinished. */
bool shrink_step(uint64_t now_ns);
