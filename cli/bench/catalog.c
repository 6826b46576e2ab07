#include "cli/bench/catalog.h"

#include "cli/formats/result_file.h"

#define DEBIAN(package) "Debian's " package
#define CONDA(package) "conda-forge's " package
#define IMPLEMENTATION(...) (&(const struct implementation){__VA_ARGS__})
#define GO(package) \
    IMPLEMENTATION("go", .go_package = (package), .package_name = CONDA("go-nocgo 1.26"))
#define PRELOADED(name, program, library, provider)                                   \
    IMPLEMENTATION(name, program, .preload = (library), .malloc_provider = (library), \
                   .package_name = (provider))

/* The allocators that can be preloaded into an unmodified program. */
#define PRELOADED_MALLOCS                                                                    \
    PRELOADED("dusk", "malloc-libc", "libdusk-malloc.so", nullptr),                          \
        IMPLEMENTATION("glibc", "malloc-libc", .malloc_provider = "libc.so"),                \
        PRELOADED("jemalloc", "malloc-libc", "libjemalloc.so.2", DEBIAN("libjemalloc2")),    \
        PRELOADED("mimalloc2", "malloc-libc", "libmimalloc.so.2", DEBIAN("libmimalloc2.0")), \
        PRELOADED("gperftools", "malloc-libc", "libtcmalloc_minimal.so.4", CONDA("gperftools"))

static const char *const java_ports[] = {"trees",    "cache",  "persistent", "service",
                                         "messages", "forest", nullptr};
#define JAVA(name, option)                                                       \
    IMPLEMENTATION(name, .package_name = CONDA("openjdk 25"), .is_opt_in = true, \
                   .jvm_option = (option), .entries = java_ports)

#define DUSK(name, program, ...) IMPLEMENTATION(name, program, .has_trace = true, __VA_ARGS__)
#define DUSK_HYBRID DUSK("dusk", "gc-dusk", .alias = "hybrid")
#define DUSK_STATIC DUSK("dusk-static", "gc-dusk-static", .is_opt_in = true)
#define DUSK_CONSERVATIVE(...) DUSK("dusk-plain", "gc-plain", .alias = "plain", __VA_ARGS__)
#define POLICY(name, ...) DUSK("dusk-" name, "gc-dusk", .alias = (name), __VA_ARGS__)

/* Go has never been generational, so the policies that model its releases set generational=0. */
#define POLICIES                                                                             \
    POLICY("nogen", .options = "generational=0"), POLICY("private", .private_stacks = true), \
        POLICY("private-nogen", .options = "generational=0", .private_stacks = true),        \
        POLICY("deletion", .options = "collector=deletion,generational=0"),                  \
        POLICY("insertion", .options = "collector=insertion,generational=0"),                \
        POLICY("stw", .options = "collector=stw,generational=0")

#define PEER_COLLECTORS                                                            \
    GO("gc"),                                                                      \
        IMPLEMENTATION("libgc", "gc-libgc",                                        \
                       .package_name = DEBIAN("libgc-dev, and build dusk again")), \
        JAVA("java-par", "-XX:+UseParallelGC"), JAVA("java-g1", "-XX:+UseG1GC"),   \
        JAVA("java-zgc", "-XX:+UseZGC")

#define MALLOCS                                                                              \
    PRELOADED_MALLOCS,                                                                       \
        PRELOADED("mimalloc3", "malloc-mi", "libmimalloc.so.3", CONDA("mimalloc 3")),        \
        IMPLEMENTATION("dusk-shared", "malloc-dusk", .malloc_provider = "libdusk-malloc.so", \
                       .is_opt_in = true),                                                   \
        IMPLEMENTATION("dusk-static", "malloc-dusk-static",                                  \
                       .malloc_provider = "malloc-dusk-static", .is_opt_in = true)

static const struct implementation *const mallocs[MAX_IMPLEMENTATIONS + 1] = {MALLOCS,
                                                                              GO("malloc")};
static const struct implementation *const c_mallocs[MAX_IMPLEMENTATIONS + 1] = {MALLOCS};
static const struct implementation *const counted_malloc[MAX_IMPLEMENTATIONS + 1] = {
    IMPLEMENTATION("dusk", .program = "malloc-counted", .build_option = "contention_counters")};
