#include "cli/bench/metadata.h"

#include <argz.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "cli/allocation.h"

static void set_and_free(struct metadata *metadata, const char *name, char *value) {
    metadata_set(metadata, name, value);
    free(value);
}

/* Sets `name` to the remainder of the first line of `path` that starts with `key`, if any. */
static void set_from_file(struct metadata *metadata, const char *name, const char *path,
                          const char *key) {
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) == 0) {
            char *value = line + strlen(key);
            value += strspn(value, "\t :=\"");
            value[strcspn(value, "\"\n")] = '\0';
            metadata_set(metadata, name, value);
            break;
        }
    }
    fclose(file);
}

static void describe_invocation(struct metadata *metadata, char **argv) {
    char *command = nullptr, date[32];
    size_t size;
    check_allocation(argz_create(argv, &command, &size) == 0 ? command : nullptr);
    argz_stringify(command, size, ' ');
    set_and_free(metadata, "command", command);
    strftime(date, sizeof date, "%FT%TZ", gmtime(&(time_t){time(nullptr)}));
    metadata_set(metadata, "date", date);
    double load;
    if (getloadavg(&load, 1) == 1)
        set_and_free(metadata, "load", format_string("%.2f", load));
}

static void describe_machine(struct metadata *metadata) {
    struct utsname system;
    cpu_set_t cores;
    set_from_file(metadata, "processor", "/proc/cpuinfo", "model name");
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        set_and_free(metadata, "cores", format_string("%d", CPU_COUNT(&cores)));
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    set_and_free(metadata, "memory", format_string("%.1f GiB", memory / 0x1p30));
    if (uname(&system) == 0) {
        metadata_set(metadata, "architecture", system.machine);
        set_and_free(metadata, "kernel", format_string("%s %s", system.sysname, system.release));
    }
    set_from_file(metadata, "system", "/etc/os-release", "PRETTY_NAME");
    set_from_file(metadata, "huge pages", "/sys/kernel/mm/transparent_hugepage/enabled", "");
    set_from_file(metadata, "governor", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
                  "");
}

static void describe_build(struct metadata *metadata) {
    char libc[64];
    metadata_set(metadata, "dusk", VERSION);
    metadata_set(metadata, "compiler", COMPILER);
    if (confstr(_CS_GNU_LIBC_VERSION, libc, sizeof libc))
        metadata_set(metadata, "libc", libc);
}

void metadata_collect(struct result_file *file, char **argv) {
    static const char *const settings[] = {"GOGC",         "GOMEMLIMIT", "GOMAXPROCS",
                                           "DUSK_OPTIONS", "GODEBUG",    nullptr};
    describe_invocation(&file->metadata[METADATA_INVOCATION], argv);
    describe_machine(&file->metadata[METADATA_MACHINE]);
    describe_build(&file->metadata[METADATA_VERSIONS]);
    for (const char *const *name = settings; *name; name++)
        if (getenv(*name))
            metadata_set(&file->metadata[METADATA_SETTINGS], *name, getenv(*name));
}
