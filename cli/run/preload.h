/* Detects, before exec, the cases in which LD_PRELOAD would silently have no effect. */
#pragma once

#include <limits.h>

/* Returns why `library` cannot be listed in LD_PRELOAD, or nullptr. */
[[nodiscard]] const char *preload_check_path(const char *library);

struct program_inspection {
    char path[PATH_MAX];    /* the program, or for a script its interpreter */
    const char *obstacle;   /* why the loader would not preload into `path`, or nullptr */
    bool is_run_by_env;     /* `path` is the operand of env in a #! line */
    bool has_hidden_malloc; /* `path` calls a malloc of its own that it does not export */
};

/* Follows #! lines to the ELF file that `program` runs. A file that cannot be read is assumed to
 * be dynamically linked. */
void preload_inspect_program(const char *program, struct program_inspection *inspection);
