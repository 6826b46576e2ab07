/* The main of a child program: `PROGRAM NAME [ARGUMENT]` runs one scenario in a new process.
 *
 *     static void frees_twice(void) { ... REQUIRE(...); }
 *     SCENARIO_MAIN(SCENARIO(frees_twice), SCENARIO(another))
 */
#pragma once

#include <stddef.h>

#include "require.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function) {#function, function}

#define SCENARIO_MAIN(...)                                                               \
    int main(int argc, char **argv) {                                                    \
        static const struct scenario table[] = {__VA_ARGS__};                            \
        return scenario_main(argc, argv, table, sizeof table / sizeof(struct scenario)); \
    }

/* ARGUMENT, or NULL. */
extern const char *scenario_argument;

/* Returns 0 once the scenario returns. For an unknown name it lists them all and returns 2. */
int scenario_main(int argc, char **argv, const struct scenario *table, size_t count);
