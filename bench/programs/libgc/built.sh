#!/bin/sh
# Sourced by the scripts whose program the build compiles. The harness sets BENCH_PROGRAMS.
built() {
    program=$BENCH_PROGRAMS/libgc/$1
    [ -e "$program" ] || {
        echo "$program was not built, since its compiler was missing. Build dusk again." >&2
        exit 1
    }
}
