/* A snapshot of the heap's statistics. The fast paths count nothing, so it walks every span, and is
 * exact only while no other thread allocates or frees. */
#pragma once

#include <dusk/stats.h>

#include "alloc/pages/size_class.h"

struct heap_snapshot {
    struct dusk_heap_stats heap;
    struct dusk_size_class_stats classes[CLASS_COUNT];
};

void heap_snapshot_take(struct heap_snapshot *snapshot);
