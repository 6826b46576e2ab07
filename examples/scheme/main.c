/* The command: `scheme FILE` runs a program, and `scheme` is a REPL. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "print.h"
#include "scheme.h"

constexpr size_t MAIN_STACK_SIZE_BYTES = 256 << 20;

static const char *source_name = "stdin";
static bool is_repl;
static bool has_failed; /* atomic */

[[noreturn]] static void flush_and_exit(void) {
    static dusk_mutex exit_lock;
    dusk_mutex_lock(&exit_lock);
    if (fflush(nullptr) != 0)
        err(1, "cannot write");
    exit(__atomic_load_n(&has_failed, __ATOMIC_RELAXED));
}

/* An error in any goroutine terminates a program. The REPL continues. */
static void report_error(int line, const char *prefix, const char *message) {
    __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
    fflush(stdout);
    fprintf(stderr, "%s:%d: %s%s\n", source_name, line, prefix, message);
    if (!is_repl)
        flush_and_exit();
}

static void report_from_goroutine(int line, const char *message) {
    report_error(line, "in a goroutine: ", message);
}

static bool handle_out_of_memory(size_t size) {
    raise_error(0, "out of memory, with %zu bytes requested", size);
}

static void run_forms(void *argument) {
    struct reader *reader = argument;
    bool has_prompt = is_repl && isatty(STDIN_FILENO);
    for (;;) {
        if (has_prompt)
            fputs("> ", stdout);
        if (is_repl)
            fflush(stdout);
        value result = scheme_run_next(reader);
        if (result == UNSET)
            return;
        if (is_repl && result != UNSPECIFIED) {
            struct text text = {};
            print_value(reader->form_line, &text, result, true);
            puts(text.bytes);
        }
    }
}

static void run_source(void *file) {
    struct reader reader = {file, .line = 1};
    struct dusk_panic_info panic;
    scheme_start();
    scheme_start_goroutines(report_from_goroutine);
    dusk_set_out_of_memory_hook(handle_out_of_memory);
    while (!ferror(file) && dusk_recover(run_forms, &reader, &panic)) {
        report_error((int)(intptr_t)panic.value ?: reader.form_line, "", panic.message);
        skip_rest_of_line(&reader);
    }
    flush_and_exit();
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        bool is_help_requested =
            argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));
        fputs("usage: scheme [FILE]\nWithout a file it is a REPL.\n",
              is_help_requested ? stdout : stderr);
        return is_help_requested ? 0 : 2;
    }
    is_repl = argc < 2;
    source_name = is_repl ? source_name : argv[1];
    FILE *file = is_repl ? stdin : fopen(source_name, "re");
    if (!file)
        err(1, "cannot open %s", source_name);

    /* In a goroutine, whose stack size sets the recursion limit. */
    dusk_go_with(run_source, file, &(struct dusk_go_options){.stack_size = MAIN_STACK_SIZE_BYTES});
    dusk_sleep_until(DUSK_NEVER);
}
