#include "graph.h"

#include <string.h>

#include "support/require.h"

enum { CELLS_PER_SET = 16, RACING_SLOTS = 8 };

/* Roots that any thread writes without a barrier. Each worker shares two sets while it runs. */
enum {
    IN_GLOBAL,
    IN_ROOT_BLOCK,
    FIRST_WORKER_SET,
    ROOT_SET_COUNT = FIRST_WORKER_SET + 2 * GRAPH_MAX_WORKERS
};
static struct root_set {
    pthread_mutex_t lock;
    struct ref *cells;
} root_sets[ROOT_SET_COUNT];

static struct ref global_cells[CELLS_PER_SET];
static __thread struct ref thread_cells[CELLS_PER_SET];

/* Written with no lock, so these hold self-validating blocks. */
static uint64_t *const *racing_slots;

struct ref *graph_pick_local(struct worker *self) {
    return &self->locals[rng_next_below(&self->rng, GRAPH_LOCAL_COUNT)];
}

static bool has_slots(struct ref ref) {
    return ref.model && ref.model->slot_count;
}

/* A copy, or a move that leaves *local as the only reference. */
static void exchange_with_root(struct worker *self, struct ref *local, bool swap) {
    struct root_set *root_set =
        &root_sets[rng_next_below(&self->rng, one_in(self, 2) ? FIRST_WORKER_SET : ROOT_SET_COUNT)];
    pthread_mutex_lock(&root_set->lock);
    if (root_set->cells) {
        struct ref *cell = &root_set->cells[rng_next_below(&self->rng, CELLS_PER_SET)];
        struct ref taken = *cell;
        if (swap)
            *cell = *local;
        *local = taken;
    }
    pthread_mutex_unlock(&root_set->lock);
}

static struct ref step_from(struct worker *self, struct ref from) {
    struct ref to = {0};
    pthread_mutex_lock(&from.model->lock);
    if (from.model->kind == WEAK)
        to = model_follow_weak(from);
    for (int attempt_count = 0; attempt_count < 3 && has_slots(from) && !to.model; attempt_count++)
        to = model_load(from, rng_next_below(&self->rng, from.model->slot_count));
    pthread_mutex_unlock(&from.model->lock);
    return to;
}

/* The last object with slots on a random path from a root. */
static struct ref find_holder(struct worker *self) {
    struct ref current = {0};
    struct ref holder = {0};
    exchange_with_root(self, &current, false);
    for (size_t steps = rng_next_between(&self->rng, 1, 16); steps && current.model; steps--) {
        holder = has_slots(current) ? current : holder;
        current = step_from(self, current);
    }
    return holder;
}

static void swap_with_slot(struct worker *self, struct ref holder, struct ref *local) {
    if (!holder.model || !holder.model->slot_count)
        return;
    size_t slot = rng_next_below(&self->rng, holder.model->slot_count);
    pthread_mutex_lock(&holder.model->lock);
    struct ref taken = model_load(holder, slot);
    model_store(holder, slot, *local);
    pthread_mutex_unlock(&holder.model->lock);
    *local = taken;
}

void graph_insert(struct worker *self, struct ref ref) {
    while (has_slots(ref) && !one_in(self, 200))
        swap_with_slot(self, find_holder(self), &ref);
}

/* The new object takes over the object in *local, which then has no other reference. */
static void allocate_object(struct worker *self, struct ref *local) {
    struct ref new_object = model_new(&self->rng);
    if (one_in(self, 40))
        model_add_finalizer(new_object);
    if (one_in(self, 8))
        new_object.pointer =
            (char *)new_object.pointer + rng_next_below(&self->rng, new_object.model->size);
    swap_with_slot(self, new_object, local);
    graph_insert(self, *local);
    *local = new_object;
}

static void move_slots(struct worker *self, struct ref to, struct ref from) {
    size_t max_count = to.model->slot_count < from.model->slot_count ? to.model->slot_count
                                                                     : from.model->slot_count;
    size_t count = rng_next_between(&self->rng, 1, max_count);
    size_t to_slot = rng_next_between(&self->rng, 0, to.model->slot_count - count);
    size_t from_slot = rng_next_between(&self->rng, 0, from.model->slot_count - count);
    void *const *target = model_check(to) + to_slot;
    void *const *source = model_check(from) + from_slot;
    if (count == PAIR_SLOTS && to.model != from.model)
        DUSK_COPY((const struct pair *)target, (const struct pair *)source);
    else
        dusk_move(target, source, count * sizeof *source);
    memmove(&to.model->edges[to_slot], &from.model->edges[from_slot], count * sizeof *source);
    if (to.model != from.model) {
        dusk_clear(source, count * sizeof *source);
        memset(&from.model->edges[from_slot], 0, count * sizeof *source);
    }
}

static void move_in_bulk(struct worker *self) {
    struct ref to = find_holder(self);
    struct ref from = one_in(self, 4) ? to : find_holder(self);
    if (!to.model || !from.model)
        return;
    struct model *first = to.model < from.model ? to.model : from.model;
    struct model *second = to.model < from.model ? from.model : to.model;
    pthread_mutex_lock(&first->lock);
    if (second != first)
        pthread_mutex_lock(&second->lock);
    move_slots(self, to, from);
    if (second != first)
        pthread_mutex_unlock(&second->lock);
    pthread_mutex_unlock(&first->lock);
}

