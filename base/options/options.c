#include "base/options/options.h"

#include <dusk/settings.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/fatal.h"
#include "base/libc.h"
#include "base/metadata.h"
#include "base/os.h"

constexpr size_t MAX_QUOTED_LENGTH = 64;

const struct option_syntax option_boolean_syntax = {
    "0 or 1", OPTION_KEYWORDS(OPTION_BOOLEAN_KEYWORDS), OPTION_NO_UNIT, 0, 1};
const struct option_syntax option_size_or_off_syntax = {
    "a whole number of B, KiB, MiB, GiB or TiB, or off", OPTION_KEYWORDS({"off", OPTION_OFF}),
    option_byte_units, 0, PTRDIFF_MAX};
const struct option_syntax option_duration_syntax = {
    "a whole number of ms, s or m, or off", OPTION_KEYWORDS({"off", OPTION_OFF}),
    OPTION_KEYWORDS({"ms", MILLISECOND}, {"s", SECOND}, {"m", 60 * SECOND}), 1, PTRDIFF_MAX};
const struct option_syntax option_path_syntax = {.description = "a file's path, or off",
                                                 .keywords = OPTION_KEYWORDS({"off", 0})};

static const struct option_syntax proc_count_syntax = {"1 to 1024", nullptr, OPTION_NO_UNIT, 1,
                                                       OPTION_MAX_PROC_COUNT};

#define EXPAND_AND_STRINGIFY(macro) STRINGIFY(macro)
#define STRINGIFY(token) #token
#define SIGNAL_KEYWORDS(name)  \
    {#name, SIG##name}, {      \
        "SIG" #name, SIG##name \
    }
static const struct option_syntax signal_syntax = {
    "URG, USR1, USR2, PWR, XCPU, VTALRM, or a real-time signal from " EXPAND_AND_STRINGIFY(
        LIBC_FIRST_FREE_SIGNAL) " to 64",
    OPTION_KEYWORDS(SIGNAL_KEYWORDS(URG), SIGNAL_KEYWORDS(USR1), SIGNAL_KEYWORDS(USR2),
                    SIGNAL_KEYWORDS(PWR), SIGNAL_KEYWORDS(XCPU), SIGNAL_KEYWORDS(VTALRM)),
    OPTION_NO_UNIT, LIBC_FIRST_FREE_SIGNAL, 64};

OPTION_DEFINE(option_max_procs, "GOMAXPROCS", &proc_count_syntax, .variable_position = 3);
OPTION_DEFINE(option_stop_signal, "signal", &signal_syntax, .value = SIGURG);
OPTION_DEFINE(option_trace, "trace", &option_path_syntax);
OPTION_DEFINE(option_verify, "verify", &option_boolean_syntax);

/* Both are atomic. */
static AO_t is_loaded;
static void (*change_listener)(void);

/* Resolves a relative path now, because a daemon changes its working directory later. */
static bool copy_absolute_path(struct option_text text, size_t *value) {
    char *path = text.length ? metadata_alloc(PATH_MAX) : nullptr;
    if (!path || (*text.start != '/' && OS_SYSCALL(SYS_getcwd, path, PATH_MAX) < 0))
        return false;
    size_t length = strlen(path);
    *value = (size_t)path;
    return (size_t)snprintf(path + length, PATH_MAX - length, "%s%.*s", length ? "/" : "",
                            (int)text.length, text.start) < PATH_MAX - length;
}

static int get_quoted_length(struct option_text text) {
    return (int)min_size(text.length, MAX_QUOTED_LENGTH);
}

static bool parse_or_warn(const char *name, const struct option_syntax *syntax,
                          struct option_text text, size_t *value) {
    if (option_text_parse(syntax, text, value) ||
        (syntax == &option_path_syntax && copy_absolute_path(text, value)))
        return true;
    print_warning("ignoring %s=\"%.*s\": it takes %s", name, get_quoted_length(text), text.start,
                  syntax->description);
    return false;
}

bool option_read_variable(const char *name, const struct option_syntax *syntax, size_t *value) {
    struct option_text text = option_text_trim(secure_getenv(name));
    return text.length && parse_or_warn(name, syntax, text, value);
}

static struct option *find_option(struct option_text name) {
    for (struct option *option = options_begin; option < options_end; option++)
        if (option_text_equals(name, option->name))
            return option;
    return nullptr;
}

bool option_was_set(const char *name) {
    options_load();
    const struct option *option = find_option(option_text_trim(name));
    return option && AO_char_load(&option->was_set);
}

/* Returns false, after a warning, if the option is frozen at another value. */
static bool check_not_frozen(const struct option *option, size_t value) {
    const char *reason = AO_ptr_load(&option->frozen_reason);
    if (!reason || value == option_get(option))
        return true;
    print_warning("ignoring a change of %s: %s", option->name, reason);
    return false;
}

