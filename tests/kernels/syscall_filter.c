#include "syscall_filter.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/require.h"

constexpr int ANY_ARGUMENTS = -1;

#define PAGEMAP_SCAN_REQUEST _IOWR('f', 16, uint64_t[12])

static const struct kernel_feature {
    int version;
    int number, index;
    unsigned value;
    int error;
} kernel_features[] = {
    {LINUX(6, 13), SYS_madvise, 2, 102 /* MADV_GUARD_INSTALL */, EINVAL},
    {LINUX(6, 7), SYS_ioctl, 1, PAGEMAP_SCAN_REQUEST, ENOTTY},
    {LINUX(6, 1), SYS_madvise, 2, 25 /* MADV_COLLAPSE */, EINVAL},
    {LINUX(5, 14), SYS_madvise, 2, 23 /* MADV_POPULATE_WRITE */, EINVAL},
    {LINUX(5, 11), SYS_epoll_pwait2, ANY_ARGUMENTS, 0, ENOSYS},
    /* Seccomp cannot read the requested features, so all of UFFDIO_API represents write protection.
     */
    {LINUX(5, 7), SYS_ioctl, 1, UFFDIO_API, EINVAL},
    {LINUX(5, 3), SYS_clone3, ANY_ARGUMENTS, 0, ENOSYS},
    {LINUX(4, 18), SYS_rseq, ANY_ARGUMENTS, 0, ENOSYS},
    {LINUX(4, 14), SYS_membarrier, ANY_ARGUMENTS, 0, EINVAL},
    {LINUX(4, 5), SYS_madvise, 2, 8 /* MADV_FREE */, EINVAL},
    {LINUX(4, 3), SYS_userfaultfd, ANY_ARGUMENTS, 0, ENOSYS},
};

/* With ANY_ARGUMENTS, the second comparison repeats the first. */
void deny_syscall_with_argument(int number, int index, unsigned value, int error) {
    unsigned number_offset = offsetof(struct seccomp_data, nr);
    unsigned argument_offset =
        offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (unsigned)index;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, number_offset),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 index == ANY_ARGUMENTS ? number_offset : argument_offset),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, index == ANY_ARGUMENTS ? (unsigned)number : value, 0,
                 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    REQUIRE_THAT(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
                     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
                 "%m");
}

void deny_syscall(int number, int error) {
    deny_syscall_with_argument(number, ANY_ARGUMENTS, 0, error);
}

void deny_syscalls_newer_than(int version) {
    for (size_t i = 0; i < sizeof kernel_features / sizeof *kernel_features; i++)
        if (kernel_features[i].version > version)
            deny_syscall_with_argument(kernel_features[i].number, kernel_features[i].index,
                                       kernel_features[i].value, kernel_features[i].error);
}
