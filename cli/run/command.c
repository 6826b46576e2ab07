/* dusk run: execs the program, so its exit status, signals and process ID need no forwarding. */
#include <argp.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/exec_status.h"
#include "cli/layout.h"
#include "cli/path.h"
#include "cli/run/preload.h"
#include "cli/run/profiling.h"
#include "compat/malloc/preload_check.h"

constexpr int KEY_LIBGC = 256;

static bool replaces_libgc;

static error_t parse_option(int key, char *, struct argp_state *state) {
    if (key == KEY_LIBGC) {
        replaces_libgc = true;
        return 0;
    }
    if (key == ARGP_KEY_SUCCESS && replaces_libgc && profiling_checks_leaks())
        argp_error(state, "--libgc leaves malloc alone, so it cannot be used to look for leaks");
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a program to run");
    if (key != ARGP_KEY_ARGS)
        return ARGP_ERR_UNKNOWN;
    *(char ***)state->input = state->argv + state->next;
    return 0;
}

/* The first library that defines a symbol provides it, so `library` is prepended. */
static void add_preload(const char *library) {
    const char *obstacle = preload_check_path(library);
    if (obstacle)
        errx(EXIT_INTERNAL_ERROR, "cannot preload %s: %s", library, obstacle);
    if (access(library, R_OK) != 0)
        err(EXIT_INTERNAL_ERROR, "cannot preload %s", library);
    const char *existing = getenv("LD_PRELOAD") ?: "";
    char *list;
    if (asprintf(&list, "%s%s%s", library, *existing ? ":" : "", existing) < 0 ||
        setenv("LD_PRELOAD", list, 1) != 0)
        err(EXIT_INTERNAL_ERROR, "cannot set LD_PRELOAD");
    free(list);
}

/* Exits if nothing could be preloaded into `path`. An interpreter that env finds gets only a
 * warning, since the lookup happens in env and this one only predicts it. */
static void check_program(const char *name, const char *path) {
    struct program_inspection inspection;
    preload_inspect_program(path, &inspection);
    if (inspection.obstacle && !inspection.is_run_by_env)
        errx(EXIT_CANNOT_RUN, "cannot run '%s' on dusk: %s %s", name, inspection.path,
             inspection.obstacle);
    if (inspection.obstacle)
        warnx("warning: the interpreter %s %s", inspection.path, inspection.obstacle);
    if (inspection.has_hidden_malloc && !replaces_libgc)
        warnx("warning: %s defines its own malloc and does not export it: dusk gets only the "
              "calls of its shared libraries, and those that it forwards",
              inspection.path);
}

static void enable_preload_check(void) {
    char identity[STDERR_IDENTITY_SIZE];
    if (preload_check_identify_stderr(identity) && setenv(PRELOAD_CHECK_VARIABLE, identity, 1) != 0)
        err(EXIT_INTERNAL_ERROR, "cannot set " PRELOAD_CHECK_VARIABLE);
}

int run_main(int argc, char **argv) {
    static const struct argp_child children[] = {{.argp = &profiling_parser}, {0}};
    static const struct argp_option options[] = {
        {"libgc", KEY_LIBGC, nullptr, 0,
         "Replace Boehm's libgc with dusk's collector, and leave malloc alone", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[--] PROGRAM [ARGUMENT...]",
        .children = children,
        .doc = "Run a program, and all that it starts, on dusk's malloc.\v"
               "dusk is prepended to LD_PRELOAD. A program that defines its own malloc keeps it, "
               "and a warning says so. The exit status is the "
               "program's, or 127 if it is not found, 126 if it cannot be run on dusk, and 125 if "
               "dusk itself fails.\n\n"
               "Examples:\n"
               "  dusk run -- sqlite3 shop.db 'select count(*) from orders'\n"
               "  PYTHONMALLOC=malloc dusk run -- python3 script.py\n"
               "  dusk run --libgc -- guile script.scm\n"
               "  DUSK_OPTIONS=checks=1 dusk run -- ./server --port 8080\n"
               "  dusk run --trace server.trace -- ./server\n"
               "  dusk run --heap-profile heap.pprof -- ./import data.csv\n"
               "  dusk run --leaks -- ./import data.csv\n"
               "  dusk run --leak-status 23 -- ./tests",
    };
    char **command = nullptr;
    argp_err_exit_status = EXIT_INTERNAL_ERROR;
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, nullptr, &command))
        return EXIT_INTERNAL_ERROR;

    char program[PATH_MAX];
    if (!path_search(program, command[0]))
        err(get_exec_exit_status(errno), "cannot run '%s'", command[0]);
    check_program(command[0], program);
    if (!replaces_libgc)
        enable_preload_check();
    /* To stop threads, libdusk must precede libc, whose blocking and signal calls it interposes. */
    if (replaces_libgc || profiling_checks_leaks() ||
        strcasestr(getenv("DUSK_OPTIONS") ?: "", "leak"))
        add_preload(layout_get_path(LAYOUT_LIBRARY));
    add_preload(layout_get_path(replaces_libgc ? LAYOUT_LIBGC : LAYOUT_MALLOC_LIBRARY));
    profiling_apply();
    execvp(program, command);
    if (errno == ENOENT)
        errx(EXIT_NOT_FOUND, "cannot run '%s': the interpreter that it names does not exist",
             command[0]);
    err(EXIT_CANNOT_RUN, "cannot run '%s'", command[0]);
}