static const struct implementation *const preloaded_mallocs[MAX_IMPLEMENTATIONS + 1] = {
    PRELOADED_MALLOCS};
static const struct implementation *const collectors[MAX_IMPLEMENTATIONS + 1] = {
    DUSK_HYBRID, DUSK_STATIC, DUSK_CONSERVATIVE(.is_opt_in = true),
    IMPLEMENTATION("dusk-libgc", "gc-libgc", .preload = "libgc.so.1", .is_libgc_compat = true,
                   .is_opt_in = true),
    PEER_COLLECTORS};
static const struct implementation *const traced_collectors[MAX_IMPLEMENTATIONS + 1] = {
    DUSK_HYBRID, DUSK_STATIC, GO("gc")};
static const struct implementation *const collectors_and_floors[MAX_IMPLEMENTATIONS + 1] = {
    DUSK_HYBRID,
    DUSK_STATIC,
    POLICIES,
    DUSK_CONSERVATIVE(),
    PEER_COLLECTORS,
    IMPLEMENTATION("no-gc", "gc-none", .alias = "malloc"),
    IMPLEMENTATION(RESULT_NOISE_FLOOR, "gc-none", .is_noise_floor = true),
};
static const struct implementation *const schedulers[MAX_IMPLEMENTATIONS + 1] = {
    IMPLEMENTATION("dusk", .program = "goroutines-dusk"),
    IMPLEMENTATION("dusk-static", "goroutines-dusk-static", .is_opt_in = true),
    GO("goroutines"),
};
static const struct implementation *const dusk_scheduler[MAX_IMPLEMENTATIONS + 1] = {
    IMPLEMENTATION("dusk", .program = "goroutines-dusk")};

static const struct workload malloc_workloads[] = {
    {"churn", "1,000 small blocks, replaced at random", .threads = 1},
    {"cold", "a large heap of blocks up to 1 KiB, replaced at random", .threads = 1,
     .live_mib = 256},
    {"handoff", "a producer allocates and a consumer frees", .threads = 1},
    {"teardown", "a tree is built and freed whole", .threads = 1, .live_mib = 32},
    {0},
};

static const struct workload pattern_workloads[] = {
    {"medium", "500 blocks of 1 KiB to 1 MiB, replaced at random", .threads = 1},
    {"big", "blocks of 5 to 25 MiB that are written", .threads = 1, .live_mib = 256},
    {"calloc", "zeroed blocks, a few of them large", .threads = 1},
    {"realloc", "200 strings grow in turn by small steps", .threads = 1},
    {"aligned", "blocks aligned to 32 bytes to 4 KiB", .threads = 1},
    {"phases", "a heap whose block size keeps changing", .threads = 1, .live_mib = 32},
    {"stl", "C++'s lists, maps and strings", "containers", .variant = "-cxx",
     .package_name = DEBIAN("g++, and build dusk again"), .threads = 1},
    {"server", "threads inherit and free each other's blocks", .threads = 4},
    {"brief", "thousands of short-lived threads", .threads = 2},
    {"crowd", "64 threads replace small blocks", .threads = 64},
    {"sharing", "false sharing: threads receive blocks in one cache line", .threads = 2},
    {0},
};

static const struct workload startup_workloads[] = {
    {"trivial", "a program that allocates once", "startup", .threads = 1},
    {0},
};

#define THREAD_COUNT_VARIANTS(name, live)                                                \
    {name "-2", name " on 2 threads", name, .threads = 2, .live_mib = 2 * (live)},       \
        {name "-8", name " on 8 threads", name, .threads = 8, .live_mib = 8 * (live)}, { \
        name "-64", name " on 64 threads", name, .threads = 64, .live_mib = 64 * (live)  \
    }

static const struct workload contention_workloads[] = {
    THREAD_COUNT_VARIANTS("crowd", 0),    THREAD_COUNT_VARIANTS("handoff", 0),
    THREAD_COUNT_VARIANTS("teardown", 2), THREAD_COUNT_VARIANTS("server", 0),
    THREAD_COUNT_VARIANTS("medium", 0),   {0},
};

#define SCRIPT(name, summary, program, package) \
    {name,                                      \
     summary,                                   \
     "programs/" name ".sh",                    \
     .command = "sh",                           \
     .required_program = (program),             \
     .package_name = DEBIAN(package)}

