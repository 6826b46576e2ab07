#!/bin/sh
# w3m lays out a page of tables and lists.
# shellcheck source=bench/programs/scale.sh
. "${0%/*}/../scale.sh"
LD_PRELOAD='' awk -v count="$(scaled 2500)" 'BEGIN {
    for (i = 0; i < count; i++) {
        printf "<h2>Part %d</h2><table border=1>", i
        for (row = 0; row < 5; row++)
            printf "<tr><td><b>user%d</b><td>%d &amp; some words that wrap round in a narrow cell",
                i * row, i + row
        printf "</table><ul><li><a href=\"#%d\">one</a><li><i>two</i> and %d</ul>\n", i, i % 97
    }
}' | w3m -T text/html -O UTF-8 -cols 50 -dump | LD_PRELOAD='' cksum
