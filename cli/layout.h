/* Paths of the files that the command uses. The command is linked twice, for the build directory
 * and for installation. Each binary holds paths relative to its own directory, so a prefix is
 * relocatable. */
#pragma once

enum layout_item {
    LAYOUT_LIBRARY,
    LAYOUT_MALLOC_LIBRARY,
    LAYOUT_LIBGC,
    LAYOUT_BENCH_PROGRAMS,
    LAYOUT_BENCH_SOURCES, /* the Go and Java ports, and the scripts */
    LAYOUT_PEERS,
    LAYOUT_COUNT
};

/* Returns an absolute path, which need not exist. */
const char *layout_get_path(enum layout_item item);
