/* The cgroup parser of os_get_cpu_count. */
#pragma once

/* The smallest CPU quota, in whole cores rounded up, on the groups in `membership` (the text of
 * /proc/self/cgroup, which is modified) and their ancestors under `mount`. UINT_MAX if there is
 * none. */
unsigned cpu_count_read_quota(const char *mount, char *membership);
