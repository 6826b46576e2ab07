#include "base/readable_memory.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/atomic.h"
#include "base/page_reader.h"
#include "base/sanitizers.h"

/* Linux 5.14. Older headers lack the name. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* One madvise call covers a batch. If it fails, each page of the batch is probed. */
static constexpr size_t BATCH_BYTES = 256 * KIB;

enum populate_support : unsigned { POPULATE_UNKNOWN, POPULATE_SUPPORTED, POPULATE_UNSUPPORTED };

/* Any thread may write it: all compute the same value. */
static volatile unsigned populate_support;

/* The kernel loads the word to compare it. With both counts 0 it wakes and moves no waiter. */
bool memory_is_readable(uintptr_t address) {
    unsigned target = 0;
    sanitizer_ignore_begin();
    long result = OS_SYSCALL(SYS_futex, align_down(address, sizeof target),
                             FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &target, 0);
    sanitizer_ignore_end();
    return result != -EFAULT;
}

static long populate_pages(uintptr_t start, size_t size) {
    return OS_SYSCALL(SYS_madvise, start, size, MADV_POPULATE_READ);
}

/* qemu ignores the advice and reports success, so the test is that page 0 gives ENOMEM. */
static bool is_populate_supported(void) {
    unsigned support = AO_int_load(&populate_support);
    if (support == POPULATE_UNKNOWN) {
        support = populate_pages(0, os_get_page_size()) == -ENOMEM ? POPULATE_SUPPORTED
                                                                   : POPULATE_UNSUPPORTED;
        AO_int_store(&populate_support, support);
    }
    return support == POPULATE_SUPPORTED;
}

/* Most guard pages were never touched, and this test is much cheaper than opening /proc. */
static bool may_have_been_written(uintptr_t page, size_t size) {
    if (os_count_resident_bytes(page, size))
        return true;
    struct sysinfo system = {};
    OS_SYSCALL(SYS_sysinfo, &system);
    return system.freeswap != system.totalswap;
}

enum reader_state : uint8_t { READER_CLOSED, READER_OPEN, READER_FAILED };

struct traversal {
    struct range range;
    range_visitor *visit;
    uintptr_t unvisited; /* the start of the readable part that is still growing */
    enum reader_state reader_state;
    struct page_reader reader;
};

/* `pages` are unreadable, whole, and within one batch. */
static void skip_pages(struct traversal *traversal, struct range pages) {
    if (traversal->unvisited < pages.low)
        traversal->visit((struct range){traversal->unvisited, pages.low});
    traversal->unvisited = pages.high;
    if (traversal->reader_state == READER_FAILED ||
        !may_have_been_written(pages.low, pages.high - pages.low))
        return;
    if (traversal->reader_state == READER_CLOSED)
        traversal->reader_state =
            page_reader_open(&traversal->reader) ? READER_OPEN : READER_FAILED;
    if (traversal->reader_state == READER_OPEN)
        page_reader_visit(
            &traversal->reader,
            (struct range){max_size(pages.low, align_up(traversal->range.low, WORD_SIZE)),
                           min_size(pages.high, traversal->range.high)},
            traversal->visit);
}

/* madvise also fails for some readable memory, such as a device's, so only its success is final. */
static void probe_batch(struct traversal *traversal, struct range batch, size_t page_bytes) {
    if (batch.high - batch.low > page_bytes && is_populate_supported() &&
        populate_pages(batch.low, batch.high - batch.low) == 0)
        return;
    for (uintptr_t page = batch.low; page < batch.high; page += page_bytes) {
        uintptr_t first_unreadable = page;
        while (page < batch.high && !memory_is_readable(page))
            page += page_bytes;
        if (page != first_unreadable)
            skip_pages(traversal, (struct range){first_unreadable, page});
    }
}

void memory_visit_readable(struct range range, range_visitor *visit) {
    if (range.low >= range.high)
        return;
    uint64_t pagemap_entries[BATCH_BYTES / OS_PAGE_SIZE];
    struct traversal traversal = {
        .range = range,
        .visit = visit,
        .unvisited = range.low,
        .reader = {.entries = pagemap_entries, .entry_capacity = COUNT_OF(pagemap_entries)},
    };
    size_t page_bytes = os_get_page_size();
    for (uintptr_t page = align_down(range.low, page_bytes); page < range.high; page += BATCH_BYTES)
        probe_batch(&traversal, (struct range){page, min_size(page + BATCH_BYTES, range.high)},
                    page_bytes);
    if (traversal.unvisited < range.high)
        visit((struct range){traversal.unvisited, range.high});
    if (traversal.reader_state == READER_OPEN)
        page_reader_close(&traversal.reader);
}
