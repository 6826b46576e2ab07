/* The expansion of the dusk_go macros, and the errno accessor. */
#ifndef DUSK_INTERNAL_GOROUTINE_H
#define DUSK_INTERNAL_GOROUTINE_H

#include <dusk/internal/traits.h>
#include <dusk/panic.h>

#define DUSK_STRINGIFY_(token) #token
#define DUSK_EXPAND_AND_STRINGIFY_(macro) DUSK_STRINGIFY_(macro)
#define DUSK_ORIGIN_(function) #function " at " __FILE__ ":" DUSK_EXPAND_AND_STRINGIFY_(__LINE__)

#ifdef __cplusplus
extern "C++" {
template <typename T, size_t = sizeof(T)>
dusk_bool_<__is_trivially_copyable(T)> dusk_test_copyable_(const T *);
dusk_bool_<true> dusk_test_copyable_(...);

/* Only copy_size, at run time, says whether dusk_go_with copies its argument. */
struct dusk_go_argument_ {
    void *address;
    bool is_copyable;

    dusk_go_argument_(decltype(nullptr)) : address(nullptr), is_copyable(true) {
    }
    template <typename T>
    dusk_go_argument_(T *pointer)
        : address(pointer), is_copyable(decltype(dusk_test_copyable_(pointer))::value) {
    }
};

DUSK_INLINE void dusk_go_with_checked_(const char *origin, void (*function)(void *),
                                       dusk_go_argument_ argument,
                                       const struct dusk_go_options *options) {
    if (!argument.is_copyable && options && options->copy_size)
        dusk_panic("dusk_go_with: copy_size is %zu, but *argument is not trivially copyable; pass "
                   "a pointer to it with a copy_size of 0",
                   options->copy_size);
    dusk_go_with_from(origin, function, argument.address, options);
}
}
#define DUSK_GO_WITH_ dusk_go_with_checked_
#else
#define DUSK_GO_WITH_ dusk_go_with_from
#endif

#define DUSK_COPY_SIZE_(...) \
    (sizeof *(__VA_ARGS__) + DUSK_REQUIRE_COPYABLE_(__typeof__(*(__VA_ARGS__))))

/* libc declares __errno_location const, so a compiler would reuse its result after a wait has moved
 * the goroutine to another thread. */
DUSK_INLINE int *dusk_errno_location(void) {
    int *(*get_location)(void) = __errno_location;
    __asm__ volatile("" : "+r"(get_location) : : "memory");
    return get_location();
}

#endif
