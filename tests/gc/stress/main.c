/* Eight threads work on the graph. After each round of new threads the whole graph is checked.
 *
 *     gc-stress SECONDS [conservative]
 *
 * DUSK_SEED repeats a run's choices. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "graph.h"
#include "support/duration.h"

constexpr size_t STEPS_PER_ROUND = 12000;

static void run_steps(struct worker *self) {
    for (size_t i = 0; i < STEPS_PER_ROUND; i++)
        graph_step(self);
}

static void *run_worker(void *stream) {
    struct worker self = {.rng = rng_create_stream((uintptr_t)stream)};
    graph_run_with_shared_roots(&self, (uintptr_t)stream % GRAPH_MAX_WORKERS, run_steps);
    return nullptr;
}

static struct audit run_round(uint64_t round) {
    pthread_t threads[GRAPH_MAX_WORKERS];
    for (uintptr_t i = 1; i < GRAPH_MAX_WORKERS; i++)
        threads[i] = graph_start_thread(run_worker, (void *)(round * GRAPH_MAX_WORKERS + i));
    run_worker((void *)(round * GRAPH_MAX_WORKERS));
    for (size_t i = 1; i < GRAPH_MAX_WORKERS; i++)
        REQUIRE(pthread_join(threads[i], nullptr) == 0);
    return graph_audit();
}

int main(int argc, char **argv) {
    REQUIRE_THAT(argc == 2 || (argc == 3 && strcmp(argv[2], "conservative") == 0),
                 "usage: %s SECONDS [conservative]", argv[0]);
    int64_t deadline_ns = dusk_after(duration_parse_seconds(argv[1]) * DUSK_SECOND);
    model_has_conservative = argc == 3;
    graph_start();

    /* On a slow machine it continues until every mechanism has been exercised. */
    struct audit audit = {0};
    struct dusk_gc_stats stats = {0};
    uint64_t round_count = 0;
    while (dusk_now() < deadline_ns || !audit.finalized || !audit.cleared || stats.cycles < 4) {
        audit = run_round(round_count++);
        dusk_read_gc_stats(&stats);
    }
    dusk_check_heap();
    printf("%" PRIu64 " rounds, %" PRIu64 " cycles (%" PRIu64 " minor, %" PRIu64 " stopped), %zu "
           "objects reachable, %zu finalized, %zu weak references cleared\n",
           round_count, stats.cycles, stats.minor_cycles, stats.stopped_cycles, audit.objects,
           audit.finalized, audit.cleared);
    return 0;
}
