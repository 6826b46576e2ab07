/* A conservative marking of the malloc heap. It is separate from the collector's, which never reads
 * that heap.
 *
 * An allocated block with no sample record is a root: it is dusk's own, or a thread was stopped
 * while it allocated, moved or freed the block. So is every collected object, garbage included.
 *
 * A detached thread, or one in a blocking region, runs on until it next allocates or frees, and may
 * complete one such call during the search. So the search works on copies of the spans. A detached
 * thread may also move a pointer, so while one exists, marking is repeated before a block counts
 * as leaked. */
#include "profile/leak_search.h"

#include <dusk/barrier.h>

#include "base/metadata.h"
#include "base/os.h"
#include "gc/heap/span.h"
#include "gc/roots/providers.h"

#include "gc/threads/pause.h"
#include "gc/threads/stop_the_world.h"
#include "profile/leak_roots.h"

static constexpr unsigned MAX_MARK_PASSES = 4;

/* The roots that may be in dusk's metadata. The others are in pages that leak_roots.c reads. */
static constexpr unsigned METADATA_ROOT_KINDS =
    ROOT_KIND_BIT(ROOT_CLIENT) | ROOT_KIND_BIT(ROOT_FINALIZER) | ROOT_KIND_BIT(ROOT_POOL) |
    ROOT_KIND_BIT(ROOT_GOROUTINE);

/* Each indirect leak is reachable from a direct one. In a cycle, the first block found is direct.
 */
enum block_state : uint8_t {
    BLOCK_UNMARKED,
    BLOCK_REACHABLE,
    BLOCK_DIRECT_LEAK,
    BLOCK_INDIRECT_LEAK
};

struct span_copy {
    struct mspan span;
    const struct mspan *original;
    enum block_state *states;
};

struct block {
    const struct span_copy *copy;
    size_t index;
};

/* Owned by the thread that has stopped the world. Its arrays are metadata, and so are not roots. */
static struct {
    struct span_copy *spans; /* in address order */
    size_t span_count, block_count, span_capacity, block_capacity;
    bool has_overflowed; /* spans were added between counting and copying */
    enum block_state *states;
    struct block *mark_stack;
    size_t mark_stack_depth;
    struct leak_roots *roots;
    enum block_state marked_state;       /* what marking assigns */
    const enum block_state *start_state; /* of the direct leak at which marking began */
} search;

static void count_span(const struct mspan *span) {
    search.span_capacity++;
    search.block_capacity += span->block_count;
}

static void copy_span(const struct mspan *span) {
    struct span_copy copy = {*span, span, search.states + search.block_count};
    if (search.span_count == search.span_capacity ||
        search.block_count + copy.span.block_count > search.block_capacity) {
        search.has_overflowed = true;
        return;
    }
    search.spans[search.span_count++] = copy;
    search.block_count += copy.span.block_count;
}

static const struct span_copy *find_span(uintptr_t address) {
    const struct span_copy *found = search.spans;
    if (address < found->span.start)
        return nullptr;
    for (size_t count = search.span_count; count > 1; count -= count / 2)
        if (found[count / 2].span.start <= address)
            found += count / 2;
    return address - found->span.start < found->span.size ? found : nullptr;
}

/* A huge block need not be entered in all its arenas, and other mappings may share the last one. */
static bool is_heap_page(uintptr_t page) {
    const struct heap_arena *arena = arena_find(page);
    return (arena && !arena->huge) || find_span(page) || gc_span_lookup(page);
}

/* `site` is null if there is no record. A span that has been destroyed has released its records. */
static struct sample_record get_record(struct block block) {
    const struct sample_record *records = block.copy->span.sample_records;
    struct sample_record record = records ? records[block.index] : (struct sample_record){};
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return AO_ptr_load(&block.copy->original->sample_records) == records ? record
                                                                         : (struct sample_record){};
}

static struct range get_block_range(struct block block) {
    uintptr_t start = block.copy->span.start + block.index * block.copy->span.block_size;
    return (struct range){start, start + block.copy->span.block_size};
}

/* C++ points just past the count of an empty array, which is all that its block holds. */
static bool is_empty_array(struct block block) {
    return get_record(block).size == WORD_SIZE && !*(const dusk_word *)get_block_range(block).low;
}

static void mark_address(uintptr_t address, bool only_empty_array) {
    const struct span_copy *copy = find_span(address);
    if (!copy)
        return;
    const struct mspan *span = &copy->span;
    struct block block = {copy, slot_compute_index(address - span->start, span->reciprocal)};
    if (block.index >= span->block_count || !get_record(block).site ||
        (only_empty_array && !is_empty_array(block)))
        return;
    enum block_state *state = &copy->states[block.index];
    if (*state == BLOCK_UNMARKED)
        search.mark_stack[search.mark_stack_depth++] = block;
    if (*state == BLOCK_UNMARKED || (*state == BLOCK_DIRECT_LEAK && state != search.start_state))
        *state = search.marked_state;
}

static void mark_range(struct range range) {
    for (uintptr_t address = align_up(range.low, WORD_SIZE); address + WORD_SIZE <= range.high;
         address += WORD_SIZE) {
        uintptr_t word = pointer_strip_tag(*(const dusk_word *)address);
        mark_address(word, false);
        mark_address(word - 1, true);
    }
}

static void scan_block(struct range block) {
    if (block.high - block.low >= OS_PAGE_SIZE)
        leak_roots_visit_block(search.roots, block);
    else
        mark_range(block);
}

