/* Runs the reads and writes of stdio's file streams in blocking regions.
 *
 * libc makes those calls internally, where no wrapper sees them, and a stop signal would fail one
 * on a socket that has a timeout. glibc reaches them through two exported tables of functions, and
 * musl through two members of each stream, so those function pointers are replaced. */
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/interpose.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/thread.h"

typedef ssize_t stream_function(FILE *stream, void *buffer, ssize_t size);

#ifdef __GLIBC__
extern stream_function libc_read_stream __asm__("_IO_file_read");
extern stream_function libc_write_stream __asm__("_IO_file_write");
#else
/* Written once, by save_libc_functions. */
static stream_function *libc_read_stream, *libc_write_stream;
#endif

/* Registering would wait for world_lock with the stream locked, and a libgc client may use the
 * stream under that lock. */
static ssize_t transfer(stream_function *function, FILE *stream, void *buffer, ssize_t size) {
    if (!thread_self)
        return function(stream, buffer, size);
    return blocking_region_call((void *)function, (long)stream, (long)buffer, size, 0, 0, 0);
}

static ssize_t read_stream(FILE *stream, void *buffer, ssize_t size) {
    return transfer(libc_read_stream, stream, buffer, size);
}

static ssize_t write_stream(FILE *stream, void *buffer, ssize_t size) {
    return transfer(libc_write_stream, stream, buffer, size);
}

#ifdef __GLIBC__

static constexpr size_t TABLE_LENGTH = 21;

extern stream_function *byte_stream_table[] __asm__("_IO_file_jumps");
extern stream_function *wide_stream_table[] __asm__("_IO_wfile_jumps");

/* The loader protects the whole pages of a RELRO segment. */
static int find_protected_page(struct dl_phdr_info *module, size_t, void *page) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        struct range pages = {align_down(start, os_get_page_size()),
                              align_down(start + segment->p_memsz, os_get_page_size())};
        if (segment->p_type == PT_GNU_RELRO && range_contains(pages, (uintptr_t)page))
            return true;
    }
    return false;
}

static void replace_entry(stream_function **entry, stream_function *replacement) {
    void *page = (void *)align_down((uintptr_t)entry, os_get_page_size());
    bool is_protected = dl_iterate_phdr(find_protected_page, page);
    if (is_protected && mprotect(page, os_get_page_size(), PROT_READ | PROT_WRITE) != 0)
        return;
    AO_ptr_store(entry, replacement);
    if (is_protected)
        mprotect(page, os_get_page_size(), PROT_READ);
}

static void replace_entries(stream_function **table) {
    for (size_t i = 0; i < TABLE_LENGTH; i++) {
        if (table[i] == libc_read_stream)
            replace_entry(&table[i], read_stream);
        else if (table[i] == libc_write_stream)
            replace_entry(&table[i], write_stream);
    }
}

static void replace_all_entries(void) {
    replace_entries(byte_stream_table);
    replace_entries(wide_stream_table);
}

static void interpose_stream(FILE *) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, replace_all_entries);
}

#else

/* The start of musl's FILE. */
struct musl_stream {
    void *other_members[8];
    stream_function *read, *write;
};

/* stdin and stderr use the same two functions as a stream from fdopen. */
static void save_libc_functions(void) {
    libc_read_stream = ((struct musl_stream *)stdin)->read;
    libc_write_stream = ((struct musl_stream *)stderr)->write;
}

/* The comparison fails, and nothing is replaced, if FILE has another layout. */
static void interpose_stream(FILE *file) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, save_libc_functions);
    struct musl_stream *stream = (struct musl_stream *)file;
    if (stream->read && stream->read == libc_read_stream && stream->write &&
        stream->write == libc_write_stream) {
        stream->read = read_stream;
        stream->write = write_stream;
    }
}

#endif

/* Only this call makes a stream of a socket, so other programs are spared the cost. A standard
 * stream that is a socket is left to syscall_restart.h. A blocking region is safe only where the
 * program's signal handlers are relayed, which interpose_is_active tests. */
WRAPPER(FILE *, fdopen, int descriptor, const char *mode) {
    FILE *stream = ORIGINAL(fdopen)(descriptor, mode);
    if (stream && interpose_is_active())
        interpose_stream(stream);
    return stream;
}
