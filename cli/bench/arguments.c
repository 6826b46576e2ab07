#include "cli/bench/arguments.h"

#include <argp.h>
#include <err.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "cli/bench/compare.h"
#include "cli/bench/listing.h"
#include "cli/formats/extension.h"
#include "cli/layout.h"

enum {
    KEY_LIST = 256,
    KEY_CORES,
    KEY_PEERS,
    KEY_TIMEOUT,
    KEY_GOGC,
    KEY_JSON,
    KEY_RATE,
    KEY_PARKED,
    KEY_COMPARE,
    KEY_TOLERANCE
};
constexpr int MAX_REQUESTS = 20000000;

#define WHITESPACE " \t\r\n"

static const struct argp_option options[] = {
    {"workload", 'w', "LIST", 0, "Only these of the suite, separated by commas, or 'all'", 1},
    {"contenders", 'c', "LIST", 0, "Only these implementations, separated by commas, or 'all'", 1},
    {"collectors", 'c', nullptr, OPTION_ALIAS, nullptr, 1},
    {"runs", 'n', "N", 0, "Runs of each implementation (default 5; 3 for pauses and pacing)", 1},
    {"scale", 's', "FACTOR", 0, "Multiply the amount of work, but not the live heap", 1},
    {"threads", 't', "N", 0, "Share the work and the live heap among N threads", 1},
    {"live", 'l', "MIB", 0, "Size of the live heap, in MiB or with a unit, as in 2GiB", 1},
    {"gogc", KEY_GOGC, "LIST", 0, "Measure at each of these values of GOGC, such as 50,100,off", 1},
    {"cores", KEY_CORES, "N", 0, "Confine every run to N cores", 1},
    {"peers", KEY_PEERS, "PREFIX", 0, "Look in PREFIX/lib and PREFIX/bin before the system", 1},
    {"timeout", KEY_TIMEOUT, "SECONDS", 0, "Fail a run that takes longer (default 300)", 1},
    {"list", KEY_LIST, nullptr, 0, "List the suites, workloads and implementations", 1},
    {nullptr, 0, nullptr, 0, "For pauses:", 2},
    {"rate", KEY_RATE, "N", 0, "Requests a second, over all threads (default 20000)", 2},
    {"duration", 'd', "SECONDS", 0, "Length of each run, such as 10 or 500ms (default 3)", 2},
    {"parked", KEY_PARKED, "N", 0, "Goroutines parked during the run (default 0)", 2},
    {nullptr, 0, nullptr, 0, "Saved results:", 3},
    {"json", KEY_JSON, "FILE", 0, "Save the results, with the machine and the versions", 3},
    {"compare", KEY_COMPARE, nullptr, 0, "Compare two saved results, and fail if NEW is worse", 3},
    {"tolerance", KEY_TOLERANCE, "PERCENT", 0, "Ignore a change of at most PERCENT (default 5)", 3},
    {0},
};

/* A unit suffix of a numeric option. */
struct unit {
    const char *name;
    double factor;
};

static const struct unit count_units[] = {{"k", 1e3}, {"M", 1e6}, {0}};
static const struct unit percent_units[] = {{"%", 1}, {0}};
static const struct unit time_units[] = {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {0}};
static const struct unit size_units[] = {{"M", 1},     {"MB", 1},     {"MiB", 1}, {"G", 1024},
                                         {"GB", 1024}, {"GiB", 1024}, {0}};

struct range {
    double minimum, maximum;
    const struct unit *units;
    bool allows_fraction;
};
#define PARSE_NUMBER(name, ...) \
    parse_number(state, name, argument, (struct range){.minimum = __VA_ARGS__})

static double parse_unit_factor(const char *text, const struct unit *units) {
    text += strspn(text, WHITESPACE);
    size_t length = strcspn(text, WHITESPACE);
    if (text[length + strspn(text + length, WHITESPACE)])
        return NAN;
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): each table ends with a null name. */
    for (; units && units->name; units++)
        if (strlen(units->name) == length && strncasecmp(text, units->name, length) == 0)
            return units->factor;
    return length ? NAN : 1;
}