static void store_without_lock(struct worker *self) {
    uint64_t *block =
        __atomic_load_n(&racing_slots[rng_next_below(&self->rng, RACING_SLOTS)], __ATOMIC_ACQUIRE);
    if (block)
        REQUIRE_THAT(block[0] == ~(uintptr_t)block && block[1] == ~block[2], "%p was lost", block);
    if (!block || one_in(self, 4)) {
        block = dusk_new_bytes(3 * sizeof *block);
        block[0] = ~(uintptr_t)block;
        block[1] = rng_next(&self->rng);
        block[2] = ~block[1];
    }
    DUSK_SET_AT(racing_slots, rng_next_below(&self->rng, RACING_SLOTS), block);
}

pthread_t graph_start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    while (pthread_create(&thread, nullptr, function, argument) != 0)
        REQUIRE(model_expects_failures);
    return thread;
}

static void *allocate_and_return(void *object) {
    dusk_new_bytes(100);
    return object;
}

static void pass_through_thread(struct ref *local) {
    pthread_t thread = graph_start_thread(allocate_and_return, local->pointer);
    local->pointer = nullptr;
    REQUIRE(pthread_join(thread, &local->pointer) == 0);
}

/* Only weak references lead to these, often across the start of a cycle. */
static void drop_and_upgrade_weak(struct worker *self, struct ref *local) {
    struct ref *weak = &self->weak_references[rng_next_below(&self->rng, GRAPH_WEAK_COUNT)];
    struct ref upgraded = weak->model ? step_from(self, *weak) : (struct ref){0};
    *weak = model_new_weak(model_new(&self->rng));
    if (upgraded.model) {
        graph_insert(self, *local);
        *local = upgraded;
    }
}

void graph_step(struct worker *self) {
    struct ref *local = graph_pick_local(self);
    size_t choice = rng_next_below(&self->rng, 10000);
    if (choice < 4000)
        allocate_object(self, local);
    else if (choice < 7500)
        swap_with_slot(self, find_holder(self), local);
    else if (choice < 7800 && has_slots(*local))
        exchange_with_root(self, local, true);
    else if (choice < 8000)
        *local = find_holder(self);
    else if (choice < 8300 && local->model)
        *graph_pick_local(self) = model_new_weak(*local);
    else if (choice < 8700)
        move_in_bulk(self);
    else if (choice < 9100)
        drop_and_upgrade_weak(self, local);
    else if (choice < 9990)
        store_without_lock(self);
    else if (choice < 9999)
        pass_through_thread(local);
    else if (one_in(self, 8))
        dusk_collect();
    if (local->model)
        model_check(*local);
}

static void share_cells(size_t set_index, struct ref *cells) {
    pthread_mutex_lock(&root_sets[set_index].lock);
    root_sets[set_index].cells = cells;
    pthread_mutex_unlock(&root_sets[set_index].lock);
}

void graph_start(void) {
    share_cells(IN_GLOBAL, global_cells);
    share_cells(IN_ROOT_BLOCK, MODEL_RETRY_ALLOCATION(dusk_root_malloc(sizeof global_cells)));
    racing_slots = DUSK_NEW_REFS(uint64_t, RACING_SLOTS);
}

static void unshare_cells(struct worker *self, size_t set_index) {
    struct ref *cells = root_sets[set_index].cells;
    share_cells(set_index, nullptr);
    for (size_t i = 0; cells && i < CELLS_PER_SET; i++)
        graph_insert(self, cells[i]);
}

void graph_run_with_shared_roots(struct worker *self, size_t worker_index,
                                 void (*work)(struct worker *self)) {
    size_t set_index = FIRST_WORKER_SET + 2 * worker_index;
    struct ref stack_cells[CELLS_PER_SET] = {0};
    share_cells(set_index, stack_cells);
    if (!dusk_goroutine_id())
        share_cells(set_index + 1, memset(thread_cells, 0, sizeof thread_cells));
    work(self);
    unshare_cells(self, set_index);
    unshare_cells(self, set_index + 1);
}

struct audit graph_audit(void) {
    struct ref roots[FIRST_WORKER_SET][CELLS_PER_SET];
    for (size_t set_index = 0; set_index < FIRST_WORKER_SET; set_index++)
        memcpy(roots[set_index], root_sets[set_index].cells, sizeof roots[set_index]);
    return model_audit(*roots, sizeof roots / sizeof **roots);
}

void graph_recover_from_fork(void) {
    for (size_t set_index = 0; set_index < ROOT_SET_COUNT; set_index++) {
        if (model_reset_lock(&root_sets[set_index].lock) && set_index < FIRST_WORKER_SET)
            memset(root_sets[set_index].cells, 0, sizeof global_cells);
        if (set_index >= FIRST_WORKER_SET)
            root_sets[set_index].cells = nullptr;
    }
    graph_audit();
}
