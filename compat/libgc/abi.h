/* libgc.so.1 implements the ABI of Boehm's libgc 8.2 on dusk. These macros define its symbols. */
#pragma once

#include "base/atomic.h"
#include "base/fatal.h"

/* Begins the definition of one of libgc's calls or variables. */
#define GC_CALL(result, name, ...)     \
    DUSK_API result name(__VA_ARGS__); \
    result name(__VA_ARGS__)
#define GC_VARIABLE(type, name) \
    DUSK_API type name;         \
    type name

/* Defines a setter and a getter. The last declaration consumes the macro's semicolon. */
#define GC_ACCESSORS(type, name, variable)     \
    GC_CALL(void, GC_set_##name, type value) { \
        (variable) = value;                    \
    }                                          \
    GC_CALL(type, GC_get_##name, void) {       \
        return (variable);                     \
    }                                          \
    extern int libgc_unused_declaration

/* Defines a variable that clients may also access directly, with its setter and getter. */
#define GC_PUBLIC_SETTING(type, name, initial_value) \
    GC_VARIABLE(type, GC_##name) = (initial_value);  \
    GC_ACCESSORS(type, name, GC_##name)

/* The same for a variable that libgc does not export. */
#define GC_PRIVATE_SETTING(type, name, initial_value) \
    static type name = (initial_value);               \
    GC_ACCESSORS(type, name, name)

/* As fatal, after a call to the client's GC_on_abort. It is defined in output.c. */
[[noreturn]] void libgc_abort(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Defines `name` as another name for `target`, which is defined in the same file. */
#define GC_ALIAS(name, target) DUSK_API typeof(target) name __attribute__((alias(#target)))

enum { GC_SUCCESS, GC_DUPLICATE, GC_NO_MEMORY, GC_UNIMPLEMENTED, GC_NOT_FOUND };

typedef void *call_function(void *argument);
typedef void callback_function(void);
