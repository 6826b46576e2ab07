/* Classification of the element types of slices and maps. DUSK_UNQUALIFIED_(T) is T without
 * qualifiers, and DUSK_STORED_(T) is that type, made const if it is scanned. DUSK_PLAIN marks a
 * pointer-free type by making it volatile. */
#ifndef DUSK_INTERNAL_ELEMENT_H
#define DUSK_INTERNAL_ELEMENT_H

#include <dusk/barrier.h>

#ifdef __cplusplus

extern "C++" {
template <typename T, bool MayHoldPointers> struct dusk_element_info_ {
    typedef T unqualified;
    static const bool may_hold_pointers = MayHoldPointers;
};
template <typename T>
struct dusk_element_traits_ : dusk_element_info_<T, __is_class(T) || __is_union(T)> {};
template <typename T> struct dusk_element_traits_<T *> : dusk_element_info_<T *, true> {};
template <typename T> struct dusk_element_traits_<const T> : dusk_element_info_<T, true> {};
template <typename T> struct dusk_element_traits_<volatile T> : dusk_element_info_<T, false> {};
template <typename T>
struct dusk_element_traits_<const volatile T> : dusk_element_info_<T, false> {};

template <typename T> struct dusk_is_const_ : dusk_bool_<false> {};
template <typename T> struct dusk_is_const_<const T> : dusk_bool_<true> {};

template <typename T> struct dusk_is_floating_ : dusk_bool_<false> {};
template <> struct dusk_is_floating_<float> : dusk_bool_<true> {};
template <> struct dusk_is_floating_<double> : dusk_bool_<true> {};

template <typename T, bool IsScanned> struct dusk_stored_ {
    typedef T type;
};
template <typename T> struct dusk_stored_<T, true> {
    typedef const T type;
};
}

#define DUSK_UNQUALIFIED_(T) typename dusk_element_traits_<T>::unqualified
#define DUSK_MAY_HOLD_POINTERS_(T) (dusk_element_traits_<T>::may_hold_pointers)
#define DUSK_STORED_(T) typename dusk_stored_<DUSK_UNQUALIFIED_(T), DUSK_IS_SCANNED_(T)>::type
#define DUSK_IS_CONST_(T) (dusk_is_const_<T>::value)
#define DUSK_IS_INTEGER_OR_POINTER_(T) \
    (!__is_class(T) && !__is_union(T) && !dusk_is_floating_<DUSK_UNQUALIFIED_(T)>::value)
#define DUSK_IS_ASSIGNABLE_IF_(condition, T) \
    (!(condition) || __is_assignable(DUSK_UNQUALIFIED_(T) &, DUSK_UNQUALIFIED_(T)))
#define DUSK_ASSERT_IN_STRUCT_(condition, message) static_assert(condition, message)

#else

#define DUSK_UNQUALIFIED_(T) DUSK_VALUE_TYPE_(DUSK_LVALUE_(T))
#define DUSK_HAS_QUALIFIER_(qualifier, T) \
    __builtin_types_compatible_p(__typeof__(T) *, qualifier __typeof__(T) *)
#define DUSK_MAY_HOLD_POINTERS_(T)                                                      \
    (!DUSK_HAS_QUALIFIER_(volatile, T) &&                                               \
     (DUSK_IS_CONST_(T) ||                                                              \
      ((1 << DUSK_POINTER_CLASS_ | 1 << DUSK_STRUCT_CLASS_ | 1 << DUSK_UNION_CLASS_) >> \
           __builtin_classify_type(DUSK_LVALUE_(T)) &                                   \
       1)))
#define DUSK_STORED_(T)                                                                     \
    __typeof__(*__builtin_choose_expr(DUSK_IS_SCANNED_(T), (const DUSK_UNQUALIFIED_(T) *)0, \
                                      (DUSK_UNQUALIFIED_(T) *)0))
#define DUSK_IS_CONST_(T) DUSK_HAS_QUALIFIER_(const, T)
#define DUSK_IS_INTEGER_OR_POINTER_(T) \
    (__builtin_classify_type(DUSK_LVALUE_(T)) <= DUSK_POINTER_CLASS_)

/* C cannot test for a const member: the assignment itself is the compile error. GCC then gives
 * `result` the type int, so that the assertion fails as well, and explains the error. */
#define DUSK_LVALUE_IF_(condition, T) \
    (*__builtin_choose_expr(condition, (DUSK_UNQUALIFIED_(T) *)16, (char *)16))
#define DUSK_IS_ASSIGNABLE_IF_(condition, T)                                               \
    (sizeof(struct {                                                                       \
         __typeof__(DUSK_LVALUE_IF_(condition, T) = DUSK_LVALUE_IF_(condition, T)) result; \
     }) == sizeof DUSK_LVALUE_IF_(condition, T))

#if __STDC_VERSION__ >= 201112L
#define DUSK_ASSERT_IN_STRUCT_(condition, message) _Static_assert(condition, message)
#else
#define DUSK_ASSERT_IN_STRUCT_(condition, message) unsigned : (condition) ? 0 : -1
#endif

#endif

#define DUSK_IS_SCANNED_(T) (__alignof__(T) >= sizeof(void *) && DUSK_MAY_HOLD_POINTERS_(T))

/* `assertion` is DUSK_ASSERT_ or DUSK_ASSERT_IN_STRUCT_. */
#define DUSK_ASSERT_ELEMENT_(assertion, T)                                                      \
    assertion(!DUSK_IS_ARRAY_(DUSK_LVALUE_(T)), "put the array in a struct");                   \
    assertion(__alignof__(T) <= 16, "an element is aligned to 16 at most");                     \
    assertion(sizeof(T) - 1 + DUSK_REQUIRE_COPYABLE_(DUSK_UNQUALIFIED_(T)) < UINT32_MAX,        \
              "an element takes from 1 byte to under 4 GiB");                                   \
    assertion(                                                                                  \
        DUSK_IS_ASSIGNABLE_IF_(__alignof__(T) >= sizeof(void *) && !DUSK_MAY_HOLD_POINTERS_(T), \
                               T),                                                              \
        "a DUSK_PLAIN type is not scanned, so it must have no DUSK_PTR or other const member")

/* Writes one element, with the barrier if it is scanned. A NULL `from` writes zeroes. */
DUSK_INLINE void dusk_write_element_(struct dusk_element element, const void *to,
                                     const void *from) {
    if (element.is_scanned) {
        for (size_t offset = 0; offset < element.size; offset += sizeof(uintptr_t)) {
            uintptr_t word = 0;
            if (from)
                __builtin_memcpy(&word, (const char *)from + offset, sizeof word);
            dusk_store_((uintptr_t)to + offset, word);
        }
    } else if (from) {
        __builtin_memmove((void *)(uintptr_t)to, from, element.size);
    } else {
        __builtin_memset((void *)(uintptr_t)to, 0, element.size);
    }
}

#endif
