#!/bin/sh
# Loads a server on loopback for 3 seconds at scale 1: wrk.sh PORT SCALE
set -eu
# wrk takes whole seconds only, and may miss a signal that would end it sooner.
seconds=$(awk -v scale="$2" 'BEGIN { print (scale < 0.5 ? 1 : int(3 * scale + 0.5)) }')
report=$(wrk --threads 1 --connections 64 --duration "$seconds" \
    --script "$(dirname "$0")/wrk.lua" --header 'Accept: text/plain' \
    --header 'User-Agent: wrk' "http://127.0.0.1:$1/bench")
printf '%s\n' "$report" | grep -E '^[a-z][^ ]* [0-9]+$'
