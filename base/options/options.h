/* Settings, from the environment and from API calls.
 *
 * Each layer defines its own settings with OPTION_DEFINE, which places them in one linker section.
 * Those definitions must reference no code of their layer: they are all linked with base/, so that
 * a program that only calls malloc accepts the same DUSK_OPTIONS and still links no collector. */
#pragma once

#include "base/atomic.h"
#include "base/options/option_text.h"

/* The value of "off" and of "auto". */
constexpr size_t OPTION_OFF = SIZE_MAX;
constexpr size_t OPTION_MAX_PROC_COUNT = 1024;

/* value, frozen_reason and was_set are atomic. The other fields are constant. The size is a power
 * of two and equals the alignment, so the linker section is an array without padding. */
struct option {
    AO_t value;
    const char *name;
    const struct option_syntax *syntax;
    const char *frozen_reason;
    /* Not 0 if name is also an environment variable: its position among those, from 1. */
    unsigned char variable_position;
    volatile unsigned char was_set;
} __attribute__((aligned(64)));

#define OPTION_DECLARE(variable) extern struct option variable HIDDEN_SYMBOL
#define OPTION_DEFINE(variable, option_name, option_syntax, ...)                      \
    struct option variable __attribute__((section("dusk_options"), used, retain)) = { \
        .name = option_name, .syntax = option_syntax, __VA_ARGS__}

/* The syntaxes that several layers use. */
extern const struct option_syntax option_boolean_syntax, option_size_or_off_syntax,
    option_duration_syntax;

/* The value is the address of an absolute path that is never freed, or 0 for "off". */
extern const struct option_syntax option_path_syntax;

OPTION_DECLARE(option_max_procs);   /* 0 until option_get_max_procs computes the default */
OPTION_DECLARE(option_stop_signal); /* read it with option_get_stop_signal */
OPTION_DECLARE(option_trace);
OPTION_DECLARE(option_verify);

/* Reads the environment on the first call. Each layer calls it when it starts. */
void options_load(void);

static inline size_t option_get(const struct option *option) {
    return AO_load(&option->value);
}

/* Acquire: pairs with the release that publishes the path's bytes. nullptr for "off". */
static inline const char *option_get_path(const struct option *option) {
    return (const char *)AO_load_acquire(&option->value);
}

/* Sets the value, calls the listener, and returns the previous value. */
size_t option_replace(struct option *option, size_t value);

/* Whether the user or the program has set the option with this name. */
bool option_was_set(const char *name) PRIVATE_EXPORT(option_was_set);

/* Parses an environment variable like dusk's own. Returns false if it is unset or empty, and after
 * a warning on stderr if it is invalid. */
[[nodiscard]] bool option_read_variable(const char *name, const struct option_syntax *syntax,
                                        size_t *value) PRIVATE_EXPORT(option_read_variable);

/* Later changes are rejected with a warning that quotes reason. */
void option_freeze(struct option *option, const char *reason);

/* GOMAXPROCS, or its default. */
unsigned option_get_max_procs(void);

/* Reads only this setting from the environment: the interposers need it before any layer starts. */
int option_get_stop_signal(void);

/* Registers the collector's callback for changes by API call. */
void options_set_listener(void (*listener)(void));

/* The bounds of the linker section. */
extern struct option options_begin[] __asm__("__start_dusk_options") HIDDEN_SYMBOL;
extern struct option options_end[] __asm__("__stop_dusk_options") HIDDEN_SYMBOL;
