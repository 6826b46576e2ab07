#!/bin/sh
# shellcheck source=bench/programs/libgc/built.sh
. "${0%/*}/built.sh"
built neko.n
exec neko "$program" "$1"
