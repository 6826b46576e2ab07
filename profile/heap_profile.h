/* The signature of a heap profile, for its writer and for the dusk command. */
#pragma once

#include <string.h>

/* The profile's comment is this prefix and a version, within the first HEAP_PROFILE_HEADER_BYTES.
 */
#define HEAP_PROFILE_FORMAT "dusk heap profile "
static constexpr size_t HEAP_PROFILE_HEADER_BYTES = 256;

/* Whether `header` is the start of a heap profile, of any version. */
static inline bool heap_profile_matches_header(const char *header, size_t size) {
    static const char comment[] = "\x32\x13" HEAP_PROFILE_FORMAT;
    return memmem(header, size < HEAP_PROFILE_HEADER_BYTES ? size : HEAP_PROFILE_HEADER_BYTES,
                  comment, sizeof comment - 1);
}
