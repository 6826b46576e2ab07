#!/bin/sh
# redis-benchmark, which is not preloaded, drives a server through a socket in a temporary directory.
set -eu
# shellcheck source=bench/programs/scale.sh
. "${0%/*}/scale.sh"
directory=$(mktemp -d)
redis-server --port 0 --unixsocket "$directory/socket" --dir "$directory" --save '' >/dev/null &
server=$!
unset LD_PRELOAD
trap 'kill "$server"; wait "$server"; rm -r "$directory"' EXIT
until redis-cli -s "$directory/socket" ping >/dev/null 2>&1; do
    kill -0 "$server"
    sleep 0.005
done
requests=$(scaled 300)
redis-benchmark -s "$directory/socket" -q -c 1 -P 256 -n $((requests * 256)) -r 1000000 -d 100 \
    -t set,lpush,sadd,hset,zadd >/dev/null
redis-cli -s "$directory/socket" llen mylist
