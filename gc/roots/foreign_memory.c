#include "gc/roots/foreign_memory.h"

#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "alloc/malloc/mspan.h"
#include "base/arch/context.h"
#include "base/metadata.h"
#include "base/procfs.h"
#include "gc/heap/span.h"
#include "gc/threads/memory_copy.h"

static constexpr size_t COPY_BYTES = 32 * KIB;

/* Under world_lock. It is not a global, which would be a root in a static link. */
static void *copy_buffer;

struct extent {
    uintptr_t address;
    struct range range;
};

/* Shrinks the extent to the side of [start, start + size) that its address is on. */
static void exclude_range(uintptr_t start, size_t size, void *argument) {
    struct extent *extent = argument;
    if (start > extent->address)
        extent->range.high = min_size(extent->range.high, start);
    else if (start + size <= extent->address)
        extent->range.low = max_size(extent->range.low, start + size);
}

/* The mapping at `address` if a stack could continue there, and otherwise an empty range. Without
 * /proc, any readable page counts as one. */
static struct range find_writable_part(uintptr_t address) {
    if (arena_find(address) || !memory_is_readable(address))
        return (struct range){};
    struct procfs_mapping mapping = procfs_find_mapping(address);
    uintptr_t page = align_down(address, os_get_page_size());
    if (!mapping.range.high)
        return (struct range){page, page + os_get_page_size()};
    return mapping.is_writable ? mapping.range : (struct range){};
}

/* One stack may span several mappings: mlock and madvise split them, and so does a fork followed by
 * the growth of the brk heap. */
static struct range find_writable_run(uintptr_t address, enum extent_direction direction) {
    struct range run = {address, address};
    for (struct range part;
         (part = find_writable_part(direction == EXTENT_UPWARD ? run.high : run.low - 1)).high;) {
        if (direction == EXTENT_UPWARD)
            run.high = part.high;
        else
            run.low = part.low;
    }
    return run;
}

/* The kernel merges adjacent anonymous mappings, dusk's own among them. Those hold no root, and
 * would keep garbage alive. */
static struct range find_mappings(uintptr_t address, enum extent_direction direction) {
    struct extent extent = {address, find_writable_run(address, direction)};
    for (uintptr_t arena = align_down(extent.range.low, ARENA_BYTES); arena < extent.range.high;
         arena += ARENA_BYTES)
        if (arena_find(arena))
            exclude_range(arena, ARENA_BYTES, &extent);
    metadata_for_each_mapping(exclude_range, &extent);
    return extent.range;
}

struct range foreign_memory_find_extent(uintptr_t address, enum extent_direction direction) {
    struct slot slot = slot_lookup(address);
    if (slot.span)
        return (struct range){slot_get_address(slot),
                              slot_get_address(slot) + slot.span->slot_size};
    const struct mspan *span = mspan_find_containing(address);
    if (span)
        return (struct range){span->start, span->start + span->size};
    return find_mappings(address, direction);
}

static void visit_copies(struct range range, range_visitor *visit) {
    for (uintptr_t address = align_up(range.low, WORD_SIZE); address + WORD_SIZE <= range.high;) {
        size_t size = min_size(align_down(range.high - address, WORD_SIZE), COPY_BYTES);
        size_t copied_bytes = memory_copy_readable(copy_buffer, address, size);
        visit((struct range){(uintptr_t)copy_buffer, (uintptr_t)copy_buffer + copied_bytes});
        if (copied_bytes < size)
            address = align_down(address + copied_bytes, OS_PAGE_SIZE) + OS_PAGE_SIZE;
        else
            address += size == COPY_BYTES ? size - SIGNAL_FRAME_HEADER_BYTES : size;
    }
}

/* A stack is anonymous memory. With no swap space, a page of it that is not resident is all zeros,
 * and most of a stack is never touched. */
static void visit_resident_runs(struct range range, range_visitor *visit) {
    size_t page_bytes = os_get_page_size();
    uintptr_t run_start = range.low;
    for (uintptr_t batch = align_down(range.low, page_bytes); batch < range.high;
         batch += OS_MINCORE_MAX_BYTES) {
        unsigned char residency[OS_MINCORE_MAX_BYTES / OS_PAGE_SIZE];
        size_t size = min_size(range.high - batch, OS_MINCORE_MAX_BYTES);
        if (OS_SYSCALL(SYS_mincore, batch, size, residency) != 0)
            continue;
        for (size_t offset = 0; offset < size; offset += page_bytes) {
            if (residency[offset / page_bytes] & 1)
                continue;
            visit_copies((struct range){run_start, batch + offset}, visit);
            run_start = batch + offset + page_bytes;
        }
    }
    visit_copies((struct range){run_start, range.high}, visit);
}

bool foreign_memory_prepare(void) {
    if (!copy_buffer)
        copy_buffer = metadata_alloc(COPY_BYTES);
    return copy_buffer;
}

void foreign_memory_visit(struct range range, range_visitor *visit) {
    struct sysinfo system = {};
    if (OS_SYSCALL(SYS_sysinfo, &system) == 0 && !system.totalswap)
        visit_resident_runs(range, visit);
    else
        visit_copies(range, visit);
}
