/* A temporary working directory for one test. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "support/child.h"
#include "support/text.h"

extern char scratch[];

void scratch_enter(void);
void scratch_leave(void);

/* Writes an executable file, creating its parent directories. */
void scratch_write(const char *path, const char *text);

/* Runs a shell command that must succeed. The remaining arguments become $1, $2 and so on. */
#define shell(command, ...) scratch_shell(STRINGS("sh", "-ec", (command), "sh", ##__VA_ARGS__))
void scratch_shell(const char *const *argv);

/* Both free `child`. expect_output searches standard output for `text`, and expect_failure
 * standard error. */
void expect_output(struct child child, const char *text);
void expect_failure(struct child child, int status, const char *text);

#define dusk(...) child_run(.argv = STRINGS(DUSK, ##__VA_ARGS__))
