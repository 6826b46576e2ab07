/* The kernel writes a pointer into a conservative object through a pinned page, which stays clean.
 * A case does nothing where the kernel or the file system lacks the interface that it uses. */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "hidden_list.h"

constexpr size_t PAGE_SIZE_BYTES = 4096;

static char *volatile buffer;
static size_t buffer_bytes;

static void allocate_buffer(void) {
    buffer = dusk_gc_malloc(buffer_bytes);
}

static void *allocate_aligned(size_t size) {
    char *block = dusk_gc_malloc(size + PAGE_SIZE_BYTES);
    return block + -(uintptr_t)block % PAGE_SIZE_BYTES;
}

static void create_no_holders(void) {
}

static struct {
    int descriptor;
    struct io_uring_params parameters;
    char *queues;
    struct io_uring_sqe *entry;
} ring;

static void *map_ring(off_t offset) {
    void *memory =
        mmap(nullptr, PAGE_SIZE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring.descriptor, offset);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

static bool open_ring(void) {
    ring.descriptor = (int)syscall(SYS_io_uring_setup, 1, &ring.parameters);
    if (ring.descriptor >= 0 && !ring.queues) {
        ring.queues = map_ring(IORING_OFF_SQ_RING);
        ring.entry = map_ring(IORING_OFF_SQES);
    }
    return ring.descriptor >= 0;
}

static void submit_entry(void) {
    REQUIRE(syscall(SYS_io_uring_enter, ring.descriptor, 1, 1, IORING_ENTER_GETEVENTS, 0, 0) == 1);
}

static void register_buffer(void) {
    struct iovec vector = {buffer + buffer_bytes / 2, sizeof(void *)};
    REQUIRE(syscall(SYS_io_uring_register, ring.descriptor, IORING_REGISTER_BUFFERS, &vector, 1) ==
            0);
}

static void allocate_and_register_buffer(void) {
    allocate_buffer();
    register_buffer();
}

static void read_list_into_fixed_buffer(void) {
    int pipe_ends[2];
    struct node *list = hidden_list_reveal();
    REQUIRE(pipe(pipe_ends) == 0 && write(pipe_ends[1], &list, sizeof(void *)) == sizeof(void *));
    char *destination = buffer + buffer_bytes / 2;
    *ring.entry = (struct io_uring_sqe){.opcode = IORING_OP_READ_FIXED,
                                        .fd = pipe_ends[0],
                                        .addr = (uintptr_t)destination,
                                        .len = sizeof(void *)};
    *(unsigned *)(ring.queues + ring.parameters.sq_off.tail) = 1;
    submit_entry();
    REQUIRE(*(struct node **)destination == list);
}

static void read_list_and_unregister_buffer(void) {
    read_list_into_fixed_buffer();
    REQUIRE(syscall(SYS_io_uring_register, ring.descriptor, IORING_UNREGISTER_BUFFERS, 0, 0) == 0);
}

/* The buffer is smaller than a sector, so the rescan of large objects does not cover it. */
TRACKED_CASE(a_fixed_buffer_is_written_and_unregistered_during_marking) {
    buffer_bytes = 64;
    if (!open_ring())
        return;
    hidden_list_require_survival(allocate_and_register_buffer, read_list_and_unregister_buffer);
    dusk_collect();
    REQUIRE(read_gc_stats().tracked_cycles == 1 && read_gc_stats().stopped_cycles == 1);
}

TRACKED_CASE(an_old_fixed_buffer_is_written_before_a_minor_cycle) {
    buffer_bytes = 6 * MIB; /* so that no allocation unprotects the chunk in its middle */
    if (!open_ring())
        return;
    call_and_scrub(allocate_and_register_buffer);
    driver_enable_minor_cycles();
    call_and_scrub(hidden_list_create);
    call_and_scrub(read_list_into_fixed_buffer);
    driver_start();
    hidden_list_finish_cycle();
    REQUIRE(read_gc_stats().minor_cycles == 1);
}

static void create_ring_and_read_list(void) {
    if (open_ring()) {
        register_buffer();
        driver_run_dirty_page_pass();
        read_list_into_fixed_buffer();
    } else {
        *(struct node **)buffer = hidden_list_reveal();
    }
}

TRACKED_CASE(a_ring_is_created_after_the_descriptor_scan) {
    buffer_bytes = 64;
    hidden_list_require_survival(allocate_buffer, create_ring_and_read_list);
}

/* /proc cannot be read without a free descriptor. */
TRACKED_CASE(a_fixed_buffer_is_pinned_only_while_no_descriptor_is_free) {
    buffer_bytes = 64;
    struct rlimit limit;
    if (!open_ring() || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    call_and_scrub(hidden_list_create);
    call_and_scrub(allocate_and_register_buffer);
    driver_start();
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) == 0);
    driver_mark();
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    REQUIRE(driver_is_marking() && driver_is_white(hidden_address));
    call_and_scrub(read_list_and_unregister_buffer);
    hidden_list_finish_cycle();
}

/* IORING_SETUP_NO_MMAP (Linux 6.5) pins rings that the program supplies, without counting them in
 * VmPin. Their addresses are the last field of sq_off and of cq_off. */
static void open_ring_in_collected_memory(void) {
    ring.parameters.flags = 1U << 14;
    ring.entry = allocate_aligned(PAGE_SIZE_BYTES);
    ring.queues = allocate_aligned(PAGE_SIZE_BYTES);
    memcpy((char *)(&ring.parameters.sq_off + 1) - sizeof(void *), &ring.entry, sizeof(void *));
    memcpy((char *)(&ring.parameters.cq_off + 1) - sizeof(void *), &ring.queues, sizeof(void *));
    open_ring();
}

