#include "alloc/pages/thp_policy.h"

#include "alloc/pages/mheap_counts.h"
#include "alloc/pages/page_options.h"
#include "base/os.h"

/* With less in use, a huge page would be too large a share of the RSS. */
constexpr size_t MIN_HEAP_BYTES = 4 * MIB;
constexpr size_t MIN_BUDGET_BYTES = 16 * MIB;

/* The last range that was denied huge pages is the sample. If it is later found resident, further
 * ranges get huge pages until they have used up budget_bytes, which doubles the heap. Both are
 * under mheap_lock. */
static struct {
    uintptr_t start;
    size_t size;
} sample_range;
static size_t budget_bytes;

bool thp_policy_should_enable(uintptr_t start, size_t size, unsigned use) {
    size_t in_use = mheap_counts.in_use_bytes;
    if (!option_get(&option_huge_pages) || use & PAGES_SPARSE ||
        in_use + size <= MIN_HEAP_BYTES + OS_HUGE_PAGE_SIZE)
        return false;
    if (use & (PAGES_DENSE | PAGES_COLLECTED))
        return use & PAGES_DENSE;
    if (size > budget_bytes && sample_range.size) {
        if (os_is_mostly_resident(sample_range.start, sample_range.size))
            budget_bytes = MIN_BUDGET_BYTES +
                           max_size(in_use + mheap_counts.retained_bytes, sample_range.size);
        sample_range.size = 0;
    }
    if (size <= min_size(budget_bytes, mheap_get_headroom_bytes())) {
        budget_bytes -= size;
        return true;
    }
    sample_range.start = start;
    sample_range.size = size;
    return false;
}
