#include "child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform.h"
#include "require.h"
#include "text.h"

constexpr unsigned DEFAULT_TIMEOUT_SECONDS = 60;
constexpr int EXIT_CANNOT_START = 127;

static FILE *create_temporary_file(const char *text) {
    FILE *file = tmpfile();
    REQUIRE(file && fputs(text, file) >= 0 && fseek(file, 0, SEEK_SET) == 0);
    return file;
}

static char *read_and_close(FILE *file) {
    REQUIRE(fseek(file, 0, SEEK_SET) == 0);
    char *text = text_read_stream(file);
    fclose(file);
    return text;
}

static char *format_command(const struct child_spec *spec) {
    char *text = nullptr;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream);
    for (const char *const *entry = spec->env; entry && *entry; entry++)
        fprintf(stream, "%s ", *entry);
    for (const char *const *argument = spec->argv; argument && *argument; argument++)
        fprintf(stream, "%s ", *argument);
    fclose(stream);
    return text;
}

static void apply_environment(const char *const *env) {
    for (; env && *env; env++)
        if (strchr(*env, '='))
            putenv((char *)platform_translate_path(*env));
        else
            unsetenv(*env);
}

[[noreturn]] static void exec_child(const struct child_spec *spec, FILE *in, FILE *out, FILE *err) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(fileno(in), STDIN_FILENO);
    dup2(fileno(out), STDOUT_FILENO);
    dup2(fileno(err), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    /* Meson's LD_LIBRARY_PATH would substitute dusk's libgc.so.1 for the system's. */
    apply_environment(STRINGS("LD_LIBRARY_PATH", "LD_PRELOAD", "DUSK_OPTIONS", "GOGC", "GOMEMLIMIT",
                              "GOMAXPROCS"));
    apply_environment(spec->env);
    if (spec->call) {
        spec->call();
        fflush(stdout);
        _exit(0);
    }
    const char *const *argv = platform_translate_command(spec->argv);
    if (!spec->directory || chdir(spec->directory) == 0)
        execvp(argv[0], (char *const *)argv);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(EXIT_CANNOT_START);
}

struct child child_start_spec(const struct child_spec *spec) {
    struct child child = {
        .command = format_command(spec),
        .timeout_seconds = spec->timeout_seconds ? spec->timeout_seconds : DEFAULT_TIMEOUT_SECONDS,
        .out_file = create_temporary_file(""),
        .err_file = create_temporary_file(""),
    };
    FILE *in = create_temporary_file(spec->input ? spec->input : "");
    child.pid = fork();
    REQUIRE(child.pid >= 0);
    if (child.pid == 0)
        exec_child(spec, in, child.out_file, child.err_file);
    fclose(in);
    return child;
}

static bool wait_for_exit(pid_t pid, unsigned timeout_seconds) {
    struct pollfd process = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    REQUIRE(process.fd >= 0);
    long ready = TEMP_FAILURE_RETRY(poll(&process, 1, (int)timeout_seconds * 1000));
    close(process.fd);
    return ready > 0;
}

struct child child_wait(struct child started) {
    struct child child = started;
    child.timed_out = !wait_for_exit(child.pid, child.timeout_seconds);
    if (child.timed_out)
        kill(child.pid, SIGKILL);
    int status = 0;
    struct rusage usage;
    REQUIRE(TEMP_FAILURE_RETRY(wait4(child.pid, &status, 0, &usage)) == child.pid);
    child.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    child.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child.peak_rss_bytes = (size_t)usage.ru_maxrss * 1024;
    child.out = read_and_close(child.out_file);
    child.err = read_and_close(child.err_file);
    const char *termination = child.signal ? strsignal(child.signal) : "exited";
    child.summary =
        text_format("%s(%s, status %d)\n%s", child.command,
                    child.timed_out ? "timed out" : termination, child.status, child.err);
    return child;
}

void child_free(struct child *child) {
    free(child->out);
    free(child->err);
    free(child->summary);
    free(child->command);
}
