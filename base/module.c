#include "base/module.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "base/os.h"

/* On entry, result->low is the address to find. */
static int find_segment_in_module(struct dl_phdr_info *module, size_t, void *result) {
    struct module_segment *segment = result;
    const ElfW(Phdr) *load_header = nullptr;
    const uint8_t *index = nullptr;
    for (const ElfW(Phdr) *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++) {
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_EH_FRAME)
            index = (const uint8_t *)start;
        if (header->p_type == PT_LOAD && segment->low - start < header->p_memsz)
            load_header = header;
    }
    if (!load_header)
        return false;
    uintptr_t low = module->dlpi_addr + load_header->p_vaddr;
    *segment = (struct module_segment){low,
                                       low + load_header->p_memsz,
                                       load_header->p_offset,
                                       module->dlpi_addr,
                                       module->dlpi_name,
                                       index};
    return true;
}

bool module_find_segment(uintptr_t address, struct module_segment *segment) {
    *segment = (struct module_segment){.low = address};
    return dl_iterate_phdr(find_segment_in_module, segment);
}

/* In a static program glibc calls malloc while the table of _dl_find_object is incomplete. */
static bool libc_has_started; /* written by a constructor */

EARLY_CONSTRUCTOR static void record_libc_start(void) {
    libc_has_started = true;
}

/* glibc's loader calls the program's malloc under its locks, and has a look-up that takes none. */
const uint8_t *module_find_unwind_index(uintptr_t address) {
    if (!libc_has_started)
        return nullptr;
#ifdef __GLIBC__
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_eh_frame : nullptr;
#else
    struct module_segment segment;
    return module_find_segment(address, &segment) ? segment.unwind_index : nullptr;
#endif
}

#ifdef __GLIBC__

/* Defined only in a static link. */
extern pthread_mutex_t static_loader_lock __asm__("_dl_load_lock") __attribute__((weak));

static bool is_owned_recursive_mutex(const pthread_mutex_t *mutex, pid_t thread_id) {
    return mutex->__data.__owner == thread_id && mutex->__data.__lock && mutex->__data.__count &&
           mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP;
}

/* The loader's locks are recursive mutexes at private offsets of its data segment. */
static bool is_mutex_owner_in(uintptr_t start, size_t size) {
    pid_t thread_id = os_get_thread_id();
    for (uintptr_t address = align_up(start, WORD_SIZE);
         address + sizeof(pthread_mutex_t) <= start + size; address += WORD_SIZE)
        if (is_owned_recursive_mutex((const pthread_mutex_t *)address, thread_id))
            return true;
    return false;
}

#pragma weak _r_debug

bool module_is_in_loader(uintptr_t return_address) {
    if (!libc_has_started)
        return true;
    if (&static_loader_lock)
        return is_owned_recursive_mutex(&static_loader_lock, os_get_thread_id());
    /* AT_BASE is 0 if the loader was run as a command. */
    uintptr_t base = getauxval(AT_BASE) ?: &_r_debug ? _r_debug.r_ldbase : 0;
    if (!base)
        return false;
    const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)base;
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)(base + file->e_phoff);
    for (const ElfW(Phdr) *header = headers; header < headers + file->e_phnum; header++) {
        uintptr_t start = base + header->p_vaddr;
        if (header->p_type == PT_LOAD &&
            (return_address - start < header->p_memsz ||
             (header->p_flags & PF_W && is_mutex_owner_in(start, header->p_memsz))))
            return true;
    }
    return false;
}

bool module_has_other_namespaces(void) {
    return &_r_debug && _r_debug.r_version > 1;
}

#else

/* musl's loader calls an allocator of its own, and it has no dlmopen. */
bool module_is_in_loader(uintptr_t) {
    return !libc_has_started;
}

bool module_has_other_namespaces(void) {
    return false;
}

#endif

/* glibc lists the modules that a program starts with before any from dlopen, and the loader is one
 * of them. So no link_map that this loop visits can be freed concurrently. musl unloads nothing. */
bool module_is_permanent(uintptr_t address) {
#ifdef __GLIBC__
    struct dl_find_object found, program;
    if (_dl_find_object((void *)address, &found) != 0 ||
        _dl_find_object((void *)getauxval(AT_ENTRY), &program) != 0)
        return false;
    uintptr_t loader = getauxval(AT_BASE);
    const struct link_map *module = program.dlfo_link_map;
    while (module && module != found.dlfo_link_map && loader && module->l_addr != loader)
        module = module->l_next;
    return module == found.dlfo_link_map;
#else
    return module_find_unwind_index(address);
#endif
}
