/* Runs a program in each linkage with dusk. */
#pragma once

#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#include "support/child.h"
#include "support/text.h"

#define PRELOAD "LD_PRELOAD=" MALLOC_LIBRARY

enum linkage { LINKAGE_PRELOADED, LINKAGE_SHARED, LINKAGE_STATIC, LINKAGE_COUNT };

#define FOR_EACH_LINKAGE(linkage) for (enum linkage linkage = 0; linkage < LINKAGE_COUNT; linkage++)

struct scenario_run {
    const char *scenario;
    const char *argument;
    const char *program;       /* "contract" unless given */
    const char *setting;       /* NAME=VALUE */
    const char *setup_command; /* a shell command, such as a ulimit or a cd */
};

char *linkage_get_path(enum linkage linkage, const char *program);
struct child linkage_run(enum linkage linkage, struct scenario_run run);

#define assert_passes(...) linkage_assert_passes((struct scenario_run){.scenario = __VA_ARGS__})
void linkage_assert_passes(struct scenario_run run);

/* A temporary directory. */
char *create_scratch_directory(void);
void remove_scratch_directory(char *directory);
