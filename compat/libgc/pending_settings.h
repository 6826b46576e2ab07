/* libgc's settings. Changing a setting of dusk's takes the world lock, so a change that is made
 * under the allocation lock stays pending until the lock is released. */
#pragma once

#include "base/common.h"

constexpr size_t DEFAULT_DIVISOR = 3;

enum setting : uint8_t {
    SETTING_INITIAL_HEAP,
    SETTING_MAXIMUM_HEAP,
    SETTING_DIVISOR,
    SETTING_MARKERS,
    SETTING_COUNT
};

size_t pending_settings_get(enum setting setting);
void pending_settings_set(enum setting setting, size_t value);

/* Passes the changed settings on to dusk. The caller does not hold the allocation lock. */
void pending_settings_apply(void);