static bool set_from_text(struct option *option, struct option_text text) {
    size_t value = 0;
    if (!parse_or_warn(option->name, option->syntax, text, &value) ||
        !check_not_frozen(option, value))
        return false;
    AO_char_store(&option->was_set, true);
    /* Release: pairs with option_get_path. */
    AO_store_release(&option->value, value);
    return true;
}

/* The order in warnings: environment variables by position, and then the others by name. */
static bool is_listed_before(const struct option *a, const struct option *b) {
    if (a->variable_position == b->variable_position)
        return strcmp(a->name, b->name) < 0;
    return a->variable_position &&
           (!b->variable_position || a->variable_position < b->variable_position);
}

/* Returns the first option if previous is nullptr, and nullptr after the last. */
static const struct option *find_next_listed(const struct option *previous) {
    const struct option *next = nullptr;
    for (const struct option *option = options_begin; option < options_end; option++)
        if ((!previous || is_listed_before(previous, option)) &&
            (!next || is_listed_before(option, next)))
            next = option;
    return next;
}

static void warn_of_unknown_name(struct option_text name) {
    char names[512] = "";
    for (const struct option *option = nullptr; (option = find_next_listed(option));) {
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, "%s%s", length ? ", " : "", option->name);
    }
    print_warning("ignoring the unknown setting \"%.*s\": the settings are %s",
                  get_quoted_length(name), name.start, names);
}

static bool set_by_name(struct option_text name, struct option_text value) {
    struct option *option = find_option(name);
    if (!option)
        warn_of_unknown_name(name);
    return option && set_from_text(option, value);
}

static void read_environment(void) {
    for (struct option *option = options_begin; option < options_end; option++) {
        if (!option->variable_position)
            continue;
        struct option_text text = option_text_trim(secure_getenv(option->name));
        if (text.length)
            set_from_text(option, text);
    }
    struct option_text name, value;
    for (const char *list = secure_getenv("DUSK_OPTIONS"); option_text_next(&list, &name, &value);)
        set_by_name(name, value);
    /* Release: pairs with option_get_stop_signal. */
    AO_store_release(&is_loaded, true);
}

/* options_load reports an invalid value later. */
static void read_stop_signal(void) {
    struct option_text name, text;
    size_t value = 0;
    for (const char *list = secure_getenv("DUSK_OPTIONS"); option_text_next(&list, &name, &text);)
        if (option_text_equals(name, option_stop_signal.name) &&
            option_text_parse(&signal_syntax, text, &value))
            AO_store(&option_stop_signal.value, value);
}

int option_get_stop_signal(void) {
    if (!AO_load_acquire(&is_loaded))
        read_stop_signal();
    return (int)option_get(&option_stop_signal);
}

#ifdef __GLIBC__
/* dusk's constructors run before the one of glibc that sets environ, and malloc may be called in
 * between. */
static void initialize_environ(int, char **, char **environment) {
    if (!environ)
        environ = environment;
}

/* Precedes the start of a sanitizer in sanitizers.c, whose sigaction call freezes the stop signal.
 */
static typeof(initialize_environ) *environ_constructor
    __attribute__((section(".init_array.00099"), used)) = initialize_environ;
#endif

void options_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

void option_freeze(struct option *option, const char *reason) {
    AO_ptr_store(&option->frozen_reason, reason);
}

unsigned option_get_max_procs(void) {
    options_load();
    if (!option_get(&option_max_procs))
        AO_compare_and_swap(&option_max_procs.value, 0,
                            min_size(os_get_cpu_count(), OPTION_MAX_PROC_COUNT));
    return (unsigned)option_get(&option_max_procs);
}

void options_set_listener(void (*listener)(void)) {
    AO_ptr_store_release(&change_listener, listener);
}

static void notify_listener(void) {
    void (*listener)(void) = AO_ptr_load_acquire(&change_listener);
    if (listener)
        listener();
}

size_t option_replace(struct option *option, size_t value) {
    options_load();
    AO_char_store(&option->was_set, true);
    size_t previous = AO_swap_full(&option->value, value);
    notify_listener();
    return previous;
}

bool dusk_set_option(const char *name, const char *value) {
    options_load();
    if (!set_by_name(option_text_trim(name), option_text_trim(value)))
        return false;
    notify_listener();
    return true;
}

int dusk_set_max_procs(int count) {
    unsigned previous = option_get_max_procs();
    if (count > 0 && check_not_frozen(&option_max_procs, (size_t)count))
        option_replace(&option_max_procs, min_size((size_t)count, OPTION_MAX_PROC_COUNT));
    return (int)previous;
}
