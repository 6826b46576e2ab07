/* Runs a child program and records its output and exit status. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

/* A null-terminated array of strings. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* The child inherits this process's environment, without the loader's and dusk's variables. */
struct child_spec {
    const char *const *argv; /* argv[0] is looked up in PATH */
    const char *const *env;  /* "NAME=value" adds or replaces, and "NAME" removes */
    const char *input;       /* the text on stdin */
    const char *directory;
    unsigned timeout_seconds; /* 0 means 60 */
    void (*call)(void);       /* instead of argv: runs in a forked child, which then exits */
};

struct child {
    char *out;
    char *err;
    int status;     /* the exit status, or -1 after a signal */
    int signal;     /* the signal that killed it, or 0 */
    bool timed_out; /* if so, it was killed with SIGKILL */
    size_t peak_rss_bytes;
    char *summary; /* the command, its exit status and its stderr, for a failure message */

    pid_t pid;
    char *command;
    unsigned timeout_seconds;
    FILE *out_file;
    FILE *err_file;
};

/* For example: child_run(.argv = STRINGS("ls", "-l"), .env = STRINGS("LC_ALL=C")). A program that
 * cannot be started exits with 127 and prints the reason. A child is killed when the thread that
 * started it exits. */
#define child_run(...) child_wait(child_start(__VA_ARGS__))
#define child_start(...) child_start_spec(&(struct child_spec){__VA_ARGS__})

struct child child_start_spec(const struct child_spec *spec);

/* The timeout counts from this call. */
struct child child_wait(struct child started);

static inline bool child_succeeded(const struct child *child) {
    return child->status == 0;
}

void child_free(struct child *child);

/* For Criterion tests. */
#define assert_child_succeeded(child) cr_assert(child_succeeded(child), "%s", (child)->summary)
#define assert_child_stderr_contains(child, text) \
    cr_assert(strstr((child)->err, text), "expected \"%s\" from %s", text, (child)->summary)
#define assert_child_aborted(child, text)                              \
    do {                                                               \
        cr_assert((child)->signal == SIGABRT, "%s", (child)->summary); \
        assert_child_stderr_contains(child, text);                     \
    } while (0)
