#!/bin/sh
# shellcheck source=bench/programs/libgc/built.sh
. "${0%/*}/built.sh"
built crystal-program
exec "$program" "$1"
