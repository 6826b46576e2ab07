#include <criterion/criterion.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

#include "base/cpu_count.h"
#include "base/os.h"
#include "support/child.h"

/* The script lays out a cgroup mount. */
static unsigned read_quota(const char *script, const char *membership) {
    char mount[] = "cgroup.XXXXXX";
    cr_assert(mkdtemp(mount));
    struct child setup = child_run(.argv = STRINGS("sh", "-ec", script), .directory = mount);
    assert_child_succeeded(&setup);
    char *text = strdup(membership);
    unsigned count = cpu_count_read_quota(mount, text);
    struct child removed = child_run(.argv = STRINGS("rm", "-r", mount));
    free(text);
    child_free(&setup);
    child_free(&removed);
    return count;
}

Test(cpu_count, takes_the_smallest_quota_rounded_up) {
    cr_assert_eq(
        read_quota("mkdir -p a/b; echo 250000 100000 > a/cpu.max; echo 800000 100000 > a/b/cpu.max",
                   "0::/a/b\n"),
        3);
    cr_assert_eq(read_quota("echo 50000 100000 > cpu.max", "0::/outside/the/container\n"), 1);
    cr_assert_eq(read_quota("echo max 100000 > cpu.max", "0::/\n"), UINT_MAX);
    cr_assert_eq(read_quota(":", "nonsense\n\n:\n"), UINT_MAX);
}

Test(cpu_count, reads_version_1) {
    const char *script = "mkdir -p cpu/a; echo 400000 > cpu/a/cpu.cfs_quota_us; echo 100000 > "
                         "cpu/a/cpu.cfs_period_us";
    cr_assert_eq(read_quota(script, "5:memory:/b\n4:cpuacct,cpu:/a\n"), 4);
    cr_assert_eq(read_quota(script, "4:cpuset:/a\n"), UINT_MAX);
}

Test(cpu_count, follows_the_affinity_mask) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert(sched_setaffinity(0, sizeof one, &one) == 0);
    cr_assert_eq(os_get_cpu_count(), 1);
}
