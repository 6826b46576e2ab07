#include "platform.h"

#include <stdlib.h>
#include <string.h>

#include "require.h"
#include "text.h"

#define BUILD_PREFIX BUILD_ROOT "/"

const char *platform_translate_path(const char *text) {
    const char *platform_build = getenv("DUSK_PLATFORM_BUILD");
    const char *match = platform_build ? strstr(text, BUILD_PREFIX) : nullptr;
    if (!match)
        return text;
    return text_format("%.*s%s%s", (int)(match - text), text, platform_build,
                       match + strlen(BUILD_ROOT));
}

const char *const *platform_translate_command(const char *const *argv) {
    const char *emulator = getenv("DUSK_PLATFORM_EMULATOR");
    size_t count = 0;
    while (argv[count])
        count++;
    const char **command = calloc(count + 2, sizeof *command), **next = command;
    REQUIRE(command);
    for (; *argv; argv++) {
        if (emulator && *emulator && strstr(*argv, BUILD_PREFIX) == *argv) {
            *next++ = emulator;
            emulator = nullptr;
        }
        *next++ = platform_translate_path(*argv);
    }
    return command;
}

bool platform_should_skip(const char *name) {
    const char *skips = getenv("DUSK_PLATFORM_SKIPS");
    char *entry = text_format("|%s|", name);
    bool is_listed = skips && strstr(skips, entry);
    free(entry);
    return is_listed;
}
