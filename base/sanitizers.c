#include "base/sanitizers.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "base/atomic.h"
#include "base/fatal.h"
#include "base/os.h"

void asan_poison(uintptr_t start, size_t size) SANITIZER_FUNCTION(__asan_poison_memory_region);
void asan_unpoison(uintptr_t start, size_t size) SANITIZER_FUNCTION(__asan_unpoison_memory_region);
void lsan_add_roots(uintptr_t start, size_t size) SANITIZER_FUNCTION(__lsan_register_root_region);
void lsan_remove_roots(uintptr_t start, size_t size)
    SANITIZER_FUNCTION(__lsan_unregister_root_region);
void tsan_start(void) SANITIZER_FUNCTION(__tsan_init);
void tsan_acquire(const volatile void *address) SANITIZER_FUNCTION(__tsan_acquire);
void tsan_release(const volatile void *address) SANITIZER_FUNCTION(__tsan_release);
void tsan_begin_ignoring(const char *file, int line) SANITIZER_FUNCTION(AnnotateIgnoreReadsBegin);
void tsan_end_ignoring(const char *file, int line) SANITIZER_FUNCTION(AnnotateIgnoreReadsEnd);

enum valgrind_request {
    VALGRIND_IS_RUNNING = 0x1001,
    VALGRIND_REGISTER_STACK = 0x1501,
    VALGRIND_CHANGE_ERROR_DISABLEMENT = 0x1801,
    MEMCHECK_MAKE_NOACCESS = 0x4d430000,
    MEMCHECK_MAKE_DEFINED = 0x4d430002,
    MEMCHECK_MAKE_DEFINED_IF_ADDRESSABLE = 0x4d43000b,
};

bool sanitizer_is_active;

struct elf_segment {
    unsigned type;
    uintptr_t start, size;
};

static struct elf_segment sanitizer_code;

/* The rotations sum to a no-op, which Valgrind recognizes as a client request. Without Valgrind the
 * result is 0. */
static uintptr_t send_valgrind_request(enum valgrind_request request, uintptr_t first,
                                       uintptr_t second) {
    uintptr_t arguments[6] = {request, first, second};
#ifdef __x86_64__
    uintptr_t result = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(result)
                     : "a"(arguments)
                     : "cc", "memory");
#else
    register uintptr_t result __asm__("x3") = 0;
    register uintptr_t *argument_array __asm__("x4") = arguments;
    __asm__ volatile("ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61\n"
                     "orr x10, x10, x10"
                     : "+r"(result)
                     : "r"(argument_array)
                     : "cc", "memory");
#endif
    return result;
}

static int match_segment(struct dl_phdr_info *module, size_t, void *data) {
    struct elf_segment *query = data;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == query->type && query->start - start < header->p_memsz) {
            *query = (struct elf_segment){header->p_type, start, header->p_memsz};
            return 1;
        }
    }
    return 0;
}

/* Its size is 0 if there is none. */
static struct elf_segment find_segment(const void *address, unsigned type) {
    struct elf_segment segment = {type, (uintptr_t)address, 0};
    dl_iterate_phdr(match_segment, &segment);
    return segment;
}

static void detect_sanitizers(void) {
    if (tsan_start)
        tsan_start();
    sanitizer_is_active =
        asan_poison || tsan_acquire || send_valgrind_request(MEMCHECK_MAKE_DEFINED, 0, 0);
    if (asan_poison || tsan_acquire)
        sanitizer_code =
            find_segment(asan_poison ? (void *)asan_poison : (void *)tsan_acquire, PT_LOAD);
}

/* Precedes the early constructors. Those of libdusk run before Clang's ThreadSanitizer has started,
 * and its interceptors crash until then. */
static void (*detection_constructor)(void)
    __attribute__((section(".init_array.00100"), used)) = detect_sanitizers;

bool sanitizer_has_asan(void) {
    return asan_poison;
}

bool sanitizer_has_tsan(void) {
    return tsan_acquire;
}

bool sanitizer_has_valgrind(void) {
    return send_valgrind_request(VALGRIND_IS_RUNNING, 0, 0);
}

bool sanitizer_contains_code(uintptr_t address) {
    return address - sanitizer_code.start < sanitizer_code.size;
}

void sanitizer_add_roots(uintptr_t start, size_t size) {
    if (lsan_add_roots)
        lsan_add_roots(start, size);
}

