#!/bin/sh
exec ecl --norc --shell "${0%/*}/ecl.lisp" -- "$1"
