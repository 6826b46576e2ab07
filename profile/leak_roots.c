/* An unmodified program may keep pointers anywhere: in its own arenas, on the stacks of coroutines,
 * in pages that it has since made read-only. So every page that the process has written is a root,
 * except for dusk's own and the unused part of each thread's stack. The registers of stopped
 * threads are on their stacks. */
#include "profile/leak_roots.h"

#include "alloc/malloc/exited_stacks.h"
#include "alloc/pages/class_maps.h"
#include "alloc/pages/heap_arena.h"
#include "base/interpose.h"
#include "base/metadata.h"
#include "base/module.h"
#include "base/page_reader.h"
#include "base/procfs.h"
#include "gc/roots/stacks.h"

static constexpr size_t PAGES_PER_READ = 4096;

/* Allocated as metadata, so that it is not a root itself. */
struct leak_roots {
    struct page_reader reader;
    range_visitor *visit;
    size_t exited_stack_count;
    struct range exited_stacks[EXITED_STACKS_MAX];
    uint64_t pagemap_entries[PAGES_PER_READ];
};

/* Finds the lowest excluded range that overlaps `within`. */
struct exclusion_search {
    struct range within, lowest;
};

static void exclude_range(uintptr_t start, size_t size, void *argument) {
    struct exclusion_search *search = argument;
    if (size && start + size > search->within.low && start < search->lowest.low)
        search->lowest = (struct range){start, start + size};
}

/* The part of the thread's current stack below its stack pointer, or an empty range. */
static struct range get_unused_stack(const struct thread *thread, struct range mapping) {
    if (!stack_is_readable(thread))
        return (struct range){};
    uintptr_t stack_pointer = thread == thread_self             ? thread->entry_stack_pointer
                              : thread->state == THREAD_STOPPED ? (uintptr_t)thread->signal_context
                                                                : thread->blocked_stack_pointer;
    struct range stack = range_contains(thread->goroutine_stack, stack_pointer)
                             ? thread->goroutine_stack
                             : thread->stack;
    if (thread->is_main && range_contains(mapping, stack.high - 1) && !thread->goroutine_stack.high)
        stack.low = min_size(stack.low, mapping.low);
    /* Another stack may be an array on this one, which is then in use below stack_pointer. */
    if (!range_contains(stack, stack_pointer) ||
        range_contains(thread->signal_stack, stack_pointer) || thread->switched_stack_pointer)
        return (struct range){};
    return (struct range){stack.low, align_down(stack_pointer, WORD_SIZE)};
}

/* Returns an empty range at within.high if there is none. */
static struct range find_next_exclusion(const struct leak_roots *roots, struct range within) {
    struct exclusion_search search = {within, {within.high, within.high}};
    struct module_segment dusk_data;
    if (interpose_is_shared_library && module_find_segment((uintptr_t)arena_map, &dusk_data))
        exclude_range(dusk_data.low, dusk_data.high - dusk_data.low, &search);
    exclude_range((uintptr_t)arena_map, sizeof arena_map, &search);
    exclude_range((uintptr_t)&class_maps, sizeof class_maps, &search);
    metadata_for_each_mapping(exclude_range, &search);
    FOR_EACH_THREAD(thread) {
        struct range unused = get_unused_stack(thread, within);
        exclude_range(unused.low, unused.high - unused.low, &search);
    }
    for (size_t i = 0; i < roots->exited_stack_count; i++) {
        struct range stack = roots->exited_stacks[i];
        if (range_contains(within, stack.high))
            exclude_range(stack.low, stack.high - stack.low, &search);
    }
    return search.lowest;
}

static bool visit_mapping(struct range remaining, const char *permissions, void *argument) {
    struct leak_roots *roots = argument;
    roots->reader.is_shared_mapping = permissions[3] == 's';
    if (permissions[0] != 'r' || (roots->reader.is_shared_mapping && permissions[1] != 'w'))
        return true;
    while (remaining.low < remaining.high) {
        struct range excluded = find_next_exclusion(roots, remaining);
        if (remaining.low < excluded.low)
            page_reader_visit(&roots->reader, (struct range){remaining.low, excluded.low},
                              roots->visit);
        remaining.low = align_up(excluded.high, WORD_SIZE);
    }
    return true;
}

static void add_exited_stack(uintptr_t start, size_t size, void *argument) {
    struct leak_roots *roots = argument;
    roots->exited_stacks[roots->exited_stack_count++] = (struct range){start, start + size};
}

struct leak_roots *leak_roots_open(range_visitor *visit) {
    struct leak_roots *roots = metadata_alloc(sizeof *roots);
    if (!roots)
        return nullptr;
    roots->visit = visit;
    roots->reader =
        (struct page_reader){.entries = roots->pagemap_entries, .entry_capacity = PAGES_PER_READ};
    return page_reader_open(&roots->reader) ? roots : nullptr;
}

void leak_roots_close(const struct leak_roots *roots) {
    page_reader_close(&roots->reader);
}

bool leak_roots_visit_all(struct leak_roots *roots, bool (*is_heap_page)(uintptr_t page)) {
    roots->reader.should_skip = is_heap_page;
    roots->exited_stack_count = 0;
    exited_stacks_visit(roots->reader.memory_descriptor, add_exited_stack, roots);
    return procfs_for_each_mapping(visit_mapping, roots);
}

void leak_roots_visit_block(struct leak_roots *roots, struct range block) {
    roots->reader.should_skip = nullptr;
    page_reader_visit(&roots->reader, block, roots->visit);
}
