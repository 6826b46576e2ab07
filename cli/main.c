#include <argp.h>
#include <errno.h>
#include <string.h>

#include "cli/commands.h"

const char *argp_program_version = "dusk " VERSION;

static const struct command {
    const char *name;
    char *full_name;
    int (*main)(int argc, char **argv);
} commands[] = {
    {"run", "dusk run", run_main},
    {"bench", "dusk bench", bench_main},
    {"report", "dusk report", report_main},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a command: run, bench or report");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    for (const struct command *command = commands; command->name; command++) {
        if (strcasecmp(argument, command->name) == 0) {
            char **argv = state->argv + state->next - 1;
            argv[0] = program_invocation_short_name = command->full_name;
            *(int *)state->input = command->main(state->argc - state->next + 1, argv);
            state->next = state->argc;
            return 0;
        }
    }
    argp_error(state, "unknown command '%s': use run, bench or report", argument);
    return EINVAL;
}

int main(int argc, char **argv) {
    static const struct argp parser = {
        .parser = parse_option,
        .args_doc = "COMMAND [ARGUMENT...]",
        .doc = "An allocator and a concurrent garbage collector for C.\v"
               "Commands, each with a --help of its own:\n"
               "  run     Run a program on dusk, and trace it, profile it or find its leaks\n"
               "  bench   Measure dusk beside other allocators and collectors\n"
               "  report  Summarise or draw results, traces and gctrace logs\n\n"
               "Examples:\n"
               "  dusk run -- python3 script.py\n"
               "  dusk run --leaks -- ./app\n"
               "  dusk bench pauses --json lab.json\n"
               "  dusk report lab.json -o report.html",
    };
    int status = 0;
    argp_err_exit_status = 2;
    return argp_parse(&parser, argc, argv, ARGP_IN_ORDER, nullptr, &status) ? 2 : status;
}
