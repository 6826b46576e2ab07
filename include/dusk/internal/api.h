/* Platform check, linkage and attributes for every public header. */
#ifndef DUSK_INTERNAL_API_H
#define DUSK_INTERNAL_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(__linux__) || !defined(__LP64__) || \
    !(defined(__x86_64__) || (defined(__AARCH64EL__) && defined(__GLIBC__)))
#error "dusk runs on Linux only: x86-64 with glibc or musl, and aarch64 with glibc"
#endif

#ifdef __cplusplus
#define DUSK_API extern "C" __attribute__((visibility("default")))
#else
#define DUSK_API extern __attribute__((visibility("default")))
#endif

/* For calls so short that a jump through the PLT would be a large part of their cost. */
#if __has_attribute(noplt)
#define DUSK_DIRECT_API DUSK_API __attribute__((noplt))
#else
#define DUSK_DIRECT_API DUSK_API
#endif

/* For calls whose result is the only reference to a resource. Older standards get no attribute,
 * because in GCC a cast to void does not silence warn_unused_result. */
#if defined(__cplusplus) && __cplusplus >= 201703L
#define DUSK_NODISCARD_API extern "C" [[nodiscard]] __attribute__((visibility("default")))
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 202311L
#define DUSK_NODISCARD_API [[nodiscard]] DUSK_API
#else
#define DUSK_NODISCARD_API DUSK_API
#endif

#define DUSK_INLINE static inline __attribute__((always_inline))
/* An inline function that the library also exports under the same name, for other languages. */
#ifndef DUSK_PUBLIC_INLINE
#define DUSK_PUBLIC_INLINE DUSK_INLINE
#endif

#define DUSK_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define DUSK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