static const struct workload program_workloads[] = {
    {"lua", "Lua builds and drops tables and strings", "programs/records.lua", .command = "lua5.4",
     .package_name = DEBIAN("lua5.4")},
    {"python", "Python serialises and indexes records", "programs/records.py",
     .command = "/usr/bin/python3", .package_name = DEBIAN("python3"),
     .setting = "PYTHONMALLOC=malloc"},
    SCRIPT("sqlite", "SQLite fills and queries a database in memory", "sqlite3", "sqlite3"),
    SCRIPT("jq", "jq builds, parses and groups objects", "jq", "jq"),
    SCRIPT("redis", "Redis under redis-benchmark", "redis-server", "redis-server"),
    SCRIPT("compile", "g++ compiles templates", "g++", "g++"),
    {0},
};

static const struct workload container_workloads[] = {
    {"int-10", "10 integers", .threads = 1},
    {"int-1k", "1,000 integers", .threads = 1},
    {"int-100k", "100,000 integers", .threads = 1},
    {"int-10m", "10 million integers", .threads = 1},
    {"ptr-10", "10 pointers, under integer keys", .threads = 1},
    {"ptr-1k", "1,000 entries of that type", .threads = 1},
    {"ptr-1m", "a million entries of that type", .threads = 1},
    {"str-10", "10 strings, which are the keys", .threads = 1},
    {"str-1k", "1,000 entries of that type", .threads = 1},
    {"str-1m", "a million entries of that type", .threads = 1},
    {0},
};

#define OPERATIONS METRIC_APPEND, METRIC_INSERT, METRIC_HIT, METRIC_MISS, METRIC_DELETE
#define SHAPE .group = "shapes"

static const struct workload gc_workloads[] = {
    {"trees", "short-lived binary trees beside a long-lived one", .threads = 1, .live_mib = 16},
    {"trees-2", "the same on two threads", "trees", .threads = 2, .live_mib = 16},
    {"cache", "a cache of strings of 16 bytes to 2 KiB", .threads = 1, .live_mib = 64},
    {"graph", "a random graph is rewired", .threads = 1, .live_mib = 32},
    {"persistent", "a map is updated by copying paths", .threads = 1, .live_mib = 16, SHAPE},
    {"lists", "four very long lists are rebuilt in turn", .threads = 1, .live_mib = 32, SHAPE},
    {"splay", "a splay tree gains and loses nodes", .threads = 1, .live_mib = 16, SHAPE},
    {"hash", "a hash table grows from nothing", .threads = 1, .live_mib = 32, SHAPE},
    {"tiny", "boxed integers", .threads = 1, .live_mib = 8, SHAPE},
    {"arrays", "large buffers and arrays of references", .threads = 1, .live_mib = 64, SHAPE},
    {"parse", "JSON is parsed and dropped", .threads = 1, .live_mib = 8, SHAPE},
    {"window", "a sliding window of 1 KiB messages", .threads = 1, .live_mib = 128, SHAPE},
    {"stores", "pointer stores, and no allocation", .threads = 1, .live_mib = 4, SHAPE,
     .is_excluded_from_mean = true},
    {0},
};

static const struct workload pause_workloads[] = {
    {"service", "each request replaces a session, and builds a reply", .threads = 1,
     .live_mib = 150},
    {"messages", "each pushes messages into a window", .threads = 1, .live_mib = 150,
     .group = "pause-shapes"},
    {"forest", "each replaces a binary tree", .threads = 1, .live_mib = 150,
     .group = "pause-shapes"},
    {0},
};

static const struct workload pacing_workloads[] = {
    {"steady", "the service's requests, at the maximum rate", .threads = 1, .live_mib = 64},
    {"step", "alternating 10,000 requests a second and the maximum rate", .threads = 1,
     .live_mib = 64},
    {"limit", "the maximum rate with GOGC=off, and 70% of GOMEMLIMIT live", "steady", .threads = 1,
     .live_mib = 256, .limit_percent = 70},
    {0},
};

