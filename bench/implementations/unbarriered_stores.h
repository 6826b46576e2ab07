/* dusk's type and store macros, for an implementation without type layouts or barriers. */
#pragma once

#define DUSK_PTR(T) T *
#define DUSK_TYPE(name, T, ...) typedef T name##_object
#define DUSK_SET(holder, member, value) ((holder)->member = (value))
#define DUSK_SET_AT(refs, index, value) (((__typeof__(&**(refs)) *)(refs))[index] = (value))
