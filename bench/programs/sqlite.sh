#!/bin/sh
# Fills, indexes and queries a database in memory.
# shellcheck source=bench/programs/scale.sh
. "${0%/*}/scale.sh"
exec sqlite3 -init /dev/null :memory: "
    create table event as
        select value id, value * 7919 % 10007 user, printf('%.*c%d', value % 200, 'x', value) note
        from generate_series(1, $(scaled 100000));
    create index by_user on event(user, note);
    update event set note = upper(note) || user where id % 3 = 0;
    select count(*), sum(length(notes))
        from (select json_group_array(json_object('id', id, 'note', note)) notes
              from event group by user);"
