#include "gc/barrier/card_table.h"

#include <dusk/barrier.h>
#include <string.h>

#include "base/os.h"
#include "gc/heap/mutator.h"
#include "gc/mark/rescan.h"

constexpr size_t CARD_BYTES = (size_t)1 << DUSK_CARD_SHIFT;
constexpr size_t CARDS_PER_PAGE = PAGE_BYTES / CARD_BYTES;

constexpr size_t WORK_PER_STEP = 1024;
constexpr size_t PAGES_PER_WORK = 4;

/* Written only in a pause. The barrier writes to active_table. */
static unsigned char *active_table, *retired_table;
static bool is_active_table_used, is_retired_table_used;

bool card_table_allocate(void) {
    if (!active_table && (active_table = os_map(2 * (size_t)DUSK_CARD_COUNT))) {
        os_advise_huge_pages(active_table, 2 * (size_t)DUSK_CARD_COUNT, false);
        retired_table = active_table + DUSK_CARD_COUNT;
        mutators_set_card_table(active_table);
    }
    return active_table;
}

static unsigned char *get_page_cards(uintptr_t page) {
    return &retired_table[(page >> DUSK_CARD_SHIFT) % DUSK_CARD_COUNT];
}

static bool has_dirty_card(const unsigned char *cards) {
    static_assert(CARDS_PER_PAGE == 2 * WORD_SIZE, "a page's cards are two words");
    return ((const dusk_word *)cards)[0] | ((const dusk_word *)cards)[1];
}

static size_t scan_page(struct marker *marker, uintptr_t page) {
    struct gc_span *span = gc_span_lookup(page);
    if (!span || !span->has_old || !span->scan_descriptor)
        return 0;
    const unsigned char *cards = get_page_cards(page);
    size_t work = 0;
    for (size_t card = 0; card < CARDS_PER_PAGE; card++) {
        size_t first_card = card;
        while (card < CARDS_PER_PAGE && cards[card])
            card++;
        work += rescan_queue_range(
            marker, span, (struct range){page + first_card * CARD_BYTES, page + card * CARD_BYTES});
    }
    return work;
}

static size_t clear_page(struct marker *, uintptr_t page) {
    memset(get_page_cards(page), 0, CARDS_PER_PAGE);
    return 0;
}

/* Visits the next few pages that have a dirty card, and advances *cursor, which is 0 at the end. */
static inline size_t visit_dirty_pages(struct marker *marker, uintptr_t *cursor,
                                       size_t (*visit)(struct marker *marker, uintptr_t page)) {
    uintptr_t page = *cursor;
    uintptr_t end = phase.end_page << PAGE_SHIFT;
    while (page < end && !arena_find(page))
        page = align_down(page, ARENA_BYTES) + ARENA_BYTES;
    size_t work = 1;
    if (page < end) {
        uintptr_t start = page;
        uintptr_t step_end = min_size(end, align_down(page, ARENA_BYTES) + ARENA_BYTES);
        for (; page < step_end && work < WORK_PER_STEP; page += PAGE_BYTES)
            if (has_dirty_card(get_page_cards(page)))
                work += visit(marker, page);
        work += (page - start) / PAGE_BYTES / PAGES_PER_WORK;
    }
    *cursor = page < end ? page : 0;
    return work;
}

static uintptr_t get_heap_start(void) {
    return phase.first_page << PAGE_SHIFT;
}

static size_t run_clear_task(struct marker *marker, uintptr_t cursor) {
    size_t work = visit_dirty_pages(marker, &cursor, clear_page);
    if (cursor)
        mark_queue_push_task(run_clear_task, cursor);
    return work;
}

/* Clearing waits for the whole scan, since two pages may share their cards. */
static size_t run_scan_task(struct marker *marker, uintptr_t cursor) {
    size_t work = visit_dirty_pages(marker, &cursor, scan_page);
    mark_queue_push_task(cursor ? run_scan_task : run_clear_task,
                         cursor ? cursor : get_heap_start());
    return work;
}

void card_table_swap(bool will_mark_cards) {
    is_retired_table_used = is_active_table_used;
    is_active_table_used = will_mark_cards;
    if (is_retired_table_used) {
        unsigned char *used_table = active_table;
        active_table = retired_table;
        retired_table = used_table;
        mutators_set_card_table(active_table);
    }
}

void card_table_queue_scan(void) {
    rescan_begin_series();
    if (is_retired_table_used)
        mark_queue_push_task(phase.is_minor ? run_scan_task : run_clear_task, get_heap_start());
}
