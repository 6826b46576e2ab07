/* libgc's statistics. None takes a lock, since clients read them from their callbacks. */
#include "compat/libgc/counters.h"

#include <dusk/stats.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/settings.h"
#include "compat/libgc/uncollectable.h"
#include "gc/client/heap.h"
#include "gc/heap/explicit_free.h"

DUSK_API uintptr_t GC_gc_no;

/* struct GC_prof_stats_s. The first two fields include unmapped_bytes. */
struct prof_stats {
    size_t heap_size, free_bytes, unmapped_bytes;
    size_t since_gc, before_gc;
    size_t non_gc_bytes, gc_no, markers;
    size_t reclaimed_since_gc, reclaimed_before_gc, freed_since_gc, obtained_bytes;
};

/* Written under the lock. */
static struct {
    AO_t added_allocated_bytes, added_freed_bytes;    /* by the client */
    AO_t reused_bytes_at_cycle, freed_bytes_at_cycle; /* as the last cycle began */
    AO_t last_reclaimed_bytes, earlier_reclaimed_bytes;
    AO_t is_timing, cycle_start_ns, total_cycle_ns;
    size_t used_bytes_at_pause;
} counters;

static uint64_t get_time_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static struct explicit_free_totals get_free_totals(void) {
    struct explicit_free_totals totals = explicit_free_get_totals();
    totals.reused_bytes += AO_load(&counters.added_allocated_bytes);
    totals.freed_bytes += AO_load(&counters.added_freed_bytes);
    return totals;
}

void counters_begin_cycle(void) {
    struct explicit_free_totals totals = get_free_totals();
    AO_store(&counters.reused_bytes_at_cycle, totals.reused_bytes);
    AO_store(&counters.freed_bytes_at_cycle, totals.freed_bytes);
    counters.cycle_start_ns = get_time_ns();
}

void counters_begin_pause(void) {
    counters.used_bytes_at_pause = client_get_heap_stats().used_bytes;
}

void counters_end_cycle(void) {
    AO_fetch_and_add(&counters.earlier_reclaimed_bytes, counters.last_reclaimed_bytes);
    AO_store(&counters.last_reclaimed_bytes,
             saturating_sub(counters.used_bytes_at_pause, client_get_heap_stats().used_bytes));
    if (AO_load(&counters.is_timing))
        AO_fetch_and_add(&counters.total_cycle_ns, get_time_ns() - counters.cycle_start_ns);
}

GC_CALL(void, GC_start_performance_measurement, void) {
    AO_store(&counters.is_timing, true);
}

GC_CALL(unsigned long, GC_get_full_gc_total_time, void) {
    return AO_load(&counters.total_cycle_ns) / MILLISECOND;
}

GC_CALL(void, GC_incr_bytes_allocd, size_t size) {
    AO_fetch_and_add(&counters.added_allocated_bytes, size);
}

GC_CALL(void, GC_incr_bytes_freed, size_t size) {
    AO_fetch_and_add(&counters.added_freed_bytes, size);
}

static struct prof_stats read_stats(void) {
    libgc_start();
    struct client_heap_stats heap = client_get_heap_stats();
    struct explicit_free_totals totals = get_free_totals();
    size_t before_gc = heap.cycle_start_bytes + AO_load(&counters.reused_bytes_at_cycle);
    size_t heap_size = max_size(settings_get_heap_bytes(), heap.used_bytes) + heap.released_bytes;
    return (struct prof_stats){
        .heap_size = heap_size,
        .free_bytes = heap_size - heap.used_bytes,
        .unmapped_bytes = heap.released_bytes,
        .since_gc = saturating_sub(heap.total_bytes + totals.reused_bytes, before_gc),
        .before_gc = before_gc,
        .non_gc_bytes = GC_non_gc_bytes,
        .gc_no = GC_gc_no,
        .markers = heap.worker_count,
        .reclaimed_since_gc = AO_load(&counters.last_reclaimed_bytes),
        .reclaimed_before_gc = AO_load(&counters.earlier_reclaimed_bytes),
        .freed_since_gc =
            saturating_sub(totals.freed_bytes, AO_load(&counters.freed_bytes_at_cycle)),
        .obtained_bytes = heap_size};
}

static void store_if_requested(size_t *destination, size_t value) {
    if (destination)
        *destination = value;
}

GC_CALL(void, GC_get_heap_usage_safe, size_t *heap_size, size_t *free_bytes, size_t *unmapped_bytes,
        size_t *since_gc, size_t *total_bytes) {
    struct prof_stats stats = read_stats();
    store_if_requested(heap_size, stats.heap_size - stats.unmapped_bytes);
    store_if_requested(free_bytes, stats.free_bytes - stats.unmapped_bytes);
    store_if_requested(unmapped_bytes, stats.unmapped_bytes);
    store_if_requested(since_gc, stats.since_gc);
    store_if_requested(total_bytes, stats.before_gc + stats.since_gc);
}

#define DEFINE_GETTER(name, ...)             \
    GC_CALL(size_t, name, void) {            \
        size_t value = 0;                    \
        GC_get_heap_usage_safe(__VA_ARGS__); \
        return value;                        \
    }

DEFINE_GETTER(GC_get_heap_size, &value, nullptr, nullptr, nullptr, nullptr)
DEFINE_GETTER(GC_get_free_bytes, nullptr, &value, nullptr, nullptr, nullptr)
DEFINE_GETTER(GC_get_unmapped_bytes, nullptr, nullptr, &value, nullptr, nullptr)
DEFINE_GETTER(GC_get_bytes_since_gc, nullptr, nullptr, nullptr, &value, nullptr)
DEFINE_GETTER(GC_get_total_bytes, nullptr, nullptr, nullptr, nullptr, &value)

/* In libgc's ABI, a field of all ones is unknown. */
GC_CALL(size_t, GC_get_prof_stats, void *result, size_t size) {
    struct prof_stats stats = read_stats();
    size_t known_size = min_size(size, sizeof stats);
    memset(mempcpy(result, &stats, known_size), 0xff, size - known_size);
    return known_size;
}

GC_ALIAS(GC_get_prof_stats_unsafe, GC_get_prof_stats);

GC_CALL(size_t, GC_get_expl_freed_bytes_since_gc, void) {
    return read_stats().freed_since_gc;
}

GC_CALL(size_t, GC_get_obtained_from_os_bytes, void) {
    return read_stats().obtained_bytes;
}

GC_CALL(size_t, GC_get_memory_use, void) {
    struct prof_stats stats = read_stats();
    return stats.heap_size - stats.free_bytes;
}

GC_CALL(int, GC_get_parallel, void) {
    return (int)read_stats().markers;
}

/* dusk's report takes the world lock. */
GC_CALL(void, GC_dump, void) {
    char text[DUSK_STATS_TEXT_MAX];
    if (libgc_holds_lock())
        snprintf(text, sizeof text, "heap: %zu bytes, %zu in use\n", GC_get_heap_size(),
                 GC_get_memory_use());
    else
        dusk_format_heap_stats(text, sizeof text, DUSK_STATS_TEXT);
    fputs(text, stdout);
}

GC_CALL(void, GC_dump_named, const char *name) {
    printf("GC dump %s, after %zu collections\n", name ?: "without a name", (size_t)GC_gc_no);
    GC_dump();
}

static bool print_span(struct gc_span *span, void *) {
    print_line_to(1, "span at %p: %zu bytes, in slots of %zu", (void *)span->start, span->size,
                  span->slot_size);
    return true;
}

GC_CALL(void, GC_dump_regions, void) {
    libgc_lock();
    client_for_each_span(print_span, nullptr);
    libgc_unlock();
}
