/* dusk's collector with conservative objects, as a program written for libgc would use it. */
#pragma once

#include "bench/implementations/dusk_gc.h"

#undef DUSK_PTR
#undef DUSK_TYPE
#undef DUSK_SET
#undef DUSK_SET_AT
#undef DUSK_NEW
#undef DUSK_NEW_REFS
#include "bench/implementations/unbarriered_stores.h"

#define DUSK_NEW(type) ((type##_object *)dusk_gc_malloc(sizeof(type##_object)))
#define DUSK_NEW_REFS(T, count) ((T *const *)dusk_gc_malloc((count) * sizeof(T *)))
