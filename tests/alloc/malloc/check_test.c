/* Each check function passes on a consistent heap, and names the violation in a corrupted one. */
#include <criterion/criterion.h>
#include <dusk.h>
#include <signal.h>
#include <string.h>

#include "alloc/malloc/heap.h"
#include "alloc/malloc/internal_heap.h"
#include "alloc/malloc/mcache.h"
#include "alloc/pages/mheap.h"
#include "support/child.h"

enum { BLOCK_SIZE = 96, BLOCK_COUNT = 2000 };

static struct mspan *owned, *partial, *cached;
static struct heap_arena *arena;
static unsigned size_class;

static void build_heap(void) {
    static void *blocks[BLOCK_COUNT];
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        blocks[i] = dusk_malloc(BLOCK_SIZE);
    for (size_t i = 0; i < BLOCK_COUNT / 2; i += 2)
        dusk_free(blocks[i]);
    void *large = dusk_malloc(300 * KIB);
    cached = mspan_find((uintptr_t)large);
    dusk_free(large);
    size_class = size_class_find_for_malloc(BLOCK_SIZE);
    owned = mcache_current->bins[size_class].span;
    partial = mspan_find((uintptr_t)blocks[1]);
    arena = arena_find(partial->start);
    cr_assert(partial->state == SPAN_PARTIAL);
    heap_check();
}

TestSuite(check, .init = build_heap);

static void assert_fatal(void (*call)(void), const char *text) {
    struct child child = child_run(.call = call);
    assert_child_aborted(&child, text);
    child_free(&child);
}

#define DETECTS(name, corruption, text) \
    static void name(void) {            \
        corruption;                     \
        heap_check();                   \
    }                                   \
    Test(check, name) {                 \
        assert_fatal(name, text);       \
    }

#define TOP (mcache_current->top[size_class])
#define LAST_PAGE (ARENA_PAGES - 1)

DETECTS(lost_span, owned->state = SPAN_FULL, "an mcache has lost its span")
DETECTS(top_out_of_range, TOP -= 1000, "a bin's top is outside the bin")
DETECTS(foreign_block, TOP[1] = internal_alloc(16), "a block of another class")
DETECTS(interior_block, TOP[1] = (char *)TOP[1] + 16, "a pointer into one")
DETECTS(stale_head, TOP++, "head is not its top block")
DETECTS(span_on_wrong_list, partial->state = SPAN_FULL, "an mcentral lists a span")
DETECTS(truncated_list, partial->next = nullptr,
        "an mcentral's last pointer is not the end of its list")
DETECTS(cached_span_on_wrong_list, cached->size *= 2, "a span cache holds a span")
DETECTS(invalid_span, owned->block_count = 0, "an invalid address, size or block count")
DETECTS(short_span, owned->block_count--, "do not fill it")
DETECTS(extra_free_bit, partial->free[partial->block_count / 64] |= (AO_t)1 << 63,
        "a bit beyond its blocks")
DETECTS(wrong_page_class, arena->page_class[arena_get_page_index(partial->start)] = 1,
        "map to something else")
DETECTS(wrong_arena_index, arena->index++, "an arena is not in the map")
DETECTS(hidden_page, arena->dirty[0] |= 1, "hint hides free pages")
DETECTS(owned_free_page, arena->page_class[LAST_PAGE] = 1, "a free page belongs to a span")
DETECTS(wrong_count, mheap_counts.in_use_bytes += PAGE_BYTES, "counts are inconsistent")
DETECTS(pages_freed_twice, mheap_free(arena->base + LAST_PAGE * PAGE_BYTES, PAGE_BYTES, 0),
        "freed twice")
DETECTS(free_of_a_collected_object, dusk_free(dusk_gc_malloc(64)), "that is a collected object")
DETECTS(free_of_a_root_block, dusk_free(dusk_root_malloc(64)), "takes dusk_root_free")
