/* Packets are written directly into a shared mapping of the file. So nothing is buffered, no
 * descriptor stays open, and neither exec nor SIGKILL loses an event.
 *
 * A writer appends a block to the file with one write, and maps it, so each block belongs to one
 * writer of one process. Invariant: every page is a valid trace at all times, consisting of the
 * version, some packets, and a padding packet that extends to its end. New packets, and the padding
 * that will follow them, are written inside the old padding. One store then replaces its header
 * with their first eight bytes.
 *
 * A thread claims a writer for one record, and tries the next if that one is claimed. So a thread
 * that is stopped or interrupted here blocks no other. */
#include "base/trace/trace_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/atomic.h"
#include "base/fatal.h"
#include "base/libc.h"
#include "base/os.h"
#include "base/trace/protobuf.h"

constexpr uint64_t RETRY_INTERVAL_NS = 100 * MILLISECOND;

/* A packet that describes an empty track, whose name is the format's. */
#define VERSION                                                                                   \
    0x0a, 0x13, 0xe2, 0x03, 0x10, 0x08, 0x01, 0x12, 0x0c, 'd', 'u', 's', 'k', ' ', 't', 'r', 'a', \
        'c', 'e', ' ', '1'

/* The start of a packet of this size that holds only field 2047, which Perfetto does not know. */
#define PADDING(size) 0x0a, PROTO_LENGTH((size) - 3), 0xfa, 0x7f, PROTO_LENGTH((size) - 7), 0

enum {
    TRACE_PAGE_BYTES = OS_PAGE_SIZE,
    VERSION_SIZE = sizeof((uint8_t[]){VERSION}),
    HEADER_SIZE = sizeof(uint64_t),
    BLOCK_PAGES = 16,
    WRITER_COUNT = 256,
};

typedef uint64_t __attribute__((aligned(1), may_alias)) header;

static const uint8_t blank_page[TRACE_PAGE_BYTES] = {VERSION,
                                                     PADDING(TRACE_PAGE_BYTES - VERSION_SIZE)};

/* The other fields belong to the thread that sets is_claimed. */
static struct writer {
    volatile unsigned is_claimed;
    const char *path;
    uint8_t *block;
    size_t size, used_bytes;
} CACHE_ALIGNED writers[WRITER_COUNT];

static THREAD_LOCAL unsigned last_writer;
static AO_t retry_deadline_ns;

static bool is_trace_or_empty(long descriptor) {
    struct stat status;
    uint8_t start[VERSION_SIZE];
    if (PRESERVE_ERRNO(fstat((int)descriptor, &status)) != 0 || !S_ISREG(status.st_mode))
        return false;
    return !status.st_size ||
           (status.st_size % TRACE_PAGE_BYTES == 0 &&
            OS_SYSCALL(SYS_pread64, descriptor, start, sizeof start, 0) == sizeof start &&
            memcmp(start, blank_page, sizeof start) == 0);
}

/* Returns the block's address, or the negated error number. */
static long append_block(long descriptor, size_t size) {
    struct iovec pages[BLOCK_PAGES];
    for (size_t i = 0; i < size / TRACE_PAGE_BYTES; i++)
        pages[i] = (struct iovec){(void *)blank_page, TRACE_PAGE_BYTES};
    long written = OS_SYSCALL(SYS_writev, descriptor, pages, size / TRACE_PAGE_BYTES);
    if (written != (long)size)
        return written < 0 ? written : -ENOSPC;
    long end = OS_SYSCALL(SYS_lseek, descriptor, 0L, SEEK_CUR);
    return OS_SYSCALL(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                      end - written);
}

static bool report_failure(const char *path, const char *reason) {
    if (!AO_swap_full(&retry_deadline_ns, os_now_coarse_ns() + RETRY_INTERVAL_NS))
        print_warning("cannot write the trace %s, so it will lack events: %s", path, reason);
    return false;
}

static void unmap_block(struct writer *writer) {
    uint8_t *block = writer->block;
    /* Cleared first, or the child of a fork could unmap a later mapping at this address. */
    AO_ptr_store(&writer->block, nullptr);
    if (block)
        OS_SYSCALL(SYS_munmap, block, writer->size);
}

/* Blocks start small, because most processes emit few events. */
static bool map_new_block(struct writer *writer, const char *path) {
    if (os_now_coarse_ns() < AO_load(&retry_deadline_ns))
        return false;
    long descriptor =
        OS_SYSCALL(SYS_openat, AT_FDCWD, path,
                   O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return report_failure(path, libc_describe_error((int)-descriptor));
    size_t size = min_size(max_size(2 * writer->size, os_get_page_size()),
                           BLOCK_PAGES * (size_t)TRACE_PAGE_BYTES);
    long block = is_trace_or_empty(descriptor) ? append_block(descriptor, size) : 0;
    OS_SYSCALL(SYS_close, descriptor);
    if (block <= 0)
        return report_failure(
            path, block ? libc_describe_error((int)-block)
                        : "it must be a new or empty regular file, or a trace of dusk's");
    unmap_block(writer);
    writer->path = path;
    writer->size = size;
    writer->used_bytes = VERSION_SIZE;
    AO_ptr_store_release(&writer->block, (uint8_t *)block);
    return true;
}

static bool append_packets(struct writer *writer, const char *path, const uint8_t *packets,
                           size_t size) {
    if (writer->used_bytes % TRACE_PAGE_BYTES + size + HEADER_SIZE > TRACE_PAGE_BYTES)
        writer->used_bytes = align_up(writer->used_bytes, TRACE_PAGE_BYTES) + VERSION_SIZE;
    if ((writer->used_bytes > writer->size || writer->path != path) && !map_new_block(writer, path))
        return false;
    uint8_t *cursor = writer->block + writer->used_bytes;
    writer->used_bytes += size;
    memcpy(cursor + HEADER_SIZE, packets + HEADER_SIZE, size - HEADER_SIZE);
    memcpy(cursor + size,
           (uint8_t[]){PADDING(TRACE_PAGE_BYTES - writer->used_bytes % TRACE_PAGE_BYTES)},
           HEADER_SIZE);
    AO_nop_write(); /* for a reader on another core */
    *(volatile header *)cursor = *(const header *)packets;
    return true;
}

bool trace_file_append(const char *path, const uint8_t *packets, size_t size) {
    for (unsigned attempt = 0; attempt < WRITER_COUNT; attempt++) {
        struct writer *writer = &writers[last_writer % WRITER_COUNT];
        if (AO_int_compare_and_swap_acquire(&writer->is_claimed, false, true)) {
            bool is_appended = append_packets(writer, path, packets, size);
            AO_int_store_release(&writer->is_claimed, false);
            return is_appended;
        }
        last_writer++;
    }
    return report_failure(path, "too many threads write to it at once");
}

void trace_file_reset(void) {
    for (struct writer *writer = writers; writer < writers + WRITER_COUNT; writer++) {
        unmap_block(writer);
        *writer = (struct writer){0};
    }
}
