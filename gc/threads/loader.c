/* A pause takes the lock that dl_iterate_phdr holds, which guards the module list of every
 * namespace. glibc leaves that lock unchanged in the child of a fork, where its owner no longer
 * exists. The fork cannot wait for the owner either, whose callback may be waiting for the fork. So
 * the child resets the lock.
 *
 * An owner that was reading a list has left it consistent, and one that was adding to it has added
 * a module that is mapped. dlclose, though, unmaps a module and then unlinks it. */
#include "gc/threads/loader.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/interpose.h"
#include "base/readable_memory.h"

/* Only a static program has this symbol. Otherwise the lock is a member of _rtld_global. */
extern pthread_mutex_t static_list_lock __asm__("_dl_load_write_lock") __attribute__((weak));

/* The private fields of struct link_map that dl_iterate_phdr reports. */
struct program_headers {
    const ElfW(Phdr) * headers;
    ElfW(Addr) entry_point;
    ElfW(Half) count;
};

/* Written by the constructor. `namespaces` is null in a static program. */
static pthread_mutex_t *list_lock;
static const struct r_debug_extended *namespaces;
static size_t program_headers_offset, tls_module_id_offset;

/* Also written by the constructor. Both are null in a static program. */
static const pthread_mutex_t *dlopen_lock;
static const volatile uintptr_t *load_counter;

static THREAD_LOCAL pid_t thread_id_in_parent;

/* The module that a fork caught between being unmapped and being unlinked, if any. Its name's
 * address identifies it until dlpi_subs changes. Written in the child, before it has other threads.
 */
static struct dl_phdr_info unmapped_module;

/* NOLINTBEGIN(cert-fio38-c,misc-non-copyable-objects): these functions need the mutex's fields. */
static int get_recursion_count(struct dl_phdr_info *, size_t, void *mutex) {
    return (int)((pthread_mutex_t *)mutex)->__data.__count;
}

/* It is the mutex that this thread owns, and whose count a nested call increases. */
static int find_list_lock(struct dl_phdr_info *, size_t, void *loader_state) {
    const struct range *range = loader_state;
    pid_t thread_id = os_get_thread_id();
    for (uintptr_t address = range->low; !list_lock && address + sizeof *list_lock <= range->high;
         address += WORD_SIZE) {
        pthread_mutex_t *mutex = (pthread_mutex_t *)address;
        if (mutex->__data.__owner == thread_id &&
            dl_iterate_phdr(get_recursion_count, mutex) > get_recursion_count(nullptr, 0, mutex))
            list_lock = mutex;
    }
    return 1;
}

static bool is_first_in_namespace(const struct link_map *map, const struct dl_phdr_info *module) {
    return map && map->l_name == module->dlpi_name && map->l_addr == module->dlpi_addr;
}

/* dlinfo would give the headers, but it calls free and clears the caller's dlerror, which a pause
 * must not. So their offset is found by comparison with what dl_iterate_phdr reports. */
static int find_program_headers_offset(struct dl_phdr_info *module, size_t, void *) {
    constexpr size_t max_offset = KIB;
    const struct r_debug_extended *space = namespaces;
    while (space && !is_first_in_namespace(space->base.r_map, module))
        space = space->base.r_version >= 2 ? space->r_next : nullptr;
    for (size_t offset = 0; space && !program_headers_offset && offset < max_offset;
         offset += WORD_SIZE) {
        const struct program_headers *fields =
            (const struct program_headers *)((const char *)space->base.r_map + offset);
        if (fields->headers == module->dlpi_phdr && fields->count == module->dlpi_phnum)
            program_headers_offset = offset;
    }
    return 1;
}

/* RTLD_NEXT skips the program, which may have a stale copy of _r_debug by relocation. */
static void find_namespaces(void) {
    const uint32_t *module_id_descriptor = LIBC_PRIVATE(_thread_db_link_map_l_tls_modid);
    namespaces = dlsym(RTLD_NEXT, "_r_debug") ?: dlsym(RTLD_DEFAULT, "_r_debug");
    dl_iterate_phdr(find_program_headers_offset, nullptr);
    if (module_id_descriptor && program_headers_offset)
        tls_module_id_offset = module_id_descriptor[2];
    else
        namespaces = nullptr;
}

