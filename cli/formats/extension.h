/* File name extensions of output files. */
#pragma once

/* Returns whether `path` has one of the space-separated `extensions`, ignoring case. */
bool extension_is_one_of(const char *path, const char *extensions);

/* Returns the extension of `path`, with its dot, if it denotes a well-known format and is not in
 * the space-separated list `accepted`. Otherwise returns nullptr: a name such as "run.2" or
 * "tmp.XqzT41" claims no format. */
[[nodiscard]] const char *extension_find_conflict(const char *path, const char *accepted);
