#include "alloc/pages/mheap_counts.h"

#include "alloc/pages/page_options.h"
#include "base/metadata.h"

/* So that a short-lived program releases few pages. */
constexpr size_t INITIAL_RETENTION_BUDGET_BYTES = 24 * MIB;

struct mheap_counts mheap_counts CACHE_ALIGNED = {.retention_budget_bytes =
                                                      INITIAL_RETENTION_BUDGET_BYTES};
struct lock mheap_lock CACHE_ALIGNED;

size_t mheap_get_headroom_bytes(void) {
    size_t limit =
        min_size(saturating_sub(option_get(&option_memory_limit), metadata_get_mapped_bytes()),
                 option_get(&option_heap_limit));
    return saturating_sub(limit, AO_load(&mheap_counts.in_use_bytes));
}
