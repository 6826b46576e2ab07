/* Whichever malloc the program is linked or preloaded with. */
#pragma once

#include <stddef.h>

#define IMPLEMENTATION_COLLECTS 0

static inline void implementation_start(size_t) {
}
