#include "runtime/sched/local.h"

#include <dusk/new.h>
#include <string.h>

#include "base/fatal.h"

struct binding {
    const dusk_local *local;
    void *value;
};

struct locals {
    size_t count, capacity;
    struct binding bindings[];
};

static struct binding *find_binding(struct locals *locals, const dusk_local *local) {
    for (size_t i = 0; locals && i < locals->count; i++)
        if (locals->bindings[i].local == local)
            return &locals->bindings[i];
    return nullptr;
}

void *locals_get(const struct goroutine *goroutine, const dusk_local *local) {
    const struct binding *binding = find_binding(goroutine->locals, local);
    return binding ? binding->value : nullptr;
}

static struct locals *grow_locals(struct locals *old) {
    size_t capacity = old ? 2 * old->capacity : 2;
    struct locals *locals = dusk_root_malloc(sizeof *locals + capacity * sizeof(struct binding));
    if (!locals)
        fatal("out of memory for goroutine-local storage");
    if (old)
        memcpy(locals, old, sizeof *old + old->count * sizeof(struct binding));
    locals->capacity = capacity;
    dusk_root_free(old);
    return locals;
}

void locals_set(struct goroutine *self, const dusk_local *local, void *value) {
    struct binding *binding = find_binding(self->locals, local);
    if (!binding) {
        if (!self->locals || self->locals->count == self->locals->capacity)
            self->locals = grow_locals(self->locals);
        binding = &self->locals->bindings[self->locals->count++];
    }
    *binding = (struct binding){local, value};
}

/* A destructor may set other variables, which are then destroyed too. */
void locals_destroy(struct goroutine *goroutine) {
    while (goroutine->locals && goroutine->locals->count) {
        struct binding last = goroutine->locals->bindings[--goroutine->locals->count];
        if (last.value && last.local->destructor)
            last.local->destructor(last.value);
    }
    dusk_root_free(goroutine->locals);
    goroutine->locals = nullptr;
}
