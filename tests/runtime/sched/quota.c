/* A container's CPU quota on a large machine. The linker redirects dusk's system calls here. */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "runtime/tasks.h"
#include "support/process.h"

enum { CORE_COUNT = 16, QUOTA_CORE_COUNT = 3, MAX_ARGUMENT_COUNT = 6 };

static const struct file {
    const char *path, *text;
} *files;

long real_syscall(long number, ...) __asm__("__real_syscall");
long wrapped_syscall(long number, ...) __asm__("__wrap_syscall");
int wrapped_getaffinity(pid_t task, size_t size,
                        cpu_set_t *set) __asm__("__wrap_sched_getaffinity");

static long open_text(const char *text) {
    int file = memfd_create("cgroup", 0);
    REQUIRE(pwrite(file, text, strlen(text), 0) > 0);
    return file;
}

long wrapped_syscall(long number, ...) {
    long given[MAX_ARGUMENT_COUNT];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < MAX_ARGUMENT_COUNT; i++)
        given[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_openat && files && strstr((const char *)given[1], "/cgroup")) {
        for (const struct file *file = files; file->path; file++)
            if (strcmp(file->path, (const char *)given[1]) == 0)
                return open_text(file->text);
        errno = ENOENT;
        return -1;
    }
    return real_syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

int wrapped_getaffinity(pid_t, size_t size, cpu_set_t *set) {
    CPU_ZERO_S(size, set);
    for (size_t core = 0; core < CORE_COUNT; core++)
        CPU_SET_S(core, size, set);
    return 0;
}

/* The markers are one fewer than the processors, and the caller is the other thread. */
static void require_processors(unsigned count, const struct file *given) {
    files = given;
    dusk_collect();
    REQUIRE_THAT(process_count_threads() == count, "%zu", process_count_threads());
    REQUIRE((unsigned)dusk_set_max_procs(0) == count);
}

CASE(a_quota_of_version_2_sets_the_processors_and_markers) {
    require_processors(QUOTA_CORE_COUNT,
                       (struct file[]){{"/proc/self/cgroup", "0::/box\n"},
                                       {"/sys/fs/cgroup/box/cpu.max", "250000 100000\n"},
                                       {0}});
}

CASE(a_quota_of_version_1_sets_the_processors_and_markers) {
    require_processors(QUOTA_CORE_COUNT,
                       (struct file[]){{"/proc/self/cgroup", "4:cpu,cpuacct:/box\n"},
                                       {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "3000\n"},
                                       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "1000\n"},
                                       {0}});
}

CASE(without_a_quota_the_affinity_mask_sets_the_processors) {
    require_processors(CORE_COUNT, (struct file[]){{"/proc/self/cgroup", "0::/\n"}, {0}});
}
