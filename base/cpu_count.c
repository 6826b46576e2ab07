/* The number of cores that this process may use. */
#include "base/cpu_count.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"

/* Reads up to two numbers. "max" reads as 0, and so does a file that is absent. */
static void read_numbers(const char *directory, const char *name, long *first, long *second) {
    char path[PATH_MAX + 32];
    char text[64] = "";
    (void)snprintf(path, sizeof path, "%s/%s", directory, name);
    os_read_file(path, text, sizeof text);
    char *rest = nullptr;
    *first = strtol(text, &rest, 10);
    if (second)
        *second = strtol(rest, nullptr, 10);
}

static unsigned read_quota(const char *directory, bool is_unified) {
    long quota = 0;
    long period = 0;
    if (is_unified) {
        read_numbers(directory, "cpu.max", &quota, &period);
    } else {
        read_numbers(directory, "cpu.cfs_quota_us", &quota, nullptr);
        read_numbers(directory, "cpu.cfs_period_us", &period, nullptr);
    }
    return quota > 0 && period > 0 ? (unsigned)((quota + period - 1) / period) : UINT_MAX;
}

static bool has_cpu_controller(char *controllers) {
    for (char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

unsigned cpu_count_read_quota(const char *mount, char *membership) {
    size_t count = UINT_MAX;
    for (char *group; (group = strsep(&membership, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        bool is_unified = !*controllers;
        if (!is_unified && !has_cpu_controller(controllers))
            continue;
        /* A container sees its own group at the top of the mount, so the walk must reach it. */
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            char directory[PATH_MAX];
            (void)snprintf(directory, sizeof directory, "%s%s%s", mount, is_unified ? "" : "/cpu",
                           group);
            count = min_size(count, read_quota(directory, is_unified));
        }
    }
    return (unsigned)count;
}

unsigned os_get_cpu_count(void) {
    cpu_set_t allowed[8];
    size_t count = 1;
    if (PRESERVE_ERRNO(sched_getaffinity(0, sizeof allowed, allowed)) == 0)
        count = (size_t)CPU_COUNT_S(sizeof allowed, allowed);
    char membership[4096];
    if (os_read_file("/proc/self/cgroup", membership, sizeof membership))
        count = min_size(count, PRESERVE_ERRNO(cpu_count_read_quota("/sys/fs/cgroup", membership)));
    return (unsigned)count;
}
