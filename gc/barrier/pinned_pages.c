#include "gc/barrier/pinned_pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/os.h"
#include "gc/barrier/private_file.h"

constexpr long DESCRIPTORS_PER_STEP = 16;
constexpr uint64_t SCAN_INTERVAL_PER_DURATION = 100;

static AO_t were_detected;

/* Owned by the task of the dirty page pass. */
static struct pin_evidence {
    long scanned_block_count; /* ru_inblock as the last complete scan began */
    long scanned_shared_kib;  /* shared_kib as the mappings were last searched for rings */
    bool is_rescan_pending;   /* for the reads that had completed by the end of that scan */
    uint64_t next_scan_ns;
} evidence;

/* These have the same owner. */
static struct private_file status_file, maps_file;

static struct descriptor_scan {
    long next_descriptor, descriptor_limit;
    long block_count;
    uint64_t duration_ns;
} scan;

static bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Long lines are truncated. If the file cannot be read, as when the thread that opened it has
 * exited, this closes it and returns false. */
static bool for_each_line(struct private_file *file, const char *path,
                          void (*visit)(const char *line, void *argument), void *argument) {
    if (!private_file_is_open(file)) {
        private_file_close(file);
        if (!private_file_adopt(file, OS_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)))
            return false;
    }
    static char text[4 * KIB]; /* not on the stack, which may be small */
    char line[128];
    size_t column = 0;
    long length = 0;
    for (long offset = 0;
         (length = OS_SYSCALL(SYS_pread64, file->descriptor, text, sizeof text, offset)) > 0;
         offset += length) {
        for (const char *next = text; next < text + length; next++) {
            line[column] = *next == '\n' ? '\0' : *next;
            column = *next == '\n' ? 0 : min_size(column + 1, sizeof line - 1);
            if (*next == '\n')
                visit(line, argument);
        }
    }
    if (length < 0)
        private_file_close(file);
    return length == 0;
}

struct process_status {
    long descriptor_limit;
    bool has_pinned_kib; /* false if the thread that opened the file is a zombie */
    long pinned_kib;
    long shared_kib; /* mapped, and neither private data, stack nor code: this includes rings */
};

static long parse_field(const char *line, const char *label) {
    return has_prefix(line, label) ? PRESERVE_ERRNO(strtol(line + strlen(label), nullptr, 10)) : 0;
}

static void parse_status_line(const char *line, void *argument) {
    struct process_status *status = argument;
    if (*line == 'F') {
        status->descriptor_limit += parse_field(line, "FDSize:");
    } else if (*line == 'V') {
        status->has_pinned_kib |= has_prefix(line, "VmPin:");
        status->pinned_kib += parse_field(line, "VmPin:");
        status->shared_kib += parse_field(line, "VmSize:") - parse_field(line, "VmData:") -
                              parse_field(line, "VmStk:") - parse_field(line, "VmExe:") -
                              parse_field(line, "VmLib:");
    }
}

/* The second attempt is with the calling thread's own file. */
static bool read_status(struct process_status *status) {
    for (int attempt_count = 0; attempt_count < 2; attempt_count++) {
        *status = (struct process_status){0};
        if (for_each_line(&status_file, "/proc/thread-self/status", parse_status_line, status) &&
            status->has_pinned_kib)
            return true;
        private_file_close(&status_file);
    }
    return false;
}

static void detect_ring_mapping(const char *line, void *) {
    if (strstr(line, " anon_inode:[io_uring]") || strstr(line, " /[aio]"))
        AO_store(&were_detected, true);
}

/* submit_bio adds each read to it before the device can write. */
static long get_block_read_count(void) {
    struct rusage usage;
    return PRESERVE_ERRNO(getrusage(RUSAGE_SELF, &usage)) == 0 ? usage.ru_inblock : -1;
}

bool pinned_pages_were_detected(void) {
    return AO_load(&were_detected);
}

