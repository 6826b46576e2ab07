#!/bin/sh
# Builds, serialises, parses and groups objects.
# shellcheck source=bench/programs/scale.sh
. "${0%/*}/scale.sh"
exec jq -n --argjson count "$(scaled 40000)" '
    [range($count) | {id: ., name: "user\(. % 997)", tags: [range(. % 5) | tostring]}]
    | tojson | fromjson | group_by(.name)
    | map({key: .[0].name, value: (map(.tags) | flatten | join(","))})
    | from_entries | map(length) | add'
