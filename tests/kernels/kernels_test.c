#include <unistd.h>

#include "gc/case_runner.h"
#include "syscall_filter.h"

PROGRAM(denied_syscalls, "kernel-cases")

static int kernel_version;

static void exec_torture(void) {
    deny_syscalls_newer_than(kernel_version);
    execl(TORTURE, TORTURE, "1", "plain", nullptr);
    REQUIRE_THAT(false, "%s: %m", TORTURE);
}

static void run_torture_on(int version) {
    kernel_version = version;
    struct child child = child_run(.call = exec_torture, .timeout_seconds = 300);
    assert_child_succeeded(&child);
    cr_assert(strstr(child.out, " 0 tracked"), "%s", child.out);
    child_free(&child);
}

Test(torture, on_linux_5_15) {
    run_torture_on(LINUX(5, 15));
}

Test(torture, on_linux_4_0) {
    run_torture_on(LINUX(4, 0));
}