/* _rtld_global has dlopen's lock, the list's lock, the TLS lock and dlpi_adds, in that order. */
static int find_load_counter(struct dl_phdr_info *module, size_t, void *) {
    if (list_lock && *(const uintptr_t *)(list_lock + 2) == module->dlpi_adds) {
        dlopen_lock = list_lock - 1;
        load_counter = (const uintptr_t *)(list_lock + 2);
    }
    return 1;
}

struct loader_watch loader_watch_loads(void) {
    static const uintptr_t constant_count;
    const volatile uintptr_t *word = load_counter ? load_counter : &constant_count;
    uintptr_t count = *word;
    return (struct loader_watch){word, count, count};
}

bool loader_is_locked_by_caller(void) {
    return dlopen_lock && AO_ptr_load(&dlopen_lock->__data.__owner) == os_get_thread_id();
}

bool loader_is_locked_by_other_thread(void) {
    pid_t owner = dlopen_lock ? AO_ptr_load(&dlopen_lock->__data.__owner) : 0;
    return owner && owner != os_get_thread_id();
}

/* Not at the collector's start, which may come after a fork. */
EARLY_CONSTRUCTOR static void find_loader_state(void) {
    list_lock = &static_list_lock;
    void *state = list_lock ? nullptr : LIBC_PRIVATE(_rtld_global);
    const ElfW(Sym) *symbol = nullptr;
    if (state && dladdr1(state, &(Dl_info){}, (void **)&symbol, RTLD_DL_SYMENT) && symbol) {
        dl_iterate_phdr(find_list_lock,
                        &(struct range){(uintptr_t)state, (uintptr_t)state + symbol->st_size});
        find_namespaces();
        dl_iterate_phdr(find_load_counter, nullptr);
    }
}

static int record_if_unmapped(struct dl_phdr_info *module, size_t, void *) {
    if (!memory_is_readable((uintptr_t)module->dlpi_phdr))
        unmapped_module = *module;
    return 0;
}

void loader_around_fork(enum fork_step step) {
    if (step == FORK_PREPARE)
        thread_id_in_parent = os_get_thread_id();
    if (step != FORK_CHILD || !list_lock || !list_lock->__data.__lock)
        return;
    if (list_lock->__data.__owner == thread_id_in_parent) {
        list_lock->__data.__owner = os_get_thread_id();
    } else {
        *list_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
        dl_iterate_phdr(record_if_unmapped, nullptr);
    }
}

/* NOLINTEND(cert-fio38-c,misc-non-copyable-objects) */

/* dl_iterate_phdr holds the loader's lock throughout, and that lock is recursive. */
void loader_call_locked(module_visitor *function, void *data) {
    dl_iterate_phdr(function, data);
}

bool loader_is_module_list_current(void) {
    return true;
}

/* The loader's own entry in each further namespace has no headers. A module is also skipped if a
 * fork has interrupted dlclose, and left it unmapped. */
static void visit_namespace(const struct link_map *map, module_visitor *visit, void *data) {
    for (; map; map = map->l_next) {
        const struct program_headers *fields =
            (const struct program_headers *)((const char *)map + program_headers_offset);
        struct dl_phdr_info module = {
            .dlpi_addr = map->l_addr,
            .dlpi_name = map->l_name,
            .dlpi_phdr = fields->headers,
            .dlpi_phnum = fields->count,
            .dlpi_tls_modid = *(const size_t *)((const char *)map + tls_module_id_offset),
        };
        if (module.dlpi_phnum && memory_is_readable((uintptr_t)module.dlpi_phdr))
            visit(&module, sizeof module, data);
    }
}

struct iteration {
    module_visitor *visit;
    void *data;
    bool has_visited_other_namespaces;
};

/* dl_iterate_phdr lists only its caller's namespace. The loader links the others for debuggers. */
static int visit_own_module(struct dl_phdr_info *module, size_t size, void *argument) {
    struct iteration *iteration = argument;
    if (!iteration->has_visited_other_namespaces && namespaces && namespaces->base.r_version >= 2)
        for (const struct r_debug_extended *space = namespaces; space; space = space->r_next)
            if (!is_first_in_namespace(space->base.r_map, module))
                visit_namespace(space->base.r_map, iteration->visit, iteration->data);
    iteration->has_visited_other_namespaces = true;
    if (module->dlpi_name != unmapped_module.dlpi_name ||
        module->dlpi_subs != unmapped_module.dlpi_subs)
        iteration->visit(module, size, iteration->data);
    return 0;
}

void loader_for_each_module(module_visitor *visit, void *data) {
    dl_iterate_phdr(visit_own_module, &(struct iteration){visit, data, false});
}