/* The entry is an IORING_OP_NOP. Afterwards only its completion points to the list. */
static void complete_with_list_as_user_data(void) {
    ring.entry->user_data = (uintptr_t)hidden_list_reveal();
    submit_entry();
    ring.entry->user_data = 0;
}

TRACKED_CASE(a_completion_ring_in_collected_memory_is_written) {
    call_and_scrub(open_ring_in_collected_memory);
    if (ring.descriptor < 0)
        return;
    /* Before the page is protected, since this store would dirty it. */
    *(unsigned *)(ring.queues + ring.parameters.sq_off.tail) = 1;
    hidden_list_require_survival(create_no_holders, complete_with_list_as_user_data);
}

static int open_direct_file(void) {
    return open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
}

TRACKED_CASE(a_readable_direct_file_ends_tracking) {
    buffer_bytes = 64;
    if (open_direct_file() < 0)
        return;
    call_and_scrub(allocate_buffer);
    dusk_collect();
    dusk_collect();
    REQUIRE(read_gc_stats().tracked_cycles == 1 && read_gc_stats().stopped_cycles == 1);
}

TRACKED_CASE(ordinary_descriptors_do_not_end_tracking) {
    buffer_bytes = 64;
    int packet_pipe[2];
    REQUIRE(pipe2(packet_pipe, O_DIRECT) == 0 && fcntl(packet_pipe[0], F_SETFL, O_DIRECT) == 0);
    REQUIRE(open("/dev/urandom", O_RDONLY) >= 0 && open("/proc/self/exe", O_RDONLY) >= 0);
    REQUIRE(open("/dev/null", O_RDWR) >= 0 && open("/dev/zero", O_RDONLY) >= 0);
    REQUIRE(epoll_create1(0) >= 0 && eventfd(0, 0) >= 0 && timerfd_create(CLOCK_MONOTONIC, 0) >= 0);
    int sockets[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    /* A container may lack these. */
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE(terminal < 0 ||
            (unlockpt(terminal) == 0 && open(ptsname(terminal), O_RDWR | O_NOCTTY) >= 0));
    REQUIRE(open("/dev/shm", O_RDONLY) >= 0 || errno == ENOENT);
    call_and_scrub(allocate_buffer);
    dusk_collect();
    dusk_collect();
    REQUIRE(read_gc_stats().tracked_cycles == 2);
}

static void *collect_in_thread(void *unused) {
    dusk_collect();
    return unused;
}

/* The thread opens its own files in /proc, which become unreadable as it exits. */
TRACKED_CASE(pins_are_detected_after_the_first_marker_has_exited) {
    buffer_bytes = 64;
    call_and_scrub(allocate_buffer);
    join_thread(start_thread(collect_in_thread, nullptr));
    hidden_list_require_survival(allocate_buffer, create_ring_and_read_list);
}

static aio_context_t aio_context;
static int direct_file;

/* The read is long, so that its end is still in flight as the first pass protects the buffer. */
static void submit_direct_read(void) {
    char *contents = aligned_alloc(PAGE_SIZE_BYTES, buffer_bytes);
    memset(contents, 0, buffer_bytes);
    *(struct node **)(contents + buffer_bytes - sizeof(void *)) = hidden_list_reveal();
    REQUIRE(pwrite(direct_file, contents, buffer_bytes, 0) == (ssize_t)buffer_bytes);
    free(contents);
    buffer = allocate_aligned(buffer_bytes);
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PREAD,
                           .aio_fildes = (uint32_t)direct_file,
                           .aio_buf = (uintptr_t)buffer,
                           .aio_nbytes = buffer_bytes};
    memset(buffer, 0, buffer_bytes);
    REQUIRE(syscall(SYS_io_submit, aio_context, 1, &(struct iocb *){&request}) == 1);
    REQUIRE(close(direct_file) == 0);
}

static void allocate_direct_buffer(void) {
    buffer = allocate_aligned(buffer_bytes);
}

/* Protecting the page afterwards leaves it clean, as if a pass had run during the read. */
static void read_list_directly_and_close(void) {
    direct_file = open_direct_file();
    alignas(PAGE_SIZE_BYTES) char contents[PAGE_SIZE_BYTES] = {0};
    struct node *list = hidden_list_reveal();
    memcpy(contents, &list, sizeof(void *));
    struct rusage before = {0};
    struct rusage after = {0};
    getrusage(RUSAGE_SELF, &before);
    bool was_read = pwrite(direct_file, contents, sizeof contents, 0) == sizeof contents &&
                    pread(direct_file, buffer, sizeof contents, 0) == sizeof contents;
    getrusage(RUSAGE_SELF, &after);
    close(direct_file);
    if (was_read && after.ru_inblock > before.ru_inblock)
        driver_protect_page(buffer);
    else
        *(struct node **)buffer = list;
}

TRACKED_CASE(a_direct_file_is_opened_read_and_closed_during_marking) {
    buffer_bytes = PAGE_SIZE_BYTES;
    hidden_list_require_survival(allocate_direct_buffer, read_list_directly_and_close);
    dusk_collect();
    REQUIRE(read_gc_stats().tracked_cycles == 2);
}

TRACKED_CASE(a_direct_read_is_in_flight_on_a_closed_descriptor) {
    buffer_bytes = 16 * MIB;
    direct_file = open_direct_file();
    if (direct_file < 0 || syscall(SYS_io_setup, 1, &aio_context) != 0)
        return;
    call_and_scrub(hidden_list_create);
    call_and_scrub(submit_direct_read);
    driver_start();
    driver_mark();
    struct io_event event;
    REQUIRE(syscall(SYS_io_getevents, aio_context, 1, 1, &event, nullptr) == 1 &&
            event.res == (int64_t)buffer_bytes);
    hidden_list_finish_cycle();
}
