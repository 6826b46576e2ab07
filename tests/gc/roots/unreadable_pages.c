/* Roots with a page that cannot be read. The words on either side of it are still roots. */
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "mapped.h"
#include "probe.h"

/* Enough for three pages of any size, at any alignment. */
static constexpr size_t AREA_BYTES = 256 * KIB;

/* Advice for madvise, from Linux 6.13. */
static constexpr int GUARD_INSTALL = 102;
static constexpr int GUARD_REMOVE = 103;

static size_t get_page_bytes(void) {
    return (size_t)getpagesize();
}

static char *get_inner_page(const volatile void *area) {
    return (char *)(((uintptr_t)area / get_page_bytes() + 2) * get_page_bytes());
}

static void check_neighbours(char *page) {
    void **before = (void **)page - 1;
    void **after = (void **)(page + get_page_bytes());
    watch neighbours[] = {watch_new_in(before), watch_new_in(after)};
    REQUIRE_KEPT(neighbours[0]);
    REQUIRE_KEPT(neighbours[1]);
    *before = *after = nullptr;
    REQUIRE_FREED(neighbours[0]);
    REQUIRE_FREED(neighbours[1]);
}

static void check_area(const volatile void *area) {
    char *page = get_inner_page(area);
    watch inside = watch_new_in((void **)page + 1);
    REQUIRE(mprotect(page, get_page_bytes(), PROT_NONE) == 0);
    check_neighbours(page);
    REQUIRE_KEPT(inside);
    REQUIRE(mprotect(page, get_page_bytes(), PROT_READ | PROT_WRITE) == 0);

    if (madvise(page, get_page_bytes(), GUARD_INSTALL) == 0) {
        check_neighbours(page);
        REQUIRE(madvise(page, get_page_bytes(), GUARD_REMOVE) == 0);
    }

    /* A file's page that lies past its end gives SIGBUS. */
    int empty_file = memfd_create("empty", MFD_CLOEXEC);
    REQUIRE(mmap(page, get_page_bytes(), PROT_READ, MAP_SHARED | MAP_FIXED, empty_file, 0) == page);
    check_neighbours(page);

    REQUIRE(munmap(page, get_page_bytes()) == 0);
    check_neighbours(page);
    REQUIRE(mmap(page, get_page_bytes(), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
}

static char global_area[AREA_BYTES];

CASE(a_global_may_have_an_unreadable_page, .options = "verify=1") {
    check_area(global_area);
}

static thread_local char thread_local_area[AREA_BYTES];

static void *check_thread_local_area(void *) {
    check_area(thread_local_area);
    return nullptr;
}

CASE(a_thread_local_may_have_an_unreadable_page, .options = "verify=1") {
    check_thread_local_area(nullptr);
}

/* There glibc puts the thread-locals in the stack's mapping. */
CASE(another_threads_thread_local_may_have_an_unreadable_page) {
    join_thread(start_thread(check_thread_local_area, nullptr));
}

CASE(a_root_block_may_have_an_unreadable_page, .options = "verify=1") {
    check_area(dusk_root_malloc(AREA_BYTES));
}

CASE(a_registered_range_may_have_an_unreadable_page, .options = "verify=1") {
    void *area = map_unscanned(AREA_BYTES);
    dusk_root_add_range(area, AREA_BYTES);
    dusk_root_add_range(get_inner_page(area) + 64, 64);
    check_area(area);
}

CASE(a_registered_stack_may_have_an_unreadable_page) {
    void *area = map_unscanned(AREA_BYTES);
    dusk_root_add_stack(area, AREA_BYTES);
    check_area(area);
}

static void report_area(void *area, dusk_tracer *tracer) {
    dusk_trace_range(tracer, area, AREA_BYTES);
}

CASE(a_reported_range_may_have_an_unreadable_page) {
    void *area = map_unscanned(AREA_BYTES);
    dusk_root_add_function(report_area, area);
    check_area(area);
}

CASE(a_guard_page_needs_no_descriptor) {
    dusk_collect();
    char *page = get_inner_page(global_area);
    *page = 1;
    REQUIRE(mprotect(page, get_page_bytes(), PROT_NONE) == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){}) == 0);
    check_neighbours(page);
}
