#include "cli/bench/process.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/bench/output_lines.h"
#include "cli/exec_status.h"

static uint64_t read_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static double convert_timeval_to_ns(struct timeval time) {
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

[[noreturn]] static void exec_child(const struct command *command, int output) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    if (command->captures_stderr)
        dup2(output, STDERR_FILENO);
    else if (command->stderr_file)
        dup2(fileno(command->stderr_file), STDERR_FILENO);
    unsetenv("LD_PRELOAD");
    for (const char *const *setting = command->settings; *setting; setting++)
        putenv((char *)*setting);
    if (chdir(command->directory) == 0)
        execvp(command->argv[0], (char **)command->argv);
    _exit(get_exec_exit_status(errno));
}

/* Returns false on timeout. */
static bool wait_for_exit(pid_t child, unsigned timeout_seconds) {
    struct pollfd exited = {(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0};
    int ready =
        exited.fd < 0 ? -1 : ppoll(&exited, 1, &(struct timespec){timeout_seconds, 0}, nullptr);
    if (ready < 0)
        err(1, "cannot wait for a workload");
    close(exited.fd);
    return ready;
}

void process_rewind_output(FILE *file) {
    if (fseek(file, 0, SEEK_SET) != 0)
        err(1, "cannot seek in a workload's output");
}

static void read_output(int output, struct process_result *result) {
    FILE *file = fdopen(output, "r");
    if (!file)
        err(1, "cannot read a workload's output");
    process_rewind_output(file);
    result->output_hash = 0xcbf29ce484222325;
    size_t length = 0;
    for (int byte; (byte = getc(file)) != EOF;) {
        result->output_hash = (result->output_hash ^ (unsigned)byte) * 0x100000001b3;
        if (length < sizeof result->output - 1)
            result->output[length++] = (char)byte;
    }
    fclose(file);
}

bool process_run(const struct command *command, struct process_result *result) {
    *result = (struct process_result){0};
    int output = memfd_create("output", MFD_CLOEXEC);
    /* The child's peak RSS starts at our current RSS, so trim the heap. With vfork or
     * posix_spawn it would start at our peak RSS. */
    malloc_trim(0);
    uint64_t start_ns = read_clock_ns();
    pid_t child = output < 0 ? -1 : fork();
    if (child < 0)
        err(1, "cannot start %s", command->argv[0]);
    if (!child)
        exec_child(command, output);
    bool has_exited = wait_for_exit(child, command->timeout_seconds);
    if (!has_exited)
        kill(child, SIGKILL);
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0)
        err(1, "cannot wait for %s", command->argv[0]);
    result->wall_ns = (double)(read_clock_ns() - start_ns);
    result->cpu_ns = convert_timeval_to_ns(usage.ru_utime) + convert_timeval_to_ns(usage.ru_stime);
    result->peak_rss_bytes = (double)usage.ru_maxrss * 1024;
    read_output(output, result);

    char *failure = result->failure;
    size_t size = sizeof result->failure;
    result->not_found = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND;
    if (!has_exited)
        snprintf(failure, size, "was still running after %u s (see --timeout)",
                 command->timeout_seconds);
    else if (WIFSIGNALED(status))
        snprintf(failure, size, "was killed by a signal: %s", strsignal(WTERMSIG(status)));
    else if (status)
        snprintf(failure, size, "exited with status %d", WEXITSTATUS(status));
    return !*failure;
}

void process_warm_memory(size_t size_bytes) {
    char *memory =
        mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, size_bytes, MADV_HUGEPAGE);
    for (size_t offset = 0, page_size = (size_t)getpagesize(); offset < size_bytes;
         offset += page_size)
        ((volatile char *)memory)[offset] = 1;
    munmap(memory, size_bytes);
}

/* A memfd, so that a workload never blocks on disk I/O. */
FILE *process_create_temporary_file(void) {
    int descriptor = memfd_create("scratch", 0);
    FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "r");
    if (!file || fcntl(descriptor, F_SETFL, O_APPEND) != 0)
        err(1, "cannot create a temporary file");
    return file;
}

bool process_get_output_field(const struct process_result *result, const char *name, char *value,
                              unsigned size) {
    const char *found = output_find_field(result->output, name);
    if (found)
        snprintf(value, size, "%.*s", (int)strcspn(found, "\n"), found);
    return found;
}
