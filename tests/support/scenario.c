#include "scenario.h"

#include <stdio.h>
#include <string.h>

const char *scenario_argument;

int scenario_main(int argc, char **argv, const struct scenario *table, size_t count) {
    for (size_t i = 0; i < count && argc > 1; i++) {
        if (strcmp(argv[1], table[i].name) == 0) {
            scenario_argument = argv[2];
            table[i].run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO [ARGUMENT], where SCENARIO is one of:\n", argv[0]);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "  %s\n", table[i].name);
    return 2;
}
