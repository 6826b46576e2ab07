/* putenv stores the caller's string in a malloc array. A collected string is a root until a call
 * here finds that `environ` no longer lists it. Like libc's, these calls are not thread-safe. */
#include <stdlib.h>

#include "base/interpose.h"
#include "gc/roots/libc_roots.h"

/* The key is the string. */
static struct libc_root_class strings;

static bool is_unlisted(uintptr_t string) {
    for (char **entry = environ; entry && *entry; entry++)
        if ((uintptr_t)*entry == string)
            return false;
    return true;
}

/* Returns `result`. */
static int unpin_unlisted_strings(int result) {
    libc_roots_remove_if(&strings, is_unlisted);
    return result;
}

WRAPPER(int, putenv, char *string) {
    int result = ORIGINAL(putenv)(string);
    if (libc_roots_is_collected(string))
        libc_roots_pin(&strings, (uintptr_t)string, (uintptr_t)string);
    return unpin_unlisted_strings(result);
}

WRAPPER(int, setenv, const char *name, const char *value, int overwrites) {
    return unpin_unlisted_strings(ORIGINAL(setenv)(name, value, overwrites));
}

WRAPPER(int, unsetenv, const char *name) {
    return unpin_unlisted_strings(ORIGINAL(unsetenv)(name));
}

WRAPPER(int, clearenv, void) {
    return unpin_unlisted_strings(ORIGINAL(clearenv)());
}
