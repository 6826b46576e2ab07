/* Interposing libc's functions. The shared library defines libc's names and finds the originals
 * with dlsym. The static one relies on the linker's --wrap, for each name that compat/meson.build
 * lists. Only the wrapper_sources of that file may use these macros. */
#pragma once

#include "base/atomic.h"

#define WRAP_STRING_(text) #text

#ifdef WRAP_AT_LINK_TIME

#define WRAPPER_NAME(name) WRAP_STRING_(__wrap_##name)
#define DECLARE_ORIGINAL(name, version) extern char original_##name[] __asm__("__real_" #name)
#define ORIGINAL_ADDRESS(name) interpose_get_linked(original_##name)

static inline void *interpose_get_linked(void *original) {
    return original;
}

#define LIBC_PRIVATE(name)                                                 \
    __extension__({                                                        \
        extern char private_##name[] __asm__(#name) __attribute__((weak)); \
        interpose_find_private(private_##name, #name);                     \
    })

#else

struct original {
    const char *name, *version;
    void *address;
} __attribute__((aligned(32)));

void *interpose_resolve(struct original *original);

#define WRAPPER_NAME(name) #name
#define DECLARE_ORIGINAL(name, version)    \
    static struct original original_##name \
        __attribute__((section("dusk_originals"), used)) = {#name, version, nullptr}
#define ORIGINAL_ADDRESS(name) interpose_resolve(&original_##name)

#define LIBC_PRIVATE(name) interpose_find_private(nullptr, #name)

#endif

/* One of glibc's private symbols: `linked` if a static link has it, and otherwise by its name. */
void *interpose_find_private(void *linked, const char *name);

/* Begins the definition of a wrapper, which has the type that libc's headers give the name. */
#define WRAPPER(result, name, ...)                          \
    DECLARE_ORIGINAL(name, nullptr);                        \
    typeof(name) wrapper_##name __asm__(WRAPPER_NAME(name)) \
        __attribute__((visibility("default")));             \
    result wrapper_##name(__VA_ARGS__)

#define ORIGINAL(name) ((typeof(name) *)ORIGINAL_ADDRESS(name))

extern const bool interpose_is_shared_library;

/* Whether the program's calls reach the wrappers first. They do not if it loaded libdusk with
 * dlopen, or through another library, or has a sanitizer. Async-signal-safe. */
bool interpose_is_active(void);
