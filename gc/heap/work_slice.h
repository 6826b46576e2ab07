#pragma once

#include "base/common.h"

/* The longest that one unit of marking or sweeping should delay a mutator. */
constexpr uint64_t WORK_SLICE_NS = 40 * MICROSECOND;
