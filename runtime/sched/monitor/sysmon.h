/* The system monitor: a thread that needs no processor and that no pause stops. It preempts,
 * retakes processors, releases idle memory and reports deadlock. It touches no root. */
#pragma once

/* Does nothing after the first call, or with sysmon=0. The caller is outside the runtime. */
void sysmon_start(void);

/* In a child process. */
void sysmon_reset_after_fork(void);
