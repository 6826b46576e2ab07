/* Mark bits as the client sees them. Outside marking, its changes go to a table, since they must
 * not affect the sweep. As in libgc, the next cycle discards them. The caller of these holds the
 * lock. */
#pragma once

#include "base/common.h"

void marks_override(uintptr_t object, bool is_marked);
void marks_discard_overrides(void);
