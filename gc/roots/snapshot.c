#include "gc/roots/snapshot.h"

#include <dusk/barrier.h>

#include "base/sanitizers.h"
#include "gc/heap/phase.h"
#include "gc/mark/root_buffer.h"
#include "gc/roots/providers.h"
#include "gc/threads/stop_the_world.h"

/* Owned by the thread that has stopped the world. */
static struct root_buffer pause_buffer;
static size_t scanned_bytes;
static struct root_sizes first_snapshot_sizes;

static THREAD_LOCAL struct root_buffer deferred_buffer;
static THREAD_LOCAL size_t unflushed_deferred_bytes;
static AO_t deferred_bytes; /* of this cycle; changed atomically */

bool root_snapshot_prepare(void) {
    if (root_providers_prepare())
        return true;
    world_abandon_stop();
    return false;
}

/* Most words are outside the heap's bounds, and omitting them keeps the copy small. It reads whole
 * cache lines, which is safe since a line never crosses a page. */
DUSK_INLINE void copy_heap_pointers(struct root_buffer *buffer, struct range range) {
    struct range heap = phase_get_heap_bounds();
    const word_pair first = {heap.low, heap.low};
    const word_pair last = {heap.high - 1, heap.high - 1};
    uintptr_t start = align_up(range.low, WORD_SIZE);
    uintptr_t end = align_down(range.high, WORD_SIZE);
    unsigned word_mask = 0xff & 0xffU << start % CACHE_LINE_SIZE / WORD_SIZE;
    for (uintptr_t line = align_down(start, CACHE_LINE_SIZE); start < end && line < end;
         line += CACHE_LINE_SIZE, word_mask = 0xff) {
        for (unsigned candidates =
                 word_mask & ~cpu_find_words_outside((const word_pair *)line, first, last);
             UNLIKELY(candidates); candidates &= candidates - 1) {
            const dusk_word *word = (const dusk_word *)line + __builtin_ctz(candidates);
            if ((uintptr_t)word >= end)
                return;
            root_buffer_push(buffer, pointer_strip_tag(*word));
        }
    }
}

static void copy_in_pause(struct range range) {
    scanned_bytes += range.high - range.low;
    copy_heap_pointers(&pause_buffer, range);
}

void root_snapshot_flush_deferred(void) {
    if (unflushed_deferred_bytes && !phase_is_remark())
        AO_fetch_and_add(&deferred_bytes, unflushed_deferred_bytes);
    unflushed_deferred_bytes = 0;
    root_buffer_flush(&deferred_buffer);
}

void root_snapshot_copy_deferred(struct range range) {
    unflushed_deferred_bytes += range.high - range.low;
    sanitizer_ignore_begin();
    copy_heap_pointers(&deferred_buffer, range);
    sanitizer_ignore_end();
}

void root_snapshot_take(void) {
    root_buffer_discard_retained();
    struct root_visitor visitor = {.visit_range = copy_in_pause};
    scanned_bytes = 0;
    root_providers_snapshot(ROOT_KINDS_STACK, &visitor);
    size_t stack_bytes = scanned_bytes;
    root_providers_snapshot(ROOT_KINDS_NON_STACK, &visitor);
    root_buffer_flush(&pause_buffer);
    if (!phase_is_remark())
        first_snapshot_sizes = (struct root_sizes){stack_bytes, scanned_bytes - stack_bytes};
}

struct root_sizes root_snapshot_end_cycle(void) {
    first_snapshot_sizes.stack_bytes += AO_swap_full(&deferred_bytes, 0);
    return first_snapshot_sizes;
}