static double parse_number(struct argp_state *state, const char *option, const char *text,
                           struct range range) {
    char *end;
    double value = strtod(text, &end);
    value *= end == text ? NAN : parse_unit_factor(end, range.units);
    if (!(value >= range.minimum && value <= range.maximum) ||
        (!range.allows_fraction && fabs(value - round(value)) > 1e-6))
        argp_error(state, "--%s takes %s from %.10g to %.10g, not '%s'", option,
                   range.allows_fraction ? "a number" : "an integer", range.minimum, range.maximum,
                   text);
    return range.allows_fraction ? value : round(value);
}

/* Child processes inherit the affinity mask, and every runtime derives its thread count from it.
 * The highest-numbered cores are kept, because core 0 usually handles interrupts. */
static unsigned restrict_cores(struct argp_state *state, const char *argument) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        err(1, "cannot read the set of allowed cores");
    int count = (int)PARSE_NUMBER("cores", 1, CPU_COUNT(&cores));
    for (size_t core = 0; CPU_COUNT(&cores) > count; core++)
        CPU_CLR(core, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0)
        err(1, "cannot restrict the CPU affinity to %d cores", count);
    return (unsigned)count;
}

static void add_words(struct argp_state *state, struct string_list *words, const char *text) {
    if (!text[strspn(text, "," WHITESPACE)])
        argp_error(state, "a name is empty");
    char *copy = check_allocation(strdup(text)), *rest = copy;
    for (const char *word; (word = strtok_r(rest, "," WHITESPACE, &rest));)
        string_list_add(words, word);
    free(copy);
}

/* Normalises each value, because saved results are matched by comparing these strings. */
static void add_gogc(struct argp_state *state, struct string_list *values, const char *text) {
    struct string_list words = {0};
    if (!text[strspn(text, "," WHITESPACE)])
        argp_error(state, "--gogc takes a list such as 50,100,off");
    add_words(state, &words, text);
    for (const char *argument = nullptr; (argument = string_list_next(&words, argument));) {
        char value[16] = "off";
        if (strcasecmp(argument, value) != 0)
            snprintf(value, sizeof value, "%.0f", PARSE_NUMBER("gogc", 1, 100000, percent_units));
        string_list_add(values, value);
    }
    free(words.words);
}

static void check_names(struct argp_state *state, const struct request *request) {
    const char *name = request_find_unknown_name(request);
    if (name)
        argp_error(state, "unknown suite or workload '%s': see --list", name);
    name = request_find_unknown_workload(request);
    if (name)
        argp_error(state, "no selected suite has a workload '%s': see --list", name);
    name = request_find_unknown_implementation(request);
    if (name)
        argp_error(state, "no selected suite has an implementation '%s': see --list", name);
}

/* Rejects an option that applies to none of the selected suites, instead of ignoring it. */
static void check_applicability(struct argp_state *state, const struct request *request) {
    bool is_scheduled = false, supports_gogc = false;
    for (const struct suite *suite = suites; suite->name; suite++) {
        is_scheduled |= suite->is_scheduled && request_selects_suite(request, suite);
        supports_gogc |= suite->supports_gogc && request_selects_suite(request, suite);
    }
    if (!is_scheduled && (request->rate || request->duration_seconds || request->parked))
        argp_error(state, "--rate, --duration and --parked are for the pauses suite");
    if (!supports_gogc && request->gogc.size)
        argp_error(state, "--gogc is for the gc, pauses and scheme suites");
    if (is_scheduled &&
        request_get_rate(request) * request_get_duration_seconds(request) > MAX_REQUESTS)
        argp_error(state, "%u requests a second for %g s are more than the %d that a run records",
                   request_get_rate(request), request_get_duration_seconds(request), MAX_REQUESTS);
}

static void check_json_path(struct argp_state *state, const char *path) {
    const char *extension = extension_find_conflict(path, "json txt text log");
    if (extension)
        argp_error(state, "--json writes JSON, but '%s' ends in %s: name it FILE.json", path,
                   extension);
}

/* argp passes the operands after all options. */
static void parse_operands(struct argp_state *state, struct bench_arguments *arguments) {
    char **operands = state->argv + state->next;
    int count = state->argc - state->next;
    state->next = state->argc;
    if (arguments->compare && count == 2)
        memcpy(arguments->files, operands, sizeof arguments->files);
    for (int i = 0; !arguments->compare && i < count; i++)
        add_words(state, &arguments->request.names, operands[i]);
}

