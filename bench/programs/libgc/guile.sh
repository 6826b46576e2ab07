#!/bin/sh
# shellcheck source=bench/programs/libgc/built.sh
. "${0%/*}/built.sh"
built guile.go
exec guile-3.0 -q -c '(load-compiled (caddr (command-line)))' "$1" "$program"