void sanitizer_remove_roots(uintptr_t start, size_t size) {
    if (lsan_remove_roots)
        lsan_remove_roots(start, size);
}

void sanitizer_add_stack(uintptr_t start, size_t size) {
    send_valgrind_request(VALGRIND_REGISTER_STACK, start, start + size);
    sanitizer_add_roots(start, size);
}

void sanitizer_poison(uintptr_t start, size_t size) {
    if (asan_poison)
        asan_poison(start, size);
    send_valgrind_request(MEMCHECK_MAKE_NOACCESS, start, size);
}

void sanitizer_unpoison_slow(uintptr_t start, size_t size) {
    if (asan_unpoison)
        asan_unpoison(start, size);
    send_valgrind_request(MEMCHECK_MAKE_DEFINED, start, size);
}

void sanitizer_mark_defined_slow(uintptr_t start, size_t size) {
    send_valgrind_request(MEMCHECK_MAKE_DEFINED_IF_ADDRESSABLE, start, size);
}

/* Valgrind warns of each thread that has error reporting disabled when the process exits. So exit
 * waits until none has, and then delays any thread that is about to disable it. Both waits have a
 * timeout, because one thread may hold a lock that the other needs. */
constexpr uint64_t EXIT_TIMEOUT_NS = 3 * SECOND;
constexpr unsigned IS_EXITING = 1U << 31;

static volatile unsigned ignore_count; /* atomic; plus IS_EXITING */
static pid_t exiting_thread;

__attribute__((destructor(101))) static void wait_for_ignoring_threads(void) {
    if (!sanitizer_has_valgrind())
        return;
    exiting_thread = os_get_thread_id();
    AO_int_or_full(&ignore_count, IS_EXITING);
    for (uint64_t deadline_ns = os_now_ns() + EXIT_TIMEOUT_NS;
         AO_int_load(&ignore_count) > IS_EXITING && os_now_ns() < deadline_ns;)
        os_sleep(MILLISECOND);
}

static void increment_ignore_count(void) {
    for (;;) {
        unsigned old = AO_int_load_acquire(&ignore_count);
        if (old == IS_EXITING && exiting_thread != os_get_thread_id()) {
            os_sleep(EXIT_TIMEOUT_NS);
            AO_int_and_full(&ignore_count, ~IS_EXITING);
        } else if (AO_int_compare_and_swap_full(&ignore_count, old, old + 1)) {
            return;
        }
    }
}

void sanitizer_adjust_ignore_depth(int delta) {
    if (tsan_begin_ignoring)
        (delta > 0 ? tsan_begin_ignoring : tsan_end_ignoring)(__FILE__, __LINE__);
    if (!sanitizer_has_valgrind())
        return;
    if (delta > 0)
        increment_ignore_count();
    send_valgrind_request(VALGRIND_CHANGE_ERROR_DISABLEMENT, (uintptr_t)delta, 0);
    if (delta < 0)
        AO_int_fetch_and_sub1_full(&ignore_count);
}

void sanitizer_acquire_slow(const volatile void *address) {
    if (tsan_acquire)
        tsan_acquire(address);
}

void sanitizer_release_slow(const volatile void *address) {
    if (tsan_release)
        tsan_release(address);
}

/* The library is bound at load time, and calls through a GOT that is then read-only. */
void sanitizer_bypass_interceptors(void) {
    static const char *const names[] = {"bcmp",   "memcmp", "memcpy", "memmove",
                                        "memset", "mmap",   "mmap64", "munmap",
                                        "qsort",  "strcmp", "strlen", "strncmp"};
    struct elf_segment table = find_segment(names, PT_GNU_RELRO);
    uintptr_t first_page = align_down(table.start, os_get_page_size());
    size_t protected_bytes = align_down(table.start + table.size, os_get_page_size()) - first_page;
    if (!table.size || mprotect((void *)first_page, protected_bytes, PROT_READ | PROT_WRITE) != 0)
        fatal("cannot prepare libdusk for ThreadSanitizer; it must be linked with -z relro");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        void *intercepted = dlsym(RTLD_DEFAULT, names[i]),
             *libc_function = dlsym(RTLD_NEXT, names[i]);
        for (void **entry = (void **)table.start; (uintptr_t)entry < table.start + table.size;
             entry++)
            if (libc_function && *entry == intercepted)
                *entry = libc_function;
    }
    mprotect((void *)first_page, protected_bytes, PROT_READ);
}
