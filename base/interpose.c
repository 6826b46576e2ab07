#include "base/interpose.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/fork.h"
#include "base/module.h"
#include "base/os.h"
#include "base/range.h"

void *interpose_find_private(void *linked, const char *name) {
    return linked ? linked : dlsym(RTLD_DEFAULT, name);
}

#ifdef WRAP_AT_LINK_TIME

const bool interpose_is_shared_library = false;

bool interpose_is_active(void) {
    return true;
}

#else

#ifndef __GLIBC__
#define dlvsym(scope, name, version) nullptr
#endif

const bool interpose_is_shared_library = true;

static bool is_active; /* written by the constructor */

bool interpose_is_active(void) {
    return is_active;
}

static void *look_up_symbol(void *scope, const struct original *original) {
    return original->version ? dlvsym(scope, original->name, original->version)
                             : dlsym(scope, original->name);
}

static bool is_in_libc(const void *function) {
    struct module_segment libc_text;
    return module_find_segment((uintptr_t)__libc_current_sigrtmin, &libc_text) &&
           range_contains((struct range){libc_text.low, libc_text.high}, (uintptr_t)function);
}

/* There is no next definition where libc comes before libdusk. Then only dusk itself calls the
 * wrappers, and the first definition is libc's. That is tested first, because a dlsym that fails
 * calls malloc, which calls pthread_once. */
static void *find_original(const struct original *original) {
    void *first = is_active ? nullptr : look_up_symbol(RTLD_DEFAULT, original);
    if (first && is_in_libc(first))
        return first;
    return look_up_symbol(RTLD_NEXT, original) ?: look_up_symbol(RTLD_DEFAULT, original);
}

void *interpose_resolve(struct original *original) {
    void *address = AO_ptr_load(&original->address);
    if (UNLIKELY(!address)) {
        address = PRESERVE_ERRNO(find_original(original));
        AO_ptr_store(&original->address, address);
    }
    return address;
}

extern struct original first_original[] __asm__("__start_dusk_originals")
    __attribute__((visibility("hidden")));
extern struct original end_of_originals[] __asm__("__stop_dusk_originals")
    __attribute__((visibility("hidden")));

/* A signal handler may be the first to call a wrapper, and dlsym is not safe there. Even where
 * the wrappers are inactive, malloc calls pthread functions under its locks. */
EARLY_CONSTRUCTOR static void resolve_if_active(void) {
    is_active = dlsym(RTLD_DEFAULT, "pthread_create") == (void *)pthread_create;
    for (struct original *original = first_original; original < end_of_originals; original++)
        if (is_active || strncmp(original->name, "pthread_", strlen("pthread_")) == 0)
            interpose_resolve(original);
}

#endif
