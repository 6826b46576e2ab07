/* A marker: a private mark stack, and the loop that drains it. */
#pragma once

#include "gc/mark/mark_queue.h"

constexpr size_t MARKER_STACK_CAPACITY = 2048;
constexpr size_t MARKER_BATCH_OBJECTS = 32;
constexpr size_t MARKER_BATCH_EDGES = 128;
constexpr size_t MARKER_SEGMENT_BYTES = KIB; /* the part of an array that one step scans */

struct mark_candidate {
    uint8_t *mark;
    const struct gc_span *span;
};

/* Owned by one thread for a slice. It is not on the thread's stack, where its stale pointers would
 * later be taken for roots. */
struct marker {
    void *pool_link;
    struct range heap_bounds;
    struct mark_totals totals;
    size_t stack_count;
    size_t edge_count;
    size_t traced_bytes; /* reported so far by the current trace function */
    uintptr_t edges[MARKER_BATCH_EDGES + MARKER_SEGMENT_BYTES / WORD_SIZE];
    struct grey batch[MARKER_BATCH_OBJECTS];
    struct mark_candidate candidates[PACKET_WORD_CAPACITY];
    struct grey stack[MARKER_STACK_CAPACITY];
};

/* Upward calls to gc/weak/. Each passes the values that it finds reachable to marker_shade. */
struct ephemeron_hooks {
    void (*scan_ephemeron)(struct marker *marker, uintptr_t address);
    /* For each marked object of a span that has waiting_ephemerons. */
    void (*release_waiters)(struct marker *marker, struct slot key);
};

/* Before the first ephemeron is allocated. */
void marker_set_ephemeron_hooks(struct ephemeron_hooks hooks);

/* For mark tasks and the hooks. word may have a tag. */
void marker_shade(struct marker *marker, uintptr_t word);
void marker_push(struct marker *marker, struct grey grey);

/* For at most PACKET_WORD_CAPACITY words, without tags. marker_shade_roots also shades the arrays
 * that end at a word, and overwrites words. */
void marker_shade_words(struct marker *marker, const uintptr_t *words, size_t count);
void marker_shade_roots(struct marker *marker, uintptr_t *words, size_t count);

/* Scans until the stack is empty, or for a few microseconds. Returns the work done. */
size_t marker_drain(struct marker *marker);

/* Moves count stack entries to the mark queue. The last of them is the first to be taken again. */
void marker_publish(struct marker *marker, size_t first_index, size_t count);
