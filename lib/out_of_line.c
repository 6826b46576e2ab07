/* Exported, out-of-line definitions of the public inline functions. */
#define DUSK_PUBLIC_INLINE __attribute__((visibility("default")))

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#include <dusk.h>
