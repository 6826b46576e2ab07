/* Lets this build's tests drive the programs of a build for another platform, which need no
 * Criterion. tests/platforms/run sets:
 *
 *   DUSK_PLATFORM_BUILD     that build's directory
 *   DUSK_PLATFORM_EMULATOR  the command that runs its programs, if they need one
 *   DUSK_PLATFORM_SKIPS     the cases that it cannot run, each between two '|'
 *
 * If they are unset, these functions return their arguments unchanged and skip nothing. */
#pragma once

/* Both substitute DUSK_PLATFORM_BUILD for this build's directory. platform_translate_command also
 * inserts the emulator before the first argument that is a path in that directory. The results are
 * never freed. */
const char *platform_translate_path(const char *text);
const char *const *platform_translate_command(const char *const *argv);

bool platform_should_skip(const char *name);
