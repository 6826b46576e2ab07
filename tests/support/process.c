#include "process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "require.h"

static int open_or_fail(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE_THAT(file >= 0, "%s: %m", path);
    return file;
}

static size_t read_field(const char *path, const char *label) {
    char text[8192];
    int file = open_or_fail(path);
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    REQUIRE(length > 0);
    text[length] = '\0';
    const char *found = strstr(text, label);
    REQUIRE_THAT(found, "%s in %s", label, path);
    return strtoull(found + strlen(label), nullptr, 10);
}

/* smaps_rollup walks the page tables, while the counters in `status` may lag. */
size_t process_get_rss_bytes(void) {
    return read_field("/proc/self/smaps_rollup", "\nRss:") * 1024;
}

size_t process_get_huge_page_bytes(void) {
    return read_field("/proc/self/smaps_rollup", "\nAnonHugePages:") * 1024;
}

size_t process_count_threads(void) {
    return read_field("/proc/self/status", "\nThreads:");
}

size_t process_count_mappings(void) {
    char text[4096];
    int file = open_or_fail("/proc/self/maps");
    size_t line_count = 0;
    for (ssize_t length; (length = read(file, text, sizeof text)) > 0;)
        for (ssize_t i = 0; i < length; i++)
            line_count += text[i] == '\n';
    close(file);
    return line_count;
}
