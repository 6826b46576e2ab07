/* Detects the writes that write protection does not report: those through pinned pages.
 *
 * The kernel pins a page for writing by taking a write fault on it, so the page becomes dirty then.
 * Afterwards the kernel or a device writes to it without using the page tables. If a pass protects
 * the page while it is pinned, those later writes leave it clean. Linux does not say which pages
 * are pinned, so the collector uses per-process evidence:
 *
 * 1. The process has a means of pinning pages, and tracking ends:
 *    - VmPin is not 0: RDMA, iommufd, vDPA.
 *    - It has an io_uring or an AIO context. Their requests can outlive the descriptor that they
 * were submitted on, and VmPin omits the fixed buffers of a privileged process.
 *    - It has opened a file for reading with O_DIRECT, an AF_XDP socket, or a device that is not
 *      known to copy its data: VFIO, GPUs, SCSI generic.
 * 2. It has submitted block reads since the last descriptor scan began, possibly through an
 * O_DIRECT descriptor that no scan has seen. Each pass then rescans the large objects, up to and
 * including the pass after the next scan.
 *
 * A write that lands after the last pause has checked is harmless in that cycle: the program cannot
 * learn of it until it resumes, and until then it keeps the target reachable in some other way.
 *
 * Only the task of the dirty page pass calls these, except for pinned_pages_were_detected. */
#pragma once

#include "base/fork.h"

/* Direct I/O transfers whole sectors. */
constexpr size_t MIN_DIRECT_IO_BYTES = 512;

/* Whether tracking has ended. That is permanent: a process that has pinned pages once is likely to
 * do so again, possibly for less time than there is between two checks. */
bool pinned_pages_were_detected(void);

/* Checks VmPin and the mapped rings. Returns false if tracking has ended, or /proc is unreadable.
 */
[[nodiscard]] bool pinned_pages_confirm_none(void);

/* Once in each pass: whether the objects of MIN_DIRECT_IO_BYTES or more must count as dirty. */
[[nodiscard]] bool pinned_pages_require_rescan(void);

/* Scans the process's descriptors in short steps, before the first pass of a cycle. Each returns
 * whether another step is needed. Scans are skipped so that they take at most 1% of the time. */
[[nodiscard]] bool pinned_pages_begin_descriptor_scan(void);
[[nodiscard]] bool pinned_pages_continue_descriptor_scan(void);

void pinned_pages_around_fork(enum fork_step step);
