/* A random graph whose vertices are replaced and whose edges are moved, so that old objects keep
 * gaining pointers to new ones and marking has no locality. */
#include "bench/workload.h"

constexpr int EDGE_COUNT = 4;

struct vertex {
    DUSK_PTR(struct vertex) edges[EDGE_COUNT];
    uint64_t id;
    uint64_t weight;
};
DUSK_TYPE(vertex_type, struct vertex, edges);

static struct vertex *vertex_new(uint64_t id) {
    struct vertex *vertex = DUSK_NEW(vertex_type);
    vertex->id = id;
    vertex->weight = id % 251;
    return vertex;
}

static void add_edges(struct job *job, struct vertex *vertex, struct vertex *const *vertices,
                      size_t count) {
    for (size_t edge = 0; edge < EDGE_COUNT; edge++)
        DUSK_SET(vertex, edges[edge], vertices[job_random(job, count)]);
}

static uint64_t graph(struct job *job) {
    size_t count =
        job_count_items(job, 128); /* with the replaced vertices that edges still reach */
    struct vertex *const *vertices = DUSK_NEW_REFS(struct vertex, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET_AT(vertices, i, vertex_new(i));
    for (size_t i = 0; i < count; i++)
        add_edges(job, vertices[i], vertices, count);
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 3000000); step > 0; step--) {
        struct vertex *new_vertex = vertex_new(step);
        size_t index = job_random(job, count);
        struct vertex *replaced = vertices[index];
        DUSK_SET_AT(vertices, index, new_vertex);
        add_edges(job, new_vertex, vertices, count);
        for (size_t edge = 0; edge < EDGE_COUNT; edge++)
            DUSK_SET(replaced, edges[edge], nullptr);

        struct vertex *from = vertices[job_random(job, count)];
        size_t moved = job_random(job, EDGE_COUNT);
        checksum = mix_checksum(checksum, from->edges[moved]->id + from->weight);
        DUSK_SET(from, edges[moved], new_vertex);
    }
    return checksum;
}
WORKLOAD("graph", graph);
