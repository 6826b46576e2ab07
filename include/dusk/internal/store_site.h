/* Store sites: the state with which the library detects a DUSK_PTR that DUSK_TYPE does not list.
 * Each expansion of DUSK_SET has a static site. While it is armed, its stores go out of line and
 * are checked against the target object's layout. gc/heap/store_sites.c has the policy. Compiled
 * programs depend on these layouts: a change needs a new soname. */
#ifndef DUSK_INTERNAL_STORE_SITE_H
#define DUSK_INTERNAL_STORE_SITE_H

#include <dusk/internal/cpu.h>

/* DUSK_SITE_ARMED differs from both values of dusk_thread_barrier: see dusk_store_inline_. */
enum { DUSK_SITE_DISARMED = 0, DUSK_SITE_ARMED = 2 };

/* Tests that single-step the inline barrier override this. */
#ifndef DUSK_INITIAL_SITE_STATE_
#define DUSK_INITIAL_SITE_STATE_ DUSK_SITE_ARMED
#ifdef DUSK_STORE_IF_TLS_WORD_IS_ZERO_
#define DUSK_HAS_SITE_BARRIER_OFFSET_
#endif
#endif

/* The library writes the mutable fields of both structs, under its store-site lock. */
struct dusk_store_site {
    unsigned state;
    unsigned spent_budget;
    unsigned layout_epoch; /* when spent_budget was last updated */
    unsigned holder_size;  /* of the struct that DUSK_SET names; 0 if there is none */
    const char *member;    /* its source text; NULL likewise */
    struct dusk_site_module *module;
    struct dusk_store_site *next_disarmed;

    /* With DUSK_HAS_SITE_BARRIER_OFFSET_: 0 while armed, and otherwise the TLS offset of
     * dusk_thread_barrier, so that one load replaces those of `state` and of that offset. */
    uintptr_t barrier_offset;
};

/* One for each executable or shared object, so that dlclose unlinks its sites. */
struct dusk_site_module {
    void *dso_handle;
    struct dusk_store_site *first_disarmed;
    struct dusk_site_module *next;
    unsigned state;
};

#ifdef __cplusplus
extern "C" {
#endif
extern void *dusk_dso_handle_ __asm__("__dso_handle") __attribute__((visibility("hidden")));
extern struct dusk_site_module dusk_site_module_ __attribute__((weak, visibility("hidden")));
/* NOLINTNEXTLINE(misc-definitions-in-headers): the linker merges the weak definitions. */
struct dusk_site_module dusk_site_module_ = {&dusk_dso_handle_, NULL, NULL, 0};
#ifdef __cplusplus
}
#endif

#define DUSK_SITE_INITIALIZER_(holder_size, member) \
    {DUSK_INITIAL_SITE_STATE_, 0, 0, (unsigned)(holder_size), member, &dusk_site_module_, NULL, 0}

#ifdef __cplusplus

/* A static variable of an inline function or a template would be exported as a GNU unique symbol,
 * and dlclose never unloads a library that defines one. So the site is a member of a hidden
 * template, instantiated with a class that is local to the expansion. */
extern "C++" {
template <typename Tag, size_t HolderSize>
struct __attribute__((visibility("hidden"))) dusk_site_storage_ {
    static struct dusk_store_site site;
};
template <typename Tag, size_t HolderSize>
struct dusk_store_site dusk_site_storage_<Tag, HolderSize>::site =
    DUSK_SITE_INITIALIZER_(HolderSize, Tag::get_member());
}

#define DUSK_DEFINE_SITE_(holder_size, member)               \
    struct dusk_site_tag_ {                                  \
        static constexpr const char *get_member() noexcept { \
            return member;                                   \
        }                                                    \
    };                                                       \
    const size_t dusk_holder_size_ = (holder_size);          \
    struct dusk_store_site &dusk_site_ = dusk_site_storage_<dusk_site_tag_, dusk_holder_size_>::site

#elif defined __clang__

/* In an inline function with external linkage, each file may have its own site, which is harmless.
 */
/* clang-format off */
#define DUSK_DEFINE_SITE_(holder_size, member)                         \
    _Pragma("clang diagnostic push")                                   \
    _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")   \
    static struct dusk_store_site dusk_site_ =                         \
    _Pragma("clang diagnostic pop")                                    \
    DUSK_SITE_INITIALIZER_(holder_size, member)
/* clang-format on */

#else

#define DUSK_DEFINE_SITE_(holder_size, member) \
    static struct dusk_store_site dusk_site_ = DUSK_SITE_INITIALIZER_(holder_size, member)

#endif

/* dusk_store_slow, after the check if `site` is armed. */
DUSK_API void dusk_store_at_site(uintptr_t slot, uintptr_t value, struct dusk_store_site *site);

#endif
