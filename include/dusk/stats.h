/* Statistics and self-checks. Sizes are in bytes and times in nanoseconds. */
#ifndef DUSK_STATS_H
#define DUSK_STATS_H

#include <dusk/internal/traits.h>

/* The pages of both the manual and the collected heap.
 *
 *     mapped = in_use + retained + released
 *     in_use = allocated + cached + unused + collected
 *
 * The heap's share of RSS is at most in_use + retained + metadata. */
struct dusk_heap_stats {
    size_t mapped;
    size_t in_use;    /* in spans and large blocks, their free slots included */
    size_t retained;  /* free, and still resident */
    size_t released;  /* free, and not resident */
    size_t metadata;  /* mapped separately from the heap */
    size_t allocated; /* manual blocks that the program holds, by their usable sizes */
    size_t cached;    /* free, in the caches of threads and CPUs */
    size_t unused;    /* free, in spans that hold other manual blocks */
    size_t collected; /* the collector's spans, root blocks and records */
    size_t peak_in_use;
};

/* Manual blocks of one size. Class 0 has size 0, and is for those above 32 KiB. */
struct dusk_size_class_stats {
    size_t size;
    size_t allocated; /* blocks, as are the next two */
    size_t cached;
    size_t free;
    size_t spans;
    size_t span_bytes;
};

enum { DUSK_SIZE_CLASSES = 68 };

enum dusk_stats_format { DUSK_STATS_TEXT, DUSK_STATS_JSON };

/* A buffer of this size always holds the whole report. */
enum { DUSK_STATS_TEXT_MAX = 12 * 1024 };

/* Formats the heap's statistics as snprintf would, and returns their full length. JSON is one line.
 * Like the functions that read them, it allocates nothing and takes time linear in the heap's size.
 * Effects: none. */
DUSK_API size_t dusk_format_heap_stats(char *buffer, size_t size, enum dusk_stats_format format);

enum { DUSK_RECENT_PAUSES = 256 };

struct dusk_gc_stats {
    uint64_t cycles;         /* that have finished marking, and of those: */
    uint64_t stopped_cycles; /*   marked with the world stopped */
    uint64_t minor_cycles;   /*   marked only young objects */
    uint64_t forced_cycles;  /*   started by dusk_collect, idleness or lack of memory */
    uint64_t limited_cycles; /*   had their goal raised by the CPU limiter */

    size_t live;      /* marked by the last cycle, with the old objects if it was minor */
    size_t roots;     /* scanned by the last cycle */
    size_t allocated; /* the last cycle's survivors, plus all allocation since */
    size_t goal;      /* the heap goal of the next full cycle; SIZE_MAX for none */
    size_t last_goal; /* the heap goal of the last cycle */
    size_t last_end;  /* the heap's size when that cycle ended */
    uint64_t total_allocated;

    uint64_t assist_ns;     /* marking on the program's threads */
    uint64_t background_ns; /* marking on dusk's threads */
    uint64_t pauses;
    uint64_t pause_total_ns;
    uint64_t pause_max_ns;
    uint64_t recent_pause_ns[DUSK_RECENT_PAUSES]; /* pause n, from 0, is at index n % the length */

    uint64_t deletion_cycles;    /* used the deletion barrier alone */
    uint64_t incremental_cycles; /* used the insertion barrier alone, and rescanned the roots */
    uint64_t tracked_cycles;     /* those of them that asked the kernel for dirty pages */
};

/* Each fills in its argument. Effects: dusk_read_gc_stats blocks during a pause. */
#define dusk_read_heap_stats(stats) dusk_read_heap_stats_sized(stats, DUSK_SIZE_AT_(stats))
#define dusk_read_size_class_stats(classes, count) \
    dusk_read_size_class_stats_sized(classes, count, DUSK_SIZE_AT_(classes))
#define dusk_read_gc_stats(stats) dusk_read_gc_stats_sized(stats, DUSK_SIZE_AT_(stats))

/* Those macros as functions. They write `size` bytes per struct, so that the structs can grow. */
DUSK_API void dusk_read_heap_stats_sized(struct dusk_heap_stats *stats, size_t size);
DUSK_API void dusk_read_size_class_stats_sized(struct dusk_size_class_stats *classes, size_t count,
                                               size_t size);
DUSK_API void dusk_read_gc_stats_sized(struct dusk_gc_stats *stats, size_t size);

/* Checks every structure of the heap with the world stopped.
 * Effects: blocks until a cycle in progress ends. Errors: aborts on the first corrupt structure. */
DUSK_API void dusk_check_heap(void);

#endif
