/* Goroutine-local storage: a short list for each goroutine, in a root block. */
#pragma once

#include "runtime/sched/goroutine.h"

/* The goroutine itself calls these, outside the runtime. */
void *locals_get(const struct goroutine *goroutine, const dusk_local *local);
void locals_set(struct goroutine *self, const dusk_local *local, void *value);

/* Runs the destructors. */
void locals_destroy(struct goroutine *goroutine);
