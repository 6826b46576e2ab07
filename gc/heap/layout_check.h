/* Detection of collected pointers that are written to words that the target's layout does not list.
 * The caller of each function holds no lock of RANK_LAYOUTS or above, and has yet to write. */
#pragma once

#include "base/common.h"

/* Aborts, naming `function`, if `value` is a collected pointer and `address` is an unlisted word of
 * a typed object. */
void layout_check_store(const char *function, uintptr_t address, uintptr_t value);

/* Widens the layout of the object at `to` if the copy would put a collected pointer in an unlisted
 * word. */
void layout_check_move(uintptr_t to, const void *from, size_t size);