static void drain_mark_stack(void) {
    while (search.mark_stack_depth)
        scan_block(get_block_range(search.mark_stack[--search.mark_stack_depth]));
}

static bool scan_collected_span(struct gc_span *span, void *) {
    for (struct slot slot = {span, 0}; slot.index < span->slot_count; slot.index++)
        if (slot_get_mark(slot) != MARK_FREE)
            scan_block(
                (struct range){slot_get_address(slot), slot_get_address(slot) + span->slot_size});
    return true;
}

static void for_each_block(void (*visit)(struct block, enum block_state *state, struct leak_list *),
                           struct leak_list *leaks) {
    for (const struct span_copy *copy = search.spans; copy < search.spans + search.span_count;
         copy++)
        for (size_t i = 0; i < copy->span.block_count; i++)
            if (!mspan_is_free(&copy->span, i))
                visit((struct block){copy, i}, &copy->states[i], leaks);
}

static void scan_if_root(struct block block, enum block_state *state, struct leak_list *) {
    if (!get_record(block).site) {
        *state = BLOCK_REACHABLE;
        scan_block(get_block_range(block));
    }
}

static void mark_if_leaked(struct block block, enum block_state *state, struct leak_list *) {
    if (*state == BLOCK_UNMARKED) {
        *state = BLOCK_DIRECT_LEAK;
        search.start_state = state;
        scan_block(get_block_range(block));
        drain_mark_stack();
    }
}

static void append_if_leaked(struct block block, enum block_state *state, struct leak_list *leaks) {
    struct sample_record record = get_record(block);
    if (*state != BLOCK_REACHABLE && record.site)
        leaks->items[leaks->count++] = (struct leak){record, *state == BLOCK_INDIRECT_LEAK};
}

static void scan_if_reachable(struct block block, enum block_state *state, struct leak_list *) {
    if (*state == BLOCK_REACHABLE)
        scan_block(get_block_range(block));
}

static void count_if_unmarked(struct block, enum block_state *state, struct leak_list *leaks) {
    leaks->count += *state == BLOCK_UNMARKED;
}

static bool needs_another_pass(void) {
    struct leak_list unmarked = {};
    FOR_EACH_THREAD(thread) {
        if (thread->role == ROLE_DETACHED) {
            for_each_block(count_if_unmarked, &unmarked);
            break;
        }
    }
    return unmarked.count;
}

static bool mark_from_roots(void) {
    if (!leak_roots_visit_all(search.roots, is_heap_page))
        return false;
    gc_span_for_each(scan_collected_span, nullptr);
    root_providers_visit(METADATA_ROOT_KINDS, &(struct root_visitor){.visit_range = mark_range});
    for_each_block(scan_if_root, nullptr);
    drain_mark_stack();
    return true;
}

static bool classify_blocks(struct leak_list *leaks) {
    search.marked_state = BLOCK_REACHABLE;
    bool is_marked = mark_from_roots();
    for (unsigned pass = 1; is_marked && pass < MAX_MARK_PASSES && needs_another_pass(); pass++) {
        os_sleep(pass * MILLISECOND);
        for_each_block(scan_if_reachable, nullptr);
        is_marked = mark_from_roots();
    }
    if (!is_marked)
        return false;
    search.marked_state = BLOCK_INDIRECT_LEAK;
    for_each_block(mark_if_leaked, leaks);
    for_each_block(append_if_leaked, leaks);
    return true;
}

/* Untouched pages cost nothing, so each array has the capacity for the worst case. */
static bool copy_spans(struct leak_list *leaks) {
    do {
        mspan_for_each(count_span);
        search.spans = metadata_alloc((search.span_capacity + 1) * sizeof *search.spans);
        search.states = metadata_alloc(search.block_capacity + 1);
        search.mark_stack = metadata_alloc((search.block_capacity + 1) * sizeof *search.mark_stack);
        leaks->items = metadata_alloc((search.block_capacity + 1) * sizeof *leaks->items);
        if (!search.spans || !search.states || !search.mark_stack || !leaks->items)
            return false;
        search.span_count = search.block_count = 0;
        search.has_overflowed = false;
        mspan_for_each(copy_span);
    } while (search.has_overflowed);
    return true;
}

static const char *search_stopped_heap(struct leak_list *leaks) {
    if (!copy_spans(leaks))
        return "out of memory";
    if (!search.block_count)
        return nullptr;
    search.roots = leak_roots_open(mark_range);
    bool is_marked = search.roots && classify_blocks(leaks);
    if (search.roots)
        leak_roots_close(search.roots);
    return is_marked ? nullptr : "the process cannot read its own files in /proc";
}

/* Workers are never stopped, so their work locks are held to exclude the sweep. */
static bool try_search(uintptr_t result) {
    struct leak_list *leaks = (struct leak_list *)result;
    if (!world_can_stop(STOP_ALL))
        return false;
    bool is_stopped = world_stop(STOP_ALL);
    if (is_stopped) {
        thread_hold_work_locks(true);
        AO_store_full(&sample_records_are_frozen, true);
        leaks->error = search_stopped_heap(leaks);
        AO_store(&sample_records_are_frozen, false);
        thread_hold_work_locks(false);
    }
    world_resume();
    return is_stopped;
}

struct leak_list leak_search_run(void) {
    struct leak_list leaks = {.error = "a thread did not stop"};
    unsigned attempt_count = 0;
    while (!pause_with_locks(true, try_search, (uintptr_t)&leaks) &&
           !pause_has_timed_out(attempt_count))
        pause_back_off(&attempt_count);
    return leaks;
}
