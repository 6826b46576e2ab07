/* Built twice. With PLUGIN it is a shared object that disarms a store site. Otherwise it is a host
 * that unloads that object, and then creates a type, which rearms every linked site. */
#include <dlfcn.h>
#include <dusk.h>

#ifdef PLUGIN

/* In C++ an inline function's static variables have vague linkage. */
#ifdef __cplusplus
#define LINKAGE inline
extern "C" bool disarm_site(void);
#else
#define LINKAGE static
bool disarm_site(void);
#endif

LINKAGE bool store_until_disarmed(void) {
    DUSK_DEFINE_SITE_(0, nullptr);
    DUSK_WORD *words = DUSK_NEW_WORDS(1);
    for (int i = 0; i < 200'000; i++)
        dusk_store_inline_((uintptr_t)words, 0, &dusk_site_);
    return dusk_site_.state == DUSK_SITE_DISARMED;
}

bool disarm_site(void) {
    return store_until_disarmed();
}

#else

int main(int, char **argv) {
    for (size_t size = 8; size <= 16; size += 8) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        if (!plugin)
            return 1;
        if (!((bool (*)(void))dlsym(plugin, "disarm_site"))())
            return 2;
        if (dlclose(plugin) != 0 || dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
            return 3;
        if (!dusk_type_create(&(struct dusk_type){.size = size}))
            return 4;
    }
    return 0;
}

#endif
