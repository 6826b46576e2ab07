/* Heap profiles and retention paths. */
#ifndef DUSK_PROFILE_H
#define DUSK_PROFILE_H

#include <dusk/internal/api.h>

/* Writes the current heap profile to `path`, or for NULL to the file that the heap_profile setting
 * names.
 * Effects: blocks while it writes.
 * Errors: false with errno, which is EINVAL if that setting is off. */
DUSK_API bool dusk_write_heap_profile(const char *path);

/* Writes a retention path from a root to the collected `object`, one pointer per line, and returns
 * whether there is one. The caller's own stack is searched last, and its direct pointers to
 * `object` are ignored.
 * Effects: blocks until a cycle in progress ends, and stops the world for longer than marking
 * would. It starts no cycle. */
DUSK_API bool dusk_why_alive(const void *object, int descriptor);

#endif
