/* The expansion of DUSK_TYPE and its variants. Beside the struct dusk_type `name`, each declares:
 *
 *   name##_dusk_object           the struct
 *   name##_dusk_fields           its listed members
 *   name##_dusk_listed_mask      one bit for each listed word among the first 64
 *   name##_dusk_tail_offset, name##_dusk_element_size */
#ifndef DUSK_INTERNAL_TYPE_H
#define DUSK_INTERNAL_TYPE_H

#include <dusk/internal/tail.h>

/* In the variadic macros below, the arguments are (T, members...) or (T, tail, members...). */
#define DUSK_DEFINE_TYPE_(name, ...)                           \
    DUSK_DEFINE_FIELDS_(name, DUSK_FOR_MEMBERS_, __VA_ARGS__); \
    DUSK_DEFINE_DESCRIPTOR_(name, DUSK_FIRST_(__VA_ARGS__, ), name##_dusk_fields, 0, 0, NULL, NULL)

#define DUSK_DEFINE_TYPE_WITH_TAIL_(name, ...)                        \
    DUSK_ASSERT_TAIL_(name, DUSK_TAIL_ELEMENT_(__VA_ARGS__, ));       \
    static const struct dusk_field name##_dusk_element[] = {          \
        {0, DUSK_IS_PTR_(DUSK_TAIL_ELEMENT_(__VA_ARGS__, )) *         \
                DUSK_WORD_COUNT_(DUSK_TAIL_ELEMENT_(__VA_ARGS__, ))}, \
        {0, 0}};                                                      \
    DUSK_DEFINE_TAILED_TYPE_(name, name##_dusk_element, __VA_ARGS__)

#define DUSK_DEFINE_TYPE_WITH_TAIL_OF_(name, element_type, ...)                                 \
    DUSK_ASSERT_(DUSK_HAS_TYPE_(DUSK_TAIL_ELEMENT_(__VA_ARGS__, ), element_type##_dusk_object), \
                 #name ": the tail's elements are not the struct of " #element_type);           \
    DUSK_DEFINE_TAILED_TYPE_(name, element_type##_dusk_fields, __VA_ARGS__)

/* The trace function may report any word, so none counts as unlisted. */
#define DUSK_DEFINE_TRACED_TYPE_(name, T, function)                                     \
    static const uint64_t name##_dusk_listed_mask __attribute__((unused)) = UINT64_MAX; \
    DUSK_DEFINE_DESCRIPTOR_(name, T, NULL, 0, 0, NULL, function)

#define DUSK_DEFINE_TAILED_TYPE_(name, element_fields, ...)                       \
    DUSK_DEFINE_FIELDS_(name, DUSK_FOR_MEMBERS_AFTER_TAIL_, __VA_ARGS__);         \
    DUSK_DEFINE_DESCRIPTOR_(name, DUSK_FIRST_(__VA_ARGS__, ), name##_dusk_fields, \
                            DUSK_TAIL_OFFSET_(__VA_ARGS__, ),                     \
                            sizeof DUSK_TAIL_ELEMENT_(__VA_ARGS__, ), element_fields, NULL)

#define DUSK_DEFINE_FIELDS_(name, for_members, ...)                                             \
    for_members(DUSK_ASSERT_MEMBER_, __VA_ARGS__) static const uint64_t name##_dusk_listed_mask \
        __attribute__((unused)) = for_members(DUSK_MEMBER_MASK_, __VA_ARGS__) 0;                \
    static const struct dusk_field name##_dusk_fields[] = {                                     \
        for_members(DUSK_MEMBER_FIELD_, __VA_ARGS__){0, 0}}

#define DUSK_DEFINE_DESCRIPTOR_(name, T, fields, tail_offset, element_size, element_fields, trace) \
    typedef T name##_dusk_object;                                                                  \
    enum { name##_dusk_tail_offset = (tail_offset), name##_dusk_element_size = (element_size) };   \
    static struct dusk_type name __attribute__((unused)) = {                                       \
        #name,          sizeof(T) + DUSK_REQUIRE_COPYABLE_(name##_dusk_object),                    \
        __alignof__(T), fields,                                                                    \
        tail_offset,    element_size,                                                              \
        element_fields, trace,                                                                     \
        {NULL, 0, {0}}}

#define DUSK_FIRST_(first, ...) first
#define DUSK_MEMBER_(T, member) (((T *)0)->member)
#define DUSK_TAIL_ELEMENT_(T, tail, ...) (DUSK_MEMBER_(T, tail)[0])
#define DUSK_TAIL_OFFSET_(T, tail, ...) offsetof(T, tail)
#define DUSK_WORD_COUNT_(lvalue) (sizeof(__typeof__(lvalue)) / (sizeof(void *)))

#define DUSK_ASSERT_MEMBER_(T, member)                                                 \
    DUSK_ASSERT_(DUSK_IS_PTR_(DUSK_MEMBER_(T, member)), #member " is not a DUSK_PTR"); \
    DUSK_ASSERT_(offsetof(T, member) % sizeof(void *) == 0, #member " is not aligned");

#define DUSK_MEMBER_FIELD_(T, member) \
    {offsetof(T, member), DUSK_WORD_COUNT_(DUSK_MEMBER_(T, member))},

/* One bit for each of the first 64 words that lies below byte `offset`. */
#define DUSK_WORDS_BELOW_(offset) \
    ((offset) >= 512 ? UINT64_MAX : (UINT64_C(1) << (offset) / 8 % 64) - 1)
#define DUSK_MEMBER_MASK_(T, member)                                                        \
    (DUSK_WORDS_BELOW_(offsetof(T, member) + sizeof(__typeof__(DUSK_MEMBER_(T, member)))) - \
     DUSK_WORDS_BELOW_(offsetof(T, member))) |

/* The first two expand to F(T, member) for each member. 98 selects a tail alone, and 99 a tail
 * with members. */
/* clang-format off */
#define DUSK_FOR_MEMBERS_(F, ...) DUSK_SELECT_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, \
    23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, \
    )(F, __VA_ARGS__)
#define DUSK_FOR_MEMBERS_AFTER_TAIL_(F, ...) DUSK_SELECT_(__VA_ARGS__, \
    99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, \
    99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, \
    99, 98, 98, )(F, __VA_ARGS__)
#define DUSK_SELECT_(T, m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14, m15, m16, \
    m17, m18, m19, m20, m21, m22, m23, m24, m25, m26, m27, m28, m29, m30, m31, m32, n, ...) \
    DUSK_FOR_##n##_
#define DUSK_FOR_98_(F, T, tail)
#define DUSK_FOR_99_(F, T, tail, ...) DUSK_FOR_MEMBERS_(F, T, __VA_ARGS__)
#define DUSK_FOR_0_(F, T)
#define DUSK_FOR_1_(F, T, m) F(T, m)
#define DUSK_FOR_2_(F, T, m, ...) F(T, m) DUSK_FOR_1_(F, T, __VA_ARGS__)
#define DUSK_FOR_3_(F, T, m, ...) F(T, m) DUSK_FOR_2_(F, T, __VA_ARGS__)
#define DUSK_FOR_4_(F, T, m, ...) F(T, m) DUSK_FOR_3_(F, T, __VA_ARGS__)
#define DUSK_FOR_5_(F, T, m, ...) F(T, m) DUSK_FOR_4_(F, T, __VA_ARGS__)
#define DUSK_FOR_6_(F, T, m, ...) F(T, m) DUSK_FOR_5_(F, T, __VA_ARGS__)
#define DUSK_FOR_7_(F, T, m, ...) F(T, m) DUSK_FOR_6_(F, T, __VA_ARGS__)
#define DUSK_FOR_8_(F, T, m, ...) F(T, m) DUSK_FOR_7_(F, T, __VA_ARGS__)
#define DUSK_FOR_9_(F, T, m, ...) F(T, m) DUSK_FOR_8_(F, T, __VA_ARGS__)
#define DUSK_FOR_10_(F, T, m, ...) F(T, m) DUSK_FOR_9_(F, T, __VA_ARGS__)
#define DUSK_FOR_11_(F, T, m, ...) F(T, m) DUSK_FOR_10_(F, T, __VA_ARGS__)
#define DUSK_FOR_12_(F, T, m, ...) F(T, m) DUSK_FOR_11_(F, T, __VA_ARGS__)
#define DUSK_FOR_13_(F, T, m, ...) F(T, m) DUSK_FOR_12_(F, T, __VA_ARGS__)
#define DUSK_FOR_14_(F, T, m, ...) F(T, m) DUSK_FOR_13_(F, T, __VA_ARGS__)
#define DUSK_FOR_15_(F, T, m, ...) F(T, m) DUSK_FOR_14_(F, T, __VA_ARGS__)
#define DUSK_FOR_16_(F, T, m, ...) F(T, m) DUSK_FOR_15_(F, T, __VA_ARGS__)
#define DUSK_FOR_17_(F, T, m, ...) F(T, m) DUSK_FOR_16_(F, T, __VA_ARGS__)
#define DUSK_FOR_18_(F, T, m, ...) F(T, m) DUSK_FOR_17_(F, T, __VA_ARGS__)
#define DUSK_FOR_19_(F, T, m, ...) F(T, m) DUSK_FOR_18_(F, T, __VA_ARGS__)
#define DUSK_FOR_20_(F, T, m, ...) F(T, m) DUSK_FOR_19_(F, T, __VA_ARGS__)
#define DUSK_FOR_21_(F, T, m, ...) F(T, m) DUSK_FOR_20_(F, T, __VA_ARGS__)
#define DUSK_FOR_22_(F, T, m, ...) F(T, m) DUSK_FOR_21_(F, T, __VA_ARGS__)
#define DUSK_FOR_23_(F, T, m, ...) F(T, m) DUSK_FOR_22_(F, T, __VA_ARGS__)
#define DUSK_FOR_24_(F, T, m, ...) F(T, m) DUSK_FOR_23_(F, T, __VA_ARGS__)
#define DUSK_FOR_25_(F, T, m, ...) F(T, m) DUSK_FOR_24_(F, T, __VA_ARGS__)
#define DUSK_FOR_26_(F, T, m, ...) F(T, m) DUSK_FOR_25_(F, T, __VA_ARGS__)
#define DUSK_FOR_27_(F, T, m, ...) F(T, m) DUSK_FOR_26_(F, T, __VA_ARGS__)
#define DUSK_FOR_28_(F, T, m, ...) F(T, m) DUSK_FOR_27_(F, T, __VA_ARGS__)
#define DUSK_FOR_29_(F, T, m, ...) F(T, m) DUSK_FOR_28_(F, T, __VA_ARGS__)
#define DUSK_FOR_30_(F, T, m, ...) F(T, m) DUSK_FOR_29_(F, T, __VA_ARGS__)
#define DUSK_FOR_31_(F, T, m, ...) F(T, m) DUSK_FOR_30_(F, T, __VA_ARGS__)
#define DUSK_FOR_32_(F, T, m, ...) F(T, m) DUSK_FOR_31_(F, T, __VA_ARGS__)
/* clang-format on */

#endif
