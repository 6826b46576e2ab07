/* The program's unwinder. libdusk links none: code with cleanups brings its own. */
#pragma once

#include <unwind.h>

#include "base/common.h"

struct unwinder {
    typeof(_Unwind_ForcedUnwind) *force_unwind;
    typeof(_Unwind_GetCFA) *get_frame_address;
};

/* `fallback` is the unwinder of the code that called dusk_recover, or has NULL members. So has the
 * result, if the process has no unwinder. The caller is outside the runtime. */
struct unwinder unwinder_find(struct unwinder fallback);
