/* Sets of address ranges, ordered by their low ends. All are used under the lock. */
#pragma once

#include "base/range.h"

struct range_set {
    struct range_node *root;
};

/* A range with the same low end is extended. Aborts if out of memory. */
void range_set_add(struct range_set *set, struct range range);

/* Removes the ranges that lie wholly inside `bounds`. */
void range_set_remove_inside(struct range_set *set, struct range bounds);

/* Visits in order the ranges that begin below `limit`. It does not allocate. */
void range_set_for_each(const struct range_set *set, uintptr_t limit,
                        void (*visit)(struct range range, void *argument), void *argument);