#define WITH_GOMAXPROCS(count, name, summary, ...) \
    {name "-" #count "p", summary, name, .setting = "GOMAXPROCS=" #count, .threads = 1, __VA_ARGS__}
#define GOMAXPROCS_VARIANTS(name, summary, ...)     \
    WITH_GOMAXPROCS(1, name, summary, __VA_ARGS__), \
        WITH_GOMAXPROCS(2, name, "the same on two Ps", __VA_ARGS__)

static const struct workload goroutine_workloads[] = {
    GOMAXPROCS_VARIANTS("pingpong", "two goroutines pass a token back and forth"),
    GOMAXPROCS_VARIANTS("ring", "a token circulates through 1,000 goroutines"),
    GOMAXPROCS_VARIANTS("spawn", "goroutines are started and joined, 1,000 at a time"),
    GOMAXPROCS_VARIANTS("tree", "a tree of a million goroutines adds up its leaves"),
    GOMAXPROCS_VARIANTS("queue", "50 producers and 50 consumers share a channel"),
    GOMAXPROCS_VARIANTS("select", "a consumer selects among four producers"),
    GOMAXPROCS_VARIANTS("mutex", "64 goroutines share a mutex"),
    GOMAXPROCS_VARIANTS("pool", "64 goroutines borrow buffers from a pool"),
    GOMAXPROCS_VARIANTS("timers", "100,000 timers are set, moved, stopped and fired"),
    {0},
};

static const struct workload web_workloads[] = {
    GOMAXPROCS_VARIANTS("http", "the example server, under wrk with 64 connections",
                        .required_program = "wrk", .package_name = DEBIAN("wrk")),
    {0},
};

static const struct workload parked_workloads[] = {
    {"one", "one parked goroutine", .threads = 1},
    {"million", "a million of them, in 5 GiB", .threads = 1},
    {"private", "a million with private stacks", .threads = 1},
    {0},
};

static const struct implementation *const scheme_collectors[MAX_IMPLEMENTATIONS + 1] = {
    IMPLEMENTATION("dusk", .program = "scheme/on-dusk"),
    IMPLEMENTATION("libgc", "scheme/on-libgc",
                   .package_name = DEBIAN("libgc-dev, and build dusk again")),
};

static const struct workload scheme_workloads[] = {
    {"scm-trees", "short-lived binary trees beside a long-lived one", .threads = 1, .live_mib = 16},
    {"scm-sort", "merge sort on lists", .threads = 1, .live_mib = 8},
    {"scm-derive", "symbolic differentiation", .threads = 1},
    {"scm-map", "a persistent search tree is updated", .threads = 1, .live_mib = 4},
    {"scm-streams", "a sieve of lazy streams", .threads = 1},
    {"scm-words", "lines of text are built and kept", .threads = 1, .live_mib = 8},
    {"scm-pause", "a large table's records are replaced", .threads = 1, .live_mib = 500,
     .group = "scheme-large", .is_excluded_from_mean = true},
    {"scm-stall", "the same, where max is the slowest step", .threads = 1, .live_mib = 500,
     .group = "scheme-large", .is_excluded_from_mean = true},
    {0},
};

static const struct implementation *const libgc_implementations[MAX_IMPLEMENTATIONS + 1] = {
    IMPLEMENTATION("dusk", "malloc-libc", .preload = "libgc.so.1", .malloc_provider = "libc.so",
                   .is_libgc_compat = true),
    IMPLEMENTATION("libgc", "gc-libgc", .package_name = DEBIAN("libgc-dev, and build dusk again")),
};

#define CLIENT(name, summary, program) \
    {name,                             \
     summary,                          \
     "programs/libgc/" name ".sh",     \
     .command = "sh",                  \
     .required_program = (program),    \
     .package_name = DEBIAN(program ", and build dusk again")}

static const struct workload client_workloads[] = {
    CLIENT("w3m", "w3m lays out a page of tables", "w3m"),
    CLIENT("neko", "Neko builds trees and records on two threads", "neko"),
    CLIENT("ecl", "ECL fills weak tables and copies lists on two threads", "ecl"),
    CLIENT("guile", "Guile fills weak tables and builds trees on two threads", "guile-3.0"),
    CLIENT("crystal", "a Crystal program builds trees and strings in fibers", "crystal"),
    {0},
};

#define RESOURCE_METRICS METRIC_TIME, METRIC_CPU, METRIC_RSS

const struct suite suites[] = {
    {"malloc",
     "malloc and free",
     mallocs,
     malloc_workloads,
     {RESOURCE_METRICS},
     {RESOURCE_METRICS},
     .runs = 5},
    {"patterns",
     "malloc and free, in other patterns",
     c_mallocs,
     pattern_workloads,
     {RESOURCE_METRICS},
     {RESOURCE_METRICS},
     .runs = 5,
     .is_opt_in = true},
    {"startup",
     "the start-up cost of a short program",
     c_mallocs,
     startup_workloads,
     {METRIC_STARTUP_TIME, METRIC_RSS},
     {METRIC_STARTUP_TIME, METRIC_RSS},
     .runs = 100,
     .is_opt_in = true},
    {"contention",
     "dusk's locks and shared atomic operations, per million calls",
     counted_malloc,
     contention_workloads,
     {METRIC_HEAP_LOCKS, METRIC_CPU_LOCKS, METRIC_ATOMICS},
     {METRIC_NONE},
     .runs = 1,
     .is_opt_in = true},
    {"programs",
     "real programs",
     preloaded_mallocs,
     program_workloads,
     {RESOURCE_METRICS},
     {RESOURCE_METRICS},
     .runs = 5},
    {"gc",
     "collected memory",
     collectors,
     gc_workloads,
     {RESOURCE_METRICS, METRIC_CYCLES},
     {RESOURCE_METRICS},
     .runs = 5,
     .supports_gogc = true},
    {"containers",
     "an operation on a slice or a map, and the slowest insertion",
     traced_collectors,
     container_workloads,
     {OPERATIONS, METRIC_MAX, METRIC_RSS},
     {OPERATIONS},
     .runs = 3,
     .is_opt_in = true},
    {"pauses",
     "latency, from when each request was due",
     collectors_and_floors,
     pause_workloads,
     {METRIC_P50, METRIC_P99, METRIC_P999, METRIC_P9999, METRIC_MAX, METRIC_RSS},
     {METRIC_P99, METRIC_P999},
     .details = {METRIC_STW_MAX, METRIC_STW, METRIC_ASSIST, METRIC_SWEEP, METRIC_LOST,
                 METRIC_MMU_1MS, METRIC_MMU_10MS, METRIC_GC_CPU, METRIC_CPU},
     .runs = 3,
     .is_scheduled = true,
     .supports_gogc = true},
    {"pacing",
     "stop-the-world pauses, and the heap against its goal and its limit",
     traced_collectors,
     pacing_workloads,
     {METRIC_PAUSES, METRIC_P99, METRIC_MAX, METRIC_CYCLES, METRIC_END_TO_GOAL, METRIC_LIVE,
      METRIC_RSS, METRIC_RSS_TO_LIMIT},
     {METRIC_P99},
     .runs = 3,
     .is_opt_in = true,
     .uses_gctrace = true},
    {"goroutines",
     "goroutines, channels and sync",
     schedulers,
     goroutine_workloads,
     {RESOURCE_METRICS},
     {RESOURCE_METRICS},
     .runs = 5},
    {"web",
     "a server with a goroutine for each connection",
     schedulers,
     web_workloads,
     {METRIC_RATE, METRIC_PER_REQUEST, METRIC_P50, METRIC_P99, METRIC_RSS},
     {METRIC_PER_REQUEST, METRIC_P99},
     .runs = 5,
     .is_opt_in = true},
    {"parked",
     "the longest pause of a cycle, beside parked goroutines",
     dusk_scheduler,
     parked_workloads,
     {METRIC_P50, METRIC_MAX, METRIC_RSS},
     {METRIC_NONE},
     .runs = 1,
     .is_opt_in = true},
    {"clients",
     "programs that were built for libgc, on it and on dusk's compatibility library",
     libgc_implementations,
     client_workloads,
     {RESOURCE_METRICS},
     {RESOURCE_METRICS},
     .runs = 5,
     .is_opt_in = true},
    {"scheme",
     "the example language, and its worst pause",
     scheme_collectors,
     scheme_workloads,
     {RESOURCE_METRICS, METRIC_CYCLES, METRIC_MAX},
     {METRIC_TIME, METRIC_CPU, METRIC_MAX},
     .runs = 3,
     .is_opt_in = true,
     .supports_gogc = true},
    {0},
};
