/* Compile-time assertions and type queries, with one spelling for C99 to C23 and for C++.
 *
 *   DUSK_ASSERT_(condition, message)   a static assertion, at file or block scope
 *   DUSK_REQUIRE_(condition, message)  the same as a constant expression, whose value is 0. C++
 *                                      reports the instantiation in place of `message`
 *   DUSK_VALUE_TYPE_(lvalue)           its type after lvalue conversion
 *   DUSK_IS_ARRAY_(lvalue)
 *   DUSK_IS_PTR_(lvalue)               whether it is a DUSK_PTR, a DUSK_WORD or an array of either
 *   DUSK_REQUIRE_COPYABLE_(T)          0, or a compile error if T is not trivially copyable
 *   DUSK_SIZE_AT_(pointer)             the size of the pointee, which must be trivially copyable.
 *                                      1 for NULL and nullptr */
#ifndef DUSK_INTERNAL_TRAITS_H
#define DUSK_INTERNAL_TRAITS_H

#include <dusk/internal/api.h>

#ifdef __cplusplus

extern "C++" {
template <bool Value> struct dusk_bool_ {
    static const bool value = Value;
};

template <typename T> struct dusk_is_ptr_ : dusk_bool_<false> {};
template <typename T> struct dusk_is_ptr_<T *const> : dusk_bool_<true> {};
template <typename T, size_t N> struct dusk_is_ptr_<T *const[N]> : dusk_bool_<true> {};
template <> struct dusk_is_ptr_<const uintptr_t> : dusk_bool_<true> {};
template <size_t N> struct dusk_is_ptr_<const uintptr_t[N]> : dusk_bool_<true> {};

template <typename T> struct dusk_is_array_ : dusk_bool_<false> {};
template <typename T, size_t N> struct dusk_is_array_<T[N]> : dusk_bool_<true> {};

template <bool Condition> struct dusk_require_ {
    static_assert(Condition, "invalid argument to a dusk macro: see the macro expansion below");
};

/* Has the size of T. Substitution fails for void and for an incomplete type. */
template <typename T, size_t Size = sizeof(T)> struct dusk_bytes_of_ {
    static_assert(__is_trivially_copyable(T),
                  "dusk copies this type as bytes and never constructs or destroys it, so it must "
                  "be trivially copyable; use a pointer to it instead");
    char bytes[Size];
};

template <typename T> dusk_bytes_of_<T> dusk_get_pointee_bytes_(const T *);
char dusk_get_pointee_bytes_(...);

/* A parameter that accepts what `const void *` does, except a pointer to a type that is not
 * trivially copyable. */
struct dusk_copyable_pointer_ {
    const void *address;

    dusk_copyable_pointer_(decltype(nullptr)) : address(nullptr) {
    }
    template <typename T> dusk_copyable_pointer_(T *pointer) : address(pointer) {
        (void)sizeof(dusk_get_pointee_bytes_(pointer));
    }
};
}

#define DUSK_ASSERT_(condition, message) static_assert(condition, message)
#define DUSK_REQUIRE_(condition, message) (0 * sizeof(dusk_require_<(condition)>))
#define DUSK_VALUE_TYPE_(lvalue) __typeof__(+(lvalue))
#define DUSK_IS_ARRAY_(lvalue) (dusk_is_array_<__typeof__(lvalue)>::value)
#define DUSK_IS_PTR_(lvalue) (dusk_is_ptr_<__typeof__(lvalue)>::value)
#define DUSK_REQUIRE_COPYABLE_(T) (0 * sizeof(dusk_bytes_of_<T>))
#define DUSK_SIZE_AT_(...) sizeof(dusk_get_pointee_bytes_(__VA_ARGS__))

#else

#define DUSK_ASSERT_(condition, message) __extension__ _Static_assert(condition, message)

/* Before C11, glibc may define _Static_assert as a declaration that is invalid in a struct. */
#if __STDC_VERSION__ >= 201112L
#define DUSK_REQUIRE_(condition, message)    \
    (0 * sizeof(struct {                     \
         _Static_assert(condition, message); \
         char unused;                        \
     }))
#else
#define DUSK_REQUIRE_(condition, message) (0 * sizeof(char[(condition) ? 1 : -1]))
#endif

/* Results of __builtin_classify_type. Integers, enums and bool are below the first. */
enum { DUSK_POINTER_CLASS_ = 5, DUSK_STRUCT_CLASS_ = 12, DUSK_UNION_CLASS_ = 13 };

#define DUSK_VALUE_TYPE_(lvalue) __typeof__(((void)0, (lvalue)))
#define DUSK_IS_ARRAY_(lvalue)                                 \
    (__builtin_classify_type(lvalue) == DUSK_POINTER_CLASS_ && \
     !__builtin_types_compatible_p(__typeof__(lvalue), DUSK_VALUE_TYPE_(lvalue)))
#define DUSK_FIRST_ELEMENT_(lvalue) \
    (*__builtin_choose_expr(DUSK_IS_ARRAY_(lvalue), (lvalue), &(lvalue)))
#define DUSK_IS_CONST_POINTER_(lvalue)                                \
    ((__builtin_classify_type(lvalue) == DUSK_POINTER_CLASS_ ||       \
      __builtin_types_compatible_p(__typeof__(lvalue), uintptr_t)) && \
     __builtin_types_compatible_p(__typeof__(&(lvalue)), DUSK_VALUE_TYPE_(lvalue) const *))
#define DUSK_IS_PTR_(lvalue) DUSK_IS_CONST_POINTER_(DUSK_FIRST_ELEMENT_(lvalue))
#define DUSK_REQUIRE_COPYABLE_(T) 0

/* The conditional gives nullptr the type of NULL, and leaves every pointer type unchanged. */
#define DUSK_SIZE_AT_(...) (__extension__ sizeof *(1 ? (__VA_ARGS__) : (void *)0))

#endif

/* An lvalue of type T, for unevaluated operands. */
#define DUSK_LVALUE_(T) (*(__typeof__(T) *)16)

#define DUSK_PRAGMA_(text) _Pragma(#text)

/* Between these, an initializer may omit braces and members. */
#define DUSK_BEGIN_PARTIAL_INITIALIZER_                     \
    DUSK_PRAGMA_(GCC diagnostic push)                       \
    DUSK_PRAGMA_(GCC diagnostic ignored "-Wmissing-braces") \
    DUSK_PRAGMA_(GCC diagnostic ignored "-Wmissing-field-initializers")
#define DUSK_END_PARTIAL_INITIALIZER_ DUSK_PRAGMA_(GCC diagnostic pop)

#endif
