/* Workloads in the language of examples/scheme. Each program defines (main steps live), which every
 * thread calls with its share of both, and which returns the checksum. */
#include <inttypes.h>
#include <sys/param.h>

#include "bench/clock.h"
#include "bench/workload.h"
#include "examples/scheme/primitive.h"
#include "examples/scheme/scheme.h"
#include "examples/scheme/symbol.h"

static __thread uint64_t last_tick_ns, max_gap_ns;

/* A program calls (tick) after each small step. */
static value tick(struct frame *) {
    uint64_t now = clock_now_ns();
    max_gap_ns = last_tick_ns ? MAX(max_gap_ns, now - last_tick_ns) : 0;
    last_tick_ns = now;
    return UNSPECIFIED;
}

static void load_program(const char *path) {
    struct reader reader = {fopen(path, "re"), .line = 1};
    if (!reader.file)
        workload_fail(
            "cannot open scheme/programs: the working directory must be the benchmarks' directory");
    scheme_run_all(&reader);
    fclose(reader.file);
}

static void start_interpreter(const char *path) {
    static const struct primitive primitives[] = {PRIMITIVE_ENTRY("tick", tick, 0, 0),
                                                  END_OF_PRIMITIVES};
#ifdef COLLECTOR_START
    COLLECTOR_START();
#endif
    scheme_start();
    define_primitives(primitives);
    load_program("scheme/programs/common.scm");
    load_program(path);
}

static uint64_t run_program(struct job *job, const char *path, size_t steps, bool reports_gaps) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t max_ns;
    if (job->thread == 0)
        start_interpreter(path);
    workload_wait_for_barrier();
    value items[] = {get_symbol(intern_permanent_symbol("main"))->global,
                     make_integer((intptr_t)job_count_steps(job, steps)),
                     make_integer((intptr_t)job_count_items(job, 1))};
    uint64_t checksum = get_integer(apply_on_new_stack(0, items, 3));

    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    pthread_mutex_lock(&lock);
    max_ns = MAX(max_ns, reports_gaps ? max_gap_ns : stats.pause_max_ns);
    pthread_mutex_unlock(&lock);
    if (workload_wait_for_barrier())
        printf("max %" PRIu64 "\n", max_ns);
    return checksum;
}

#define PROGRAM(name, file, steps, reports_gaps)                                      \
    static uint64_t run_##name(struct job *job) {                                     \
        return run_program(job, "scheme/programs/" file ".scm", steps, reports_gaps); \
    }                                                                                 \
    WORKLOAD("scm-" #name, run_##name)

PROGRAM(trees, "trees", 500, false);
PROGRAM(sort, "sort", 100, false);
PROGRAM(derive, "derive", 100000, false);
PROGRAM(map, "map", 400000, false);
PROGRAM(streams, "streams", 50, false);
PROGRAM(words, "words", 100000, false);
PROGRAM(pause, "table", 400000, false);
PROGRAM(stall, "table", 400000, true);
