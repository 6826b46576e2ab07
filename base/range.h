/* Address ranges. */
#pragma once

#include "base/common.h"

/* The half-open interval [low, high). */
struct range {
    uintptr_t low, high;
};

static inline bool range_contains(struct range range, uintptr_t address) {
    return address - range.low < range.high - range.low;
}
