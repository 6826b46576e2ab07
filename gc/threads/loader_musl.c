/* musl takes its lock only between one module and the next, so no caller can hold it. But it never
 * unloads a module, and appends each new one. So a copy of the list only grows, and it is complete
 * if the loader's own list, which debuggers read, is not longer. */
#include "base/atomic.h"
#include "base/metadata.h"
#include "gc/threads/loader.h"

struct module {
    struct module *next;
    struct dl_phdr_info info;
};

/* Absent from a static program, which has one module. */
extern struct r_debug *loader_state __asm__("_dl_debug_addr") __attribute__((weak));

/* Each link changes once, from null, by compare-and-swap. */
static struct module *first_module;

/* If two threads add the same module, one of the two records leaks. */
static int copy_if_new(struct dl_phdr_info *module, size_t, void *data) {
    struct module ***link = data;
    if (!AO_ptr_load_acquire(*link)) {
        struct module *copy = metadata_alloc(sizeof *copy);
        if (!copy)
            return 1;
        copy->info = *module;
        /* Publishes the copy. Pairs with the acquires in this file. */
        AO_compare_and_swap_full((AO_t *)*link, 0, (AO_t)copy);
    }
    *link = &AO_ptr_load_acquire(*link)->next;
    return 0;
}

void loader_call_locked(module_visitor *function, void *data) {
    struct module **link = &first_module;
    dl_iterate_phdr(copy_if_new, &link);
    function(nullptr, 0, data);
}

#define FOR_EACH_MODULE(module)                                                \
    for (struct module *module = AO_ptr_load_acquire(&first_module); (module); \
         (module) = AO_ptr_load_acquire(&(module)->next))

bool loader_is_module_list_current(void) {
    if (!&loader_state)
        return AO_ptr_load(&first_module);
    const struct link_map *loaded = loader_state->r_map;
    FOR_EACH_MODULE(module) {
        loaded = loaded->l_next;
    }
    return !loaded;
}

void loader_for_each_module(module_visitor *visit, void *data) {
    FOR_EACH_MODULE(module) {
        visit(&module->info, sizeof module->info, data);
    }
}

/* musl's fork resets its own lock. */
void loader_around_fork(enum fork_step) {
}

/* dlopen gives every thread a new table of TLS blocks. */
struct loader_watch loader_watch_loads(void) {
    const struct musl_thread *self = (const struct musl_thread *)pthread_self();
    const uintptr_t *modules = AO_ptr_load_acquire(&self->modules);
    return (struct loader_watch){(const uintptr_t *)&self->modules, (uintptr_t)modules, modules[0]};
}

/* musl releases its locks before it runs a constructor. */
bool loader_is_locked_by_caller(void) {
    return false;
}

bool loader_is_locked_by_other_thread(void) {
    return false;
}
