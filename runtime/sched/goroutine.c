#include "runtime/sched/goroutine.h"

#include "base/fatal.h"
#include "base/metadata.h"
#include "runtime/sched/spin.h"

constexpr size_t SLAB_BYTES = SLAB_CAPACITY * sizeof(struct goroutine);

constexpr size_t ID_BATCH_COUNT = 1024;

static_assert(sizeof(struct goroutine) == 2 * (size_t)CACHE_LINE_SIZE,
              "a descriptor is two cache lines");

struct slab *goroutine_slabs[2];

static volatile unsigned lock;
static struct slab *partial_slabs[2]; /* under the lock */
static AO_t next_free_id = 1;

void goroutine_for_each(void (*visit)(struct goroutine *goroutine, void *data), void *data) {
    for (size_t kind = 0; kind < COUNT_OF(goroutine_slabs); kind++)
        for (struct slab *slab = AO_ptr_load_acquire(&goroutine_slabs[kind]); slab;
             slab = slab->next)
            for (size_t i = 0; i < slab_get_extent(slab); i++)
                visit(&slab->goroutines[i], data);
}

static void list_partial_slab(struct slab *slab, bool is_private) {
    if (slab->is_partial)
        return;
    slab->is_partial = true;
    slab->next_partial = partial_slabs[is_private];
    partial_slabs[is_private] = slab;
}

static void add_slab(bool is_private) {
    struct slab *slab = metadata_alloc(sizeof *slab);
    struct goroutine *goroutines = slab ? os_map(SLAB_BYTES) : nullptr;
    if (!goroutines)
        fatal("out of memory for a new goroutine");
    sanitizer_add_roots((uintptr_t)goroutines, SLAB_BYTES);
    slab->goroutines = goroutines;
    slab->next = goroutine_slabs[is_private];
    /* Release: pairs with the acquire in goroutine_for_each. */
    AO_ptr_store_release(&goroutine_slabs[is_private], slab);
    list_partial_slab(slab, is_private);
}

/* Takes from one slab only, so it may add fewer than `count`. */
static void refill_list(struct free_goroutines *list, bool is_private, size_t count) {
    spin_lock(&lock);
    if (!partial_slabs[is_private])
        add_slab(is_private);
    struct slab *slab = partial_slabs[is_private];
    count = min_size(count, SLAB_CAPACITY - slab->used_count);
    AO_store(&slab->used_count, slab->used_count + count);
    slab->was_unused = false;
    for (; count && slab->free; count--) {
        struct goroutine *goroutine = slab->free;
        slab->free = goroutine->next;
        free_goroutines_push(list, goroutine);
    }
    size_t first = slab->initialized_count;
    AO_store_release(&slab->initialized_count, first + count);
    if (slab->used_count == SLAB_CAPACITY) {
        slab->is_partial = false;
        partial_slabs[is_private] = slab->next_partial;
    }
    spin_unlock(&lock);

    /* Outside the lock, since these writes may cause page faults. */
    while (count--) {
        struct goroutine *goroutine = &slab->goroutines[first + count];
        goroutine->slab = slab;
        goroutine->is_private = is_private;
        free_goroutines_push(list, goroutine);
    }
}

struct goroutine *goroutine_alloc_slow(struct goroutine_cache *cache, bool is_private) {
    struct goroutine_cache single = {};
    struct goroutine_cache *from = cache ? cache : &single;
    if (!from->free[is_private].first)
        refill_list(&from->free[is_private], is_private, cache ? GOROUTINE_BATCH_COUNT : 1);
    if (from->next_id == from->end_id) {
        size_t count = cache ? ID_BATCH_COUNT : 1;
        from->next_id = AO_fetch_and_add(&next_free_id, count);
        from->end_id = from->next_id + count;
    }
    return goroutine_alloc(from, is_private);
}

static void return_to_slab(struct goroutine *goroutine) {
    struct slab *slab = goroutine->slab;
    goroutine->next = slab->free;
    slab->free = goroutine;
    AO_store(&slab->used_count, slab->used_count - 1);
    list_partial_slab(slab, goroutine->is_private);
}

void goroutine_free_slow(struct goroutine_cache *cache, struct goroutine *goroutine) {
    struct free_goroutines *list = cache ? &cache->free[goroutine->is_private] : nullptr;
    spin_lock(&lock);
    return_to_slab(goroutine);
    for (; list && list->count > GOROUTINE_BATCH_COUNT; list->count--) {
        struct goroutine *surplus = list->first;
        list->first = surplus->next;
        return_to_slab(surplus);
    }
    spin_unlock(&lock);
}

void slab_age(struct slab *slab) {
    if (AO_load(&slab->used_count) || !AO_load(&slab->initialized_count))
        return;
    spin_lock(&lock);
    if (slab->was_unused && os_release_pages(slab->goroutines, SLAB_BYTES)) {
        AO_store(&slab->initialized_count, 0);
        slab->free = nullptr;
    }
    slab->was_unused = !slab->used_count;
    spin_unlock(&lock);
}
