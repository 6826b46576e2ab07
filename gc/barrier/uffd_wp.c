#include "gc/barrier/uffd_wp.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/os.h"
#include "base/process_barrier.h"
#include "base/sanitizers.h"
#include "gc/barrier/pinned_pages.h"
#include "gc/barrier/private_file.h"

/* The kernel's interface, which the headers of older systems lack. */
constexpr int USER_MODE_ONLY = 1;
enum : uint64_t { FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };
enum : uint64_t { SCAN_WP_MATCHING = 1, SCAN_CHECK_WPASYNC = 2, CATEGORY_WRITTEN = 2 };

struct scan_region {
    uint64_t start, end, categories;
};

struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, required, any_of, returned;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)

/* Under the lock. Its holders also hold their work locks, so fork need not take it. */
static struct lock lock;
static struct private_file userfault, pagemap;
static bool is_refused;

/* opened is the result of the system call that opened the file. Resource exhaustion is transient,
 * so it does not set is_refused. */
static bool adopt_descriptor(struct private_file *file, long opened) {
    is_refused |= opened < 0 && opened != -EMFILE && opened != -ENFILE && opened != -ENOMEM;
    return private_file_adopt(file, opened);
}

static void close_descriptors(void) {
    private_file_close(&userfault);
    private_file_close(&pagemap);
}

static bool open_descriptors(void) {
    /* Valgrind would print a warning about the system call. */
    if (is_refused || sanitizer_has_valgrind())
        return false;
    if (private_file_is_open(&userfault) && private_file_is_open(&pagemap))
        return true;
    close_descriptors();
    if (adopt_descriptor(&userfault, OS_SYSCALL(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY)) &&
        adopt_descriptor(&pagemap, OS_SYSCALL(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap",
                                              O_RDONLY | O_CLOEXEC))) {
        struct uffdio_api api = {.api = UFFD_API,
                                 .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
        struct scan_request empty_request = {.size = sizeof empty_request};
        long error = OS_SYSCALL(SYS_ioctl, userfault.descriptor, UFFDIO_API, &api);
        error =
            error ? error : OS_SYSCALL(SYS_ioctl, pagemap.descriptor, SCAN_PAGES, &empty_request);
        if (!error && process_barrier_register())
            return true;
        is_refused = private_file_is_open(&userfault) && private_file_is_open(&pagemap);
    }
    close_descriptors();
    return false;
}

/* The lock is not held across the ioctls, which fail harmlessly on any other kind of file. */
static bool get_descriptors(int *userfault_fd, int *pagemap_fd) {
    lock_acquire(&lock, RANK_SPAN_LISTS);
    bool is_open = open_descriptors();
    *userfault_fd = userfault.descriptor;
    *pagemap_fd = pagemap.descriptor;
    lock_release(&lock, RANK_SPAN_LISTS);
    return is_open;
}

bool uffd_wp_is_available(void) {
    int unused = 0;
    return !pinned_pages_were_detected() && get_descriptors(&unused, &unused);
}

static bool unprotect_pages(int userfault_fd, struct range pages) {
    struct uffdio_writeprotect request = {{pages.low, pages.high - pages.low}, 0};
    return OS_SYSCALL(SYS_ioctl, userfault_fd, UFFDIO_WRITEPROTECT, &request) == 0;
}

void uffd_wp_unprotect(struct range pages) {
    int userfault_fd = 0;
    int unused = 0;
    if (get_descriptors(&userfault_fd, &unused))
        unprotect_pages(userfault_fd, pages);
}

/* Some kernels leave pages marked as protected after a userfaultfd closes, even through later
 * writes. So a mapping whose marks cannot be cleared is unregistered again. */
static bool register_mapping(int userfault_fd, struct range mapping) {
    struct uffdio_register request = {.range = {mapping.low, mapping.high - mapping.low},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    if (OS_SYSCALL(SYS_ioctl, userfault_fd, UFFDIO_REGISTER, &request) != 0)
        return false;
    if (unprotect_pages(userfault_fd, mapping))
        return true;
    OS_SYSCALL(SYS_ioctl, userfault_fd, UFFDIO_UNREGISTER, &request.range);
    return false;
}

static long scan_pages(int pagemap_fd, struct range pages, struct dirty_page_list *dirty) {
    struct scan_region regions[MAX_DIRTY_RANGES] = {0};
    struct scan_request request = {.size = sizeof request,
                                   .flags = SCAN_WP_MATCHING | SCAN_CHECK_WPASYNC,
                                   .start = pages.low,
                                   .end = pages.high,
                                   .regions = (uintptr_t)regions,
                                   .region_count = MAX_DIRTY_RANGES,
                                   .required = CATEGORY_WRITTEN,
                                   .returned = CATEGORY_WRITTEN};
    long count = OS_SYSCALL(SYS_ioctl, pagemap_fd, SCAN_PAGES, &request);
    for (long i = 0; i < count; i++)
        dirty->ranges[i] = (struct range){regions[i].start, regions[i].end};
    dirty->count = (size_t)count;
    dirty->end = request.walk_end;
    return count;
}

void uffd_wp_take_dirty_pages(struct range pages, struct range mapping,
                              struct dirty_page_list *dirty) {
    int userfault_fd = 0;
    int pagemap_fd = 0;
    long count = -1;
    if (get_descriptors(&userfault_fd, &pagemap_fd)) {
        count = scan_pages(pagemap_fd, pages, dirty);
        /* The failed scan may have protected some pages, but register_mapping undoes that. */
        if (count == -EPERM && register_mapping(userfault_fd, mapping))
            count = scan_pages(pagemap_fd, pages, dirty);
    }
    if (count < 0)
        *dirty = (struct dirty_page_list){1, {pages}, pages.high};
    if (count)
        process_barrier();
}

void uffd_wp_around_fork(enum fork_step step) {
    pinned_pages_around_fork(step);
    if (step == FORK_CHILD)
        close_descriptors();
}
