/* The suites, workloads and implementations. catalog.c defines them as tables. */
#pragma once

#include <stddef.h>

#include "cli/formats/metric.h"

constexpr int MAX_IMPLEMENTATIONS = 20;
constexpr int MAX_COLUMNS = 10;

struct implementation {
    const char *name;
    const char *program;         /* a workload program from the build, or */
    const char *go_package;      /* a tool of bench/go, compiled on demand */
    const char *preload;         /* the file name of a library to preload */
    const char *malloc_provider; /* prefix of the name of the file that must define malloc */
    const char *package_name;    /* the package that provides a peer; nullptr if never missing */
    const char *build_option;    /* the Meson option without which `program` is not built */
    bool is_libgc_compat;        /* preloads dusk's libgc compatibility library */
    bool is_opt_in;              /* runs only when named */
    const char *jvm_option;      /* selects the JVM collector for bench/java */
    const char *const *entries;  /* the entry points that it has; nullptr for all */
    const char *alias;           /* an alternative name for --contenders */
    const char *options;         /* appended to DUSK_OPTIONS */
    bool has_trace;              /* writes a dusk trace in a scheduled suite */
    bool private_stacks;         /* for parked goroutines; runs only with --parked or when named */
    bool is_noise_floor; /* its requests do nothing; listed last, and added to any selection */
};

struct workload {
    const char *name;
    const char *summary;
    const char *entry;   /* its name in the workload programs, if different */
    const char *command; /* an external program, run as COMMAND ENTRY SCALE; its output is hashed as
                            the checksum */
    const char *required_program; /* the program that a shell script requires */
    const char *variant;          /* suffix of the implementation's program name */
    const char *package_name;     /* the package that provides the command or builds the variant */
    const char *setting;          /* NAME=VALUE for the environment */
    const char *group;            /* if set, selected by this name instead of the suite's */
    unsigned threads;
    unsigned live_mib;          /* 0 if its live heap is not configurable */
    unsigned limit_percent;     /* live heap as a percentage of GOMEMLIMIT, with GOGC=off */
    bool is_excluded_from_mean; /* excluded from the geometric means */
};

/* Lists end with a zeroed element. */
struct suite {
    const char *name;
    const char *summary;
    const struct implementation *const
        *implementations; /* ratios are relative to the first that runs */
    const struct workload *workloads;
    enum metric shown[MAX_COLUMNS];
    enum metric compared[MAX_COLUMNS];
    unsigned runs;
    bool is_opt_in;
    bool uses_gctrace; /* its metrics come from gctrace output */
    bool is_scheduled; /* its metrics come from the timeline of scheduled requests */
    bool supports_gogc;
    enum metric details[MAX_COLUMNS]; /* the columns of a second table */
};

extern const struct suite suites[];
