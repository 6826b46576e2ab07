#!/bin/sh
# Sourced by the other scripts, whose one argument is the scale.
scale=$1

# A count at that scale, and at least 1.
scaled() {
    LD_PRELOAD='' awk -v count="$1" -v scale="$scale" 'BEGIN { printf "%d\n", count * scale + 1 }'
}
