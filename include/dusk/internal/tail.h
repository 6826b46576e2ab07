/* Compile-time checks of a flexible array member. DUSK_TYPE_WITH_TAIL scans only a tail of
 * DUSK_PTR or DUSK_WORD, so the elements of any other tail must hold no pointer.
 *
 * Neither language can list a struct's members. But an initializer without inner braces assigns to
 * its scalars in order, through nested structs and arrays, and a floating-point value converts to
 * every scalar type except a pointer. A union initializes only its first member, so an element
 * that is itself a union is rejected if it is aligned for a pointer. */
#ifndef DUSK_INTERNAL_TAIL_H
#define DUSK_INTERNAL_TAIL_H

#include <dusk/internal/traits.h>

#define DUSK_UNSCANNED_TAIL_MESSAGE_                                                             \
    "the tail is not scanned, but its elements may hold pointers: declare it with DUSK_PTR, or " \
    "give the element a DUSK_TYPE and use DUSK_TYPE_WITH_TAIL_OF"

#ifdef __cplusplus

extern "C++" {
template <bool Condition> struct dusk_enable_if_ {};
template <> struct dusk_enable_if_<true> {
    typedef void type;
};

/* Whether a member of type T needs no further inspection. Aggregates are inspected member by
 * member. Of other classes, those that wrap a number pass, such as std::atomic<long>. */
template <typename T>
struct dusk_is_pointer_free_leaf_
    : dusk_bool_<__is_enum(T) ||
                 ((__is_class(T) || __is_union(T)) && alignof(T) < sizeof(void *)) ||
                 (!__is_aggregate(T) && __is_constructible(T, double))> {};

struct dusk_pointer_free_value_ {
    template <typename T,
              typename = typename dusk_enable_if_<dusk_is_pointer_free_leaf_<T>::value>::type>
    operator T() const;
};

template <typename T, T... Indices> struct dusk_index_sequence_ {};
#if __has_builtin(__make_integer_seq)
template <size_t N> using dusk_make_indices_ = __make_integer_seq<dusk_index_sequence_, size_t, N>;
#else
template <size_t N> using dusk_make_indices_ = dusk_index_sequence_<size_t, __integer_pack(N)...>;
#endif

template <typename Element> struct dusk_tail_probe_ {
    static const size_t value_count = sizeof(Element) < 1024 ? sizeof(Element) : 1024;
    Element element;
    char surplus[value_count];
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
template <typename Probe, size_t... Indices,
          typename = decltype(Probe{((void)Indices, dusk_pointer_free_value_())...})>
dusk_bool_<true> dusk_try_initialize_(dusk_index_sequence_<size_t, Indices...>);
template <typename Probe> dusk_bool_<false> dusk_try_initialize_(...);
#pragma GCC diagnostic pop

template <typename Element>
struct dusk_is_pointer_free_
    : dusk_bool_<decltype(dusk_try_initialize_<dusk_tail_probe_<Element>>(
                     dusk_make_indices_<dusk_tail_probe_<Element>::value_count>()))::value &&
                 !(__is_union(Element) && alignof(Element) >= sizeof(void *))> {};

template <typename A, typename B> struct dusk_is_same_ : dusk_bool_<false> {};
template <typename T> struct dusk_is_same_<T, T> : dusk_bool_<true> {};
}

#define DUSK_HAS_TYPE_(lvalue, T) (dusk_is_same_<const __typeof__(lvalue), const T>::value)

#define DUSK_ASSERT_TAIL_(name, element)                                                 \
    static_assert(DUSK_REQUIRE_COPYABLE_(__typeof__(element)) + DUSK_IS_PTR_(element) || \
                      dusk_is_pointer_free_<__typeof__(element)>::value,                 \
                  #name ": " DUSK_UNSCANNED_TAIL_MESSAGE_)

#else

#define DUSK_HAS_TYPE_(lvalue, T) __builtin_types_compatible_p(__typeof__(lvalue), T)

#define DUSK_4_ZEROES_ 0.0, 0.0, 0.0, 0.0
#define DUSK_16_ZEROES_ DUSK_4_ZEROES_, DUSK_4_ZEROES_, DUSK_4_ZEROES_, DUSK_4_ZEROES_
#define DUSK_64_ZEROES_ DUSK_16_ZEROES_, DUSK_16_ZEROES_, DUSK_16_ZEROES_, DUSK_16_ZEROES_
#define DUSK_256_ZEROES_ DUSK_64_ZEROES_, DUSK_64_ZEROES_, DUSK_64_ZEROES_, DUSK_64_ZEROES_
#define DUSK_1024_ZEROES_ DUSK_256_ZEROES_, DUSK_256_ZEROES_, DUSK_256_ZEROES_, DUSK_256_ZEROES_

/* A pointer makes the initializer invalid. GCC then gives the array one element in place of two,
 * so that the assertion fails as well, and explains the error. */
#define DUSK_ASSERT_TAIL_(name, element)                                                          \
    DUSK_BEGIN_PARTIAL_INITIALIZER_                                                               \
    static const struct {                                                                         \
        __typeof__(__builtin_choose_expr(DUSK_IS_PTR_(element), 0, element)) unscanned_element;   \
        char surplus[1024];                                                                       \
    } name##_dusk_tail_probe[] __attribute__((unused)) = {DUSK_1024_ZEROES_, [1].surplus[0] = 0}; \
    DUSK_END_PARTIAL_INITIALIZER_                                                                 \
    DUSK_ASSERT_(sizeof name##_dusk_tail_probe == 2 * sizeof name##_dusk_tail_probe[0] &&         \
                     (__builtin_classify_type(element) != DUSK_UNION_CLASS_ ||                    \
                      __alignof__(element) < sizeof(void *)),                                     \
                 #name ": " DUSK_UNSCANNED_TAIL_MESSAGE_)

#endif

#endif