static void check_arguments(struct argp_state *state, const struct bench_arguments *arguments) {
    if (arguments->compare && (!arguments->files[1] || arguments->request.json))
        argp_error(state, "--compare takes two saved results, OLD and NEW, and measures nothing");
    if (!arguments->compare && arguments->tolerance_percent != DEFAULT_TOLERANCE_PERCENT)
        argp_error(state, "--tolerance is for --compare");
    check_names(state, &arguments->request);
    check_applicability(state, &arguments->request);
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    static char peers[PATH_MAX];
    struct bench_arguments *arguments = state->input;
    struct request *request = &arguments->request;
    switch (key) {
    case 'w':
        add_words(state, &request->workloads, argument);
        return 0;
    case 'c':
        add_words(state, &request->implementations, argument);
        return 0;
    case 'n':
        request->runs = (unsigned)PARSE_NUMBER("runs", 1, MAX_RUNS);
        return 0;
    case 's':
        request->scale = PARSE_NUMBER("scale", 0.0001, 10000, .allows_fraction = true);
        return 0;
    case 't':
        request->threads = (unsigned)PARSE_NUMBER("threads", 1, 1024);
        return 0;
    case 'l':
        request->live_mib = (unsigned)PARSE_NUMBER("live", 1, 32768, size_units);
        return 0;
    case 'd':
        request->duration_seconds =
            PARSE_NUMBER("duration", 0.001, 86400, time_units, .allows_fraction = true);
        return 0;
    case KEY_RATE:
        request->rate = (unsigned)PARSE_NUMBER("rate", 1, 10000000, count_units);
        return 0;
    case KEY_PARKED:
        request->parked = (unsigned)PARSE_NUMBER("parked", 0, 10000000, count_units);
        return 0;
    case KEY_GOGC:
        add_gogc(state, &request->gogc, argument);
        return 0;
    case KEY_CORES:
        request->cores = restrict_cores(state, argument);
        return 0;
    case KEY_TIMEOUT:
        request->timeout_seconds = (unsigned)PARSE_NUMBER("timeout", 1, 86400, time_units);
        return 0;
    case KEY_PEERS:
        request->peers = realpath(argument, peers);
        if (!request->peers)
            argp_failure(state, argp_err_exit_status, errno, "--peers '%s'", argument);
        return 0;
    case KEY_JSON:
        check_json_path(state, argument);
        request->json = argument;
        return 0;
    case KEY_COMPARE:
        arguments->compare = true;
        return 0;
    case KEY_TOLERANCE:
        arguments->tolerance_percent =
            PARSE_NUMBER("tolerance", 0, 10000, percent_units, .allows_fraction = true);
        return 0;
    case KEY_LIST:
        listing_print();
        exit(0);
    case ARGP_KEY_ARGS:
        parse_operands(state, arguments);
        return 0;
    case ARGP_KEY_END:
        check_arguments(state, arguments);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

void bench_parse_arguments(int argc, char **argv, struct bench_arguments *arguments) {
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[SUITE|WORKLOAD|all]...\n--compare OLD NEW",
        .doc = "Measure dusk beside the allocators and collectors that are installed.\v"
               "Each run is a separate process, and the implementations are interleaved. The exit "
               "status is 1 if a run fails, checksums differ, a library does not provide malloc, "
               "an implementation that you named is missing, or --compare finds a regression. It "
               "is 3 if --compare is inconclusive.\n\n"
               "Examples:\n"
               "  dusk bench                            the default suites\n"
               "  dusk bench malloc -c all              with dusk linked, too\n"
               "  dusk bench trees -c dusk,go -n 3      one row against one peer\n"
               "  dusk bench gc --gogc 50,100,400       time against memory\n"
               "  dusk bench pauses                     each of dusk's policies, and the peers\n"
               "  dusk bench pauses -l 2GiB -d 30       30 s of requests over 2 GiB\n"
               "  dusk bench pauses --parked 100k       copied stacks against private ones\n"
               "  dusk bench pauses -w forest --rate 50000 -t 2 --collectors stw,hybrid,go\n"
               "  dusk bench pauses --json new.json     for dusk report, or to compare:\n"
               "  dusk bench --compare old.json new.json",
    };
    *arguments = (struct bench_arguments){
        .request = {.scale = 1, .peers = layout_get_path(LAYOUT_PEERS)},
        .tolerance_percent = DEFAULT_TOLERANCE_PERCENT,
    };
    if (argp_parse(&parser, argc, argv, 0, nullptr, arguments))
        exit(argp_err_exit_status);
}
