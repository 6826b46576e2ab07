/* Runs a child process to completion and measures its resource usage. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct command {
    const char *argv[20];
    const char *settings[12]; /* NAME=VALUE, added to our environment without LD_PRELOAD */
    const char *directory;
    unsigned timeout_seconds;
    bool captures_stderr; /* capture standard error with the output */
    FILE *stderr_file;    /* otherwise redirect it to this file, if set */
};

struct process_result {
    char output[4096]; /* truncated to this size */
    uint64_t output_hash;
    char failure[256]; /* the cause of failure, or empty */
    bool not_found;
    double wall_ns;
    double cpu_ns;
    double peak_rss_bytes;
};

/* Returns true if the process exited with status 0. */
[[nodiscard]] bool process_run(const struct command *command, struct process_result *result);

/* Touches and unmaps size_bytes of memory, if available. A virtual machine may return idle pages
 * to its host, and the next access then costs many times a normal page fault. */
void process_warm_memory(size_t size_bytes);

/* Creates an empty anonymous file that child processes inherit. */
FILE *process_create_temporary_file(void);

/* Seeks to the start of a file that a child wrote. Exits on failure. */
void process_rewind_output(FILE *file);

/* Copies the remainder of the output line that starts with "NAME " into `value`. Returns false
 * if there is none. */
bool process_get_output_field(const struct process_result *result, const char *name, char *value,
                              unsigned size);
