#include <criterion/criterion.h>
#include <string.h>

#include "base/metadata.h"
#include "base/os.h"

Test(os, aligned_mappings_reuse_their_addresses) {
    char *first = os_map_aligned(3 * MIB, 64 * MIB);
    cr_assert(first && (uintptr_t)first % (64 * MIB) == 0);
    cr_assert(os_is_mapped((uintptr_t)first, 3 * MIB));
    cr_assert(!os_is_mapped((uintptr_t)first - OS_PAGE_SIZE, 1));
    os_unmap(first, 3 * MIB);
    cr_assert_eq(os_map_aligned(3 * MIB, 64 * MIB), first);
}

Test(os, release_zeroes_and_residency_follows) {
    char *start = os_map(4 * MIB);
    cr_assert(!os_is_mostly_resident((uintptr_t)start, 4 * MIB));
    memset(start, 1, 4 * MIB);
    cr_assert(os_is_mostly_resident((uintptr_t)start, 4 * MIB));
    cr_assert(os_release_pages(start, 4 * MIB));
    cr_assert(!os_is_mostly_resident((uintptr_t)start, 4 * MIB));
    cr_assert_eq(start[MIB], 0);
}

Test(os, failures_keep_errno) {
    char text[8];
    errno = EDOM;
    bool any = os_map(SIZE_MAX / 2) || os_map_aligned(SIZE_MAX / 4, MIB) ||
               os_release_pages((void *)1, 1) || os_read_file("/no/such/file", text, sizeof text) ||
               !os_remap((void *)1, 1, (void *)1, 2);
    int error = errno;
    cr_assert(!any && error == EDOM);
}

Test(metadata, records_are_zeroed_aligned_and_reused) {
    struct metadata_pool pool = {100, nullptr};
    char *first = metadata_pool_alloc(&pool);
    char *second = metadata_pool_alloc(&pool);
    cr_assert((uintptr_t)second % CACHE_LINE_SIZE == 0 && labs(second - first) >= 100);
    cr_assert_arr_eq(first, (char[100]){0}, 100);
    first[99] = 7;
    metadata_pool_free(&pool, first);
    cr_assert(metadata_pool_alloc(&pool) == first && first[99] == 7);
    size_t before = metadata_get_mapped_bytes();
    cr_assert(metadata_alloc(3 * MIB) &&
              metadata_get_mapped_bytes() == before + 3 * MIB + os_get_page_size());
    cr_assert_null(metadata_alloc(SIZE_MAX / 2));
}