bool pinned_pages_confirm_none(void) {
    struct process_status status;
    if (pinned_pages_were_detected() || !read_status(&status))
        return false;
    if (status.pinned_kib) {
        AO_store(&were_detected, true);
    } else if (status.shared_kib != evidence.scanned_shared_kib) {
        if (!for_each_line(&maps_file, "/proc/thread-self/maps", detect_ring_mapping, nullptr))
            return false;
        evidence.scanned_shared_kib = status.shared_kib;
    }
    return !pinned_pages_were_detected();
}

bool pinned_pages_require_rescan(void) {
    long block_count = get_block_read_count();
    bool is_required = evidence.is_rescan_pending || block_count != evidence.scanned_block_count ||
                       block_count < 0;
    evidence.is_rescan_pending = false;
    return is_required;
}

static bool is_device_that_may_pin(const char *path) {
    static const char *const non_pinning_prefixes[] = {
        "null", "zero", "full",   "random", "urandom", "tty",    "pts",       "ptmx", "console",
        "hvc",  "kmsg", "input/", "snd/",   "net/tun", "mqueue", "hugepages", "shm"};
    if (!has_prefix(path, "/dev/"))
        return false;
    for (size_t i = 0; i < COUNT_OF(non_pinning_prefixes); i++)
        if (has_prefix(path + strlen("/dev/"), non_pinning_prefixes[i]))
            return false;
    return true;
}

static bool is_xdp_socket(long descriptor) {
    int domain = 0;
    socklen_t size = sizeof domain;
    return OS_SYSCALL(SYS_getsockopt, descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
           domain == AF_XDP;
}

/* The link in /proc gives the file's type without a request to its file system, which may block. */
static void inspect_descriptor(long descriptor) {
    long flags = OS_SYSCALL(SYS_fcntl, descriptor, F_GETFL);
    if (flags < 0 || flags & O_PATH || (flags & O_ACCMODE) == O_WRONLY)
        return;
    char path[48];
    char target[32] = "";
    (void)snprintf(path, sizeof path, "/proc/thread-self/fd/%ld", descriptor);
    OS_SYSCALL(SYS_readlinkat, AT_FDCWD, path, target, sizeof target - 1);

    /* On a pipe, O_DIRECT selects packet mode. */
    if ((flags & O_DIRECT && !has_prefix(target, "pipe:")) || is_device_that_may_pin(target) ||
        has_prefix(target, "anon_inode:[io_uring]") ||
        (has_prefix(target, "socket:") && is_xdp_socket(descriptor)))
        AO_store(&were_detected, true);
}

bool pinned_pages_begin_descriptor_scan(void) {
    uint64_t start_ns = os_now_ns();
    if (start_ns < evidence.next_scan_ns)
        return false;
    scan = (struct descriptor_scan){.block_count = get_block_read_count()};
    struct process_status status;
    bool is_readable = read_status(&status);
    scan.descriptor_limit = status.descriptor_limit;
    scan.duration_ns = os_now_ns() - start_ns;
    return is_readable;
}

bool pinned_pages_continue_descriptor_scan(void) {
    uint64_t start_ns = os_now_ns();
    for (long i = 0; i < DESCRIPTORS_PER_STEP; i++)
        inspect_descriptor(scan.next_descriptor++);
    bool is_complete = scan.next_descriptor >= scan.descriptor_limit;
    if (is_complete) {
        evidence.is_rescan_pending |= scan.block_count != evidence.scanned_block_count;
        evidence.scanned_block_count = scan.block_count;
    }
    uint64_t end_ns = os_now_ns();
    scan.duration_ns += end_ns - start_ns;
    evidence.next_scan_ns = end_ns + SCAN_INTERVAL_PER_DURATION * scan.duration_ns;
    return !is_complete;
}

/* A child has copies of the pinned pages, and its ru_inblock restarts at 0. */
void pinned_pages_around_fork(enum fork_step step) {
    if (step == FORK_CHILD) {
        evidence.scanned_block_count = scan.block_count = 0;
        evidence.next_scan_ns = 0;
        private_file_close(&status_file);
        private_file_close(&maps_file);
    }
}
