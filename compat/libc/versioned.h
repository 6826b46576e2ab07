/* WRAPPER for a function of which glibc has several versions. dlsym may find an obsolete one. */
#pragma once

#include "base/interpose.h"

#ifdef __GLIBC__
#define VERSIONED_WRAPPER(version, result, name, ...)       \
    DECLARE_ORIGINAL(name, version);                        \
    typeof(name) wrapper_##name __asm__(WRAPPER_NAME(name)) \
        __attribute__((visibility("default")));             \
    result wrapper_##name(__VA_ARGS__)
#else
#define VERSIONED_WRAPPER(version, ...) WRAPPER(__VA_ARGS__)
#endif
