/* For tests of the pointers that libc holds. Each case hands libc the only pointer to `watched`. */
#pragma once

#include <string.h>
#include <unistd.h>

#include "probe.h"

static watch watched;

/* A new byte block, which becomes `watched`. An unused block follows it, since a root that points
 * just past a block keeps that block. */
static NOT_INLINED void *create_watched_block(size_t size) {
    void *block = dusk_new_bytes(size);
    watched = watch_object(block);
    dusk_keep_alive(dusk_new_bytes(size));
    return block;
}

/* A pointer that is polled would be released by the first cycle after the grace period. */
static inline void require_kept_beyond_grace_period(void) {
    REQUIRE_KEPT(watched);
    usleep(1100000);
    REQUIRE_KEPT(watched);
}

/* A new byte block with a copy of `text`, which becomes `watched`. */
static inline char *create_watched_string(const char *text) {
    return memcpy(create_watched_block(64), text, strlen(text) + 1);
}

/* One of libc's threads may still be finishing. The test runner times out if it is never freed. */
static inline void collect_until_freed(void) {
    while (dusk_collect(), watch_is_alive(watched))
        usleep(10000);
}
