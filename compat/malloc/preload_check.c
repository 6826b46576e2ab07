/* Under `dusk run`, warns if malloc does not resolve to the preloaded library. The executable
 * precedes every preloaded library in symbol lookup, so a malloc that it exports takes precedence.
 *
 * The check runs in the process itself, because `dusk run` cannot know what a wrapper script or a
 * launcher such as rustup will execute. It writes only to the standard error that `dusk run` was
 * given: a descendant's redirected output may be parsed by its parent, and must not change. */
#include "compat/malloc/preload_check.h"

/* The command requires glibc, and musl has no dladdr1. */
#ifdef __GLIBC__

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* A dl_iterate_phdr callback. It stops at the first module, which is the executable. */
static int find_static_malloc_note(struct dl_phdr_info *module, size_t, void *has_note) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE &&
            memmem((const void *)(module->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                   STATIC_MALLOC_NOTE_NAME, sizeof STATIC_MALLOC_NOTE_NAME))
            *(bool *)has_note = true;
    }
    return 1;
}

/* Returns the name of the module whose malloc replaces dusk's, or nullptr. */
static const char *find_foreign_malloc(void) {
    Dl_info provider, self;
    const ElfW(Sym) *symbol = nullptr;
    if (!dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &provider, (void **)&symbol, RTLD_DL_SYMENT) ||
        !dladdr((void *)find_foreign_malloc, &self) || provider.dli_fbase == self.dli_fbase)
        return nullptr;
    /* In a non-PIE executable that takes malloc's address, dlsym returns its PLT entry. */
    if (symbol && symbol->st_shndx == SHN_UNDEF)
        return nullptr;
    bool has_note = false;
    dl_iterate_phdr(find_static_malloc_note, &has_note);
    return has_note ? nullptr : provider.dli_fname;
}

static bool has_original_stderr(void) {
    const char *expected = getenv(PRELOAD_CHECK_VARIABLE);
    char identity[STDERR_IDENTITY_SIZE];
    return expected && preload_check_identify_stderr(identity) && strcmp(identity, expected) == 0;
}

/* Must not allocate: the executable's constructors have not initialised its malloc yet. */
[[gnu::constructor]] static void warn_of_foreign_malloc(void) {
    int saved_errno = errno;
    const char *provider = has_original_stderr() ? find_foreign_malloc() : nullptr;
    if (provider) {
        char line[640];
        int length = snprintf(line, sizeof line,
                              "dusk run: warning: %.400s defines its own malloc, which takes "
                              "precedence over dusk's: dusk gets only the calls that it forwards\n",
                              provider);
        [[maybe_unused]] ssize_t written = write(STDERR_FILENO, line, (size_t)length);
    }
    errno = saved_errno;
}

#endif
