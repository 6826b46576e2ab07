#include "base/page_reader.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/os.h"

/* Bits of an entry in /proc/PID/pagemap. */
static constexpr uint64_t PAGEMAP_PRESENT = 1ULL << 63;
static constexpr uint64_t PAGEMAP_SWAPPED = 1ULL << 62;
static constexpr uint64_t PAGEMAP_FILE_OR_SHARED = 1ULL << 61;

static long open_for_reading(const char *path) {
    return OS_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

void page_reader_close(const struct page_reader *reader) {
    OS_SYSCALL(SYS_close, reader->memory_descriptor);
    OS_SYSCALL(SYS_close, reader->pagemap_descriptor);
}

bool page_reader_open(struct page_reader *reader) {
    reader->memory_descriptor = open_for_reading("/proc/thread-self/mem");
    if (reader->memory_descriptor < 0)
        return false;
    reader->pagemap_descriptor = open_for_reading("/proc/thread-self/pagemap");
    if (reader->pagemap_descriptor < 0)
        OS_SYSCALL(SYS_close, reader->memory_descriptor);
    return reader->pagemap_descriptor >= 0;
}

static void copy_and_visit(const struct page_reader *reader, struct range range,
                           void (*visit)(struct range copy)) {
    uintptr_t copy[OS_PAGE_SIZE / WORD_SIZE];
    for (uintptr_t address = range.low; address < range.high; address += sizeof copy) {
        long length = OS_SYSCALL(SYS_pread64, reader->memory_descriptor, copy,
                                 min_size(range.high - address, sizeof copy), address);
        if (length > 0)
            visit((struct range){(uintptr_t)copy, (uintptr_t)copy + (size_t)length});
    }
}

static bool should_read(const struct page_reader *reader, uintptr_t page, uint64_t entry) {
    return entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED) &&
           (reader->is_shared_mapping || !(entry & PAGEMAP_FILE_OR_SHARED)) &&
           !(reader->should_skip && reader->should_skip(page));
}

void page_reader_visit(const struct page_reader *reader, struct range range,
                       void (*visit)(struct range copy)) {
    size_t page_bytes = os_get_page_size();
    for (uintptr_t page = align_down(range.low, page_bytes); page < range.high;) {
        size_t page_count =
            min_size((range.high - page + page_bytes - 1) / page_bytes, reader->entry_capacity);
        long length = OS_SYSCALL(SYS_pread64, reader->pagemap_descriptor, reader->entries,
                                 page_count * WORD_SIZE, page / page_bytes * WORD_SIZE);
        if (length <= 0)
            return;
        for (size_t i = 0; i < (size_t)length / WORD_SIZE; i++, page += page_bytes) {
            struct range part = {max_size(page, range.low),
                                 min_size(page + page_bytes, range.high)};
            if (should_read(reader, page, reader->entries[i]))
                copy_and_visit(reader, part, visit);
        }
    }
}
