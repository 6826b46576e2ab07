#include "alloc/malloc/sample_record.h"

#include <string.h>

#include "alloc/malloc/malloc_options.h"
#include "base/fatal.h"
#include "base/lock.h"
#include "base/metadata.h"
#include "base/os.h"

#define POOL(order) {sizeof(struct sample_record) << (order), nullptr}

static struct metadata_pool pools[] = {POOL(2), POOL(4), POOL(6), POOL(8), POOL(10)};

static_assert(SPAN_MAX_BLOCKS <= 1 << 10, "the last pool fits any span");

static struct metadata_pool *find_pool(const struct mspan *span) {
    struct metadata_pool *pool = pools;
    while (pool->size < span->block_count * sizeof(struct sample_record))
        pool++;
    return pool;
}

static void clear_record(struct sample_record *record) {
    struct allocation_site *site = record->site;
    if (site) {
        AO_ptr_store(&record->site, nullptr);
        sites_remove_sample(site, record->size);
    }
}

static bool ensure_records(struct mspan *span) {
    if (AO_ptr_load_acquire(&span->sample_records))
        return true;
    struct sample_record *records = metadata_pool_alloc(find_pool(span));
    if (!records)
        return false;
    memset(records, 0, span->block_count * sizeof *records);
    if (!AO_compare_and_swap_full((AO_t *)&span->sample_records, 0, (AO_t)records))
        metadata_pool_free(find_pool(span), records);
    return true;
}

static size_t get_block_index(const struct mspan *span, const void *block) {
    return slot_compute_index((uintptr_t)block - span->start, span->reciprocal);
}

AO_t sample_records_are_frozen;

/* The leak search may need a lock that this thread holds. */
static NOINLINE void wait_until_unfrozen(void) {
    __builtin_unwind_init();
    while (AO_load(&sample_records_are_frozen) && !thread_locks.held_ranks)
        os_sleep(MILLISECOND);
}

static inline void wait_if_frozen(void) {
    if (UNLIKELY(AO_load(&sample_records_are_frozen)))
        wait_until_unfrozen();
}

void *sample_records_add(void *block, size_t size, uintptr_t min_stack_address) {
    wait_if_frozen();
    if (!block || sites_find_next_sample(SITE_MANUAL, size, size) != 0)
        return block;
    struct mspan *span = mspan_find((uintptr_t)block);
    if (ensure_records(span)) {
        struct sample_record *record = &span->sample_records[get_block_index(span, block)];
        /* A thread whose bins were still open may have freed the previous block without clearing
         * its record. */
        clear_record(record);
        record->size = size;
        AO_ptr_store_release(&record->site, sites_add_sample(SITE_MANUAL, size, min_stack_address));
    }
    return block;
}

void sample_records_remove(const void *block) {
    wait_if_frozen();
    const struct mspan *span = mspan_find((uintptr_t)block);
    struct sample_record *records = span ? AO_ptr_load_acquire(&span->sample_records) : nullptr;
    if (records && get_block_index(span, block) < span->block_count)
        clear_record(&records[get_block_index(span, block)]);
}

void sample_records_destroy(struct mspan *span) {
    struct sample_record *records = span->sample_records;
    AO_ptr_store(&span->sample_records, nullptr);
    for (size_t i = 0; i < span->block_count; i++)
        clear_record(&records[i]);
    metadata_pool_free(find_pool(span), records);
}

bool sample_records_have_leak_report;

__attribute__((destructor(101))) static void warn_if_leak_report_is_missing(void) {
    options_load();
    if ((option_get(&option_leaks) || option_get(&option_leak_status)) &&
        !sample_records_have_leak_report)
        print_warning("cannot look for leaks: this static link lacks the collector; link with "
                      "libdusk.so, or with -Wl,--undefined=dusk_collect");
}
