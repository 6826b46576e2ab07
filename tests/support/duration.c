#include "duration.h"

#include <stdlib.h>
#include <string.h>

#include "require.h"

constexpr long DEFAULT_SOAK_SECONDS = 600;
constexpr long MAX_SECONDS = 100'000'000;

long duration_parse_seconds(const char *text) {
    if (strcmp(text, "soak") == 0 && !(text = getenv("DUSK_SOAK_SECONDS")))
        return DEFAULT_SOAK_SECONDS;
    char *end = nullptr;
    long seconds = strtol(text, &end, 10);
    REQUIRE_THAT(seconds > 0 && seconds <= MAX_SECONDS && strspn(end, " \r\n") == strlen(end),
                 "duration \"%s\" is not an integer from 1 to %ld seconds", text, MAX_SECONDS);
    return seconds;
}
