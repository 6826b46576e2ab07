/* Real programs give the same results with and without the preload, and dusk's report shows that it
 * was used. */
#include <stdlib.h>

#include "linkage.h"

/* The script runs in an empty directory, and prefixes each program under test with under_test. */
static struct child run_script(const char *script, const char *preload) {
    char *directory = create_scratch_directory();
    char *full_script =
        text_format("under_test() { env \"$PRELOAD_SETTING\" "
                    "DUSK_OPTIONS=stats=json,stats_file=\"$REPORTS/%%p.json\" \"$@\"; }\n"
                    "export REPORTS=$PWD; mkdir work; cd work\n%s\n"
                    "cat /dev/null $(find \"$REPORTS\" -maxdepth 1 -name '*.json') |"
                    "  jq -s 'map(.peak_in_use) | max // 0' >&2",
                    script);
    char *preload_setting = text_format("PRELOAD_SETTING=%s", preload);
    struct child child =
        child_run(.argv = STRINGS("sh", "-ec", full_script), .directory = directory,
                  .env = STRINGS(preload_setting, "SOURCES=" SOURCES, "LC_ALL=C"),
                  .timeout_seconds = 180);
    assert_child_succeeded(&child);
    free(preload_setting);
    free(full_script);
    remove_scratch_directory(directory);
    return child;
}

static void assert_same_output(const char *script, size_t min_heap_bytes) {
    struct child on_libc = run_script(script, "LD_PRELOAD=");
    struct child on_dusk = run_script(script, PRELOAD);
    cr_assert_str_not_empty(on_libc.out);
    cr_assert_str_eq(on_dusk.out, on_libc.out);
    cr_assert_str_eq(on_libc.err, "0\n");
    cr_assert_geq(strtoul(on_dusk.err, nullptr, 10), min_heap_bytes, "%s", on_dusk.summary);
    child_free(&on_libc);
    child_free(&on_dusk);
}

constexpr size_t MIB = (size_t)1 << 20;

Test(programs, python) {
    assert_same_output("PYTHONMALLOC=malloc under_test /usr/bin/python3 -c '\n"
                       "import concurrent.futures as cf, hashlib, json, zlib\n"
                       "def job(n):\n"
                       "    rows = [{str(i): [i * n, \"x\" * (i % 300)]} for i in range(20000)]\n"
                       "    text = json.dumps(json.loads(json.dumps(rows))).encode()\n"
                       "    return hashlib.sha256(zlib.compress(text)).hexdigest()\n"
                       "with cf.ThreadPoolExecutor(4) as pool: print(*pool.map(job, range(6)))\n"
                       "with cf.ProcessPoolExecutor(2) as pool: print(*pool.map(job, range(2)))'",
                       10 * MIB);
}

Test(programs, git) {
    assert_same_output(
        "export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='@0 +0000' "
        "GIT_COMMITTER_DATE='@0 +0000'\n"
        "g() { under_test git -c user.name=A -c user.email=a@example.org \"$@\"; }\n"
        "g init -q -b main\n"
        "for step in 2 3 5 7; do\n"
        "  for file in $(seq 20); do seq $file $step 30000 > $file.txt; done\n"
        "  g add .; g commit -qm $step\n"
        "done\n"
        "g repack -adfq --threads=2; g fsck; g log --format=%H; g diff HEAD~ | sha256sum\n"
        "g blame 3.txt | sha256sum",
        MIB);
}

Test(programs, gcc) {
    assert_same_output(
        "under_test gcc -O2 -D_GNU_SOURCE -I\"$SOURCES\" -I\"$SOURCES/include\" -r "
        "\"$SOURCES/alloc/pages/mheap.c\" \"$SOURCES/base/metadata.c\" -o made.o; sha256sum made.o",
        2 * MIB);
}

Test(programs, sqlite) {
    assert_same_output(
        "under_test sqlite3 :memory: '\n"
        "create table t as select value id, printf(\"%.*c%d\", value % 200, \"x\", value * "
        "7919 % 10007) name from generate_series(1, 60000);\n"
        "create index by_name on t(name); delete from t where id % 3 = 0; vacuum;\n"
        "select count(distinct name), hex(sha3(group_concat(name))) from (select name from "
        "t order by name, id);\n"
        "pragma integrity_check'",
        5 * MIB);
}

Test(programs, lua) {
    assert_same_output("under_test lua5.4 \"$SOURCES/bench/programs/records.lua\" 0.3", 5 * MIB);
}

/* Debian's redis-server links jemalloc, which the preload must displace. It listens on a socket in
 * the directory, saves from a forked child, and reloads what that wrote. */
Test(programs, redis) {
    assert_same_output(
        "under_test setpriv --pdeathsig KILL timeout 170 redis-server --port 0 --unixsocket s "
        "--save '' --enable-debug-command yes"
        " --io-threads 2 --lazyfree-lazy-user-del yes >/dev/null &\n"
        "r() { redis-cli -s s \"$@\"; }; trap 'r shutdown nosave 2>/dev/null || :' EXIT\n"
        "until r ping >/dev/null 2>&1; do kill -0 $!; sleep 0.05; done\n"
        "redis-benchmark -s s -q -n 16000 -c 10 -P 16 -d 500 -t "
        "set,incr,lpush,sadd,hset,zadd,mset >/dev/null\n"
        "r debug populate 50000; r llen mylist; r debug digest; r bgsave\n"
        "until r info persistence | grep -q bgsave_in_progress:0; do sleep 0.05; done\n"
        "r del mylist; r debug reload nosave; r debug digest; r shutdown nosave; wait $!",
        10 * MIB);
}
