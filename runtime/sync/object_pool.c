/* Objects are stored in magazines. Each processor has one local magazine of each pool, and uses it
 * inside the runtime, with no atomic operation. When that is full or empty it exchanges it with the
 * pool's lock-free stacks of magazines. A full cycle drops the `victims` stack, and moves all the
 * other magazines there. That happens in a pause, when no thread is inside the runtime.
 *
 * A stack is one word: the top magazine, and a version. A pop reads that magazine's link and swaps
 * the word. The magazine may have been popped meanwhile, but its memory is never unmapped, and the
 * swap then fails. An ABA error needs the version to wrap around 2^22 values or more, to the same
 * magazine, between two instructions of the pop. */

#include <dusk/pool.h>

#include "alloc/malloc/internal_heap.h"
#include "base/metadata.h"
#include "gc/heap/phase.h"
#include "gc/roots/providers.h"
#include "runtime/sched/machine.h"

constexpr size_t MAGAZINE_CAPACITY = 62;
constexpr unsigned ALIGNMENT_BITS = 6;
constexpr unsigned VERSION_BITS = 64 - ADDRESS_BITS + ALIGNMENT_BITS;

struct magazine {
    struct magazine *next;
    size_t count;
    void *objects[MAGAZINE_CAPACITY];
};

struct dusk_pool {
    struct dusk_pool_options options;
    dusk_pool *next, **link; /* under the lock */
    size_t count;            /* of magazines in `local` */
    AO_t primary, victims;
    struct magazine *local[]; /* one for each processor, or NULL */
};

static volatile unsigned lock;
static dusk_pool *pools;
static AO_t empty_magazines; /* a stack that all pools share */

static struct magazine *get_top(AO_t stack) {
    return (struct magazine *)(stack >> VERSION_BITS << ALIGNMENT_BITS);
}

static bool try_set_top(volatile AO_t *stack, AO_t expected, const struct magazine *first) {
    AO_t count = (expected + 1) & low_bit_mask(VERSION_BITS);
    return AO_compare_and_swap_full(stack, expected,
                                    (uintptr_t)first >> ALIGNMENT_BITS << VERSION_BITS | count);
}

static void push_magazine(volatile AO_t *stack, struct magazine *magazine) {
    AO_t expected = 0;
    do {
        expected = AO_load(stack);
        AO_ptr_store(&magazine->next, get_top(expected));
    } while (!try_set_top(stack, expected, magazine));
}

static struct magazine *pop_magazine(volatile AO_t *stack) {
    for (;;) {
        AO_t expected = AO_load_acquire(stack);
        struct magazine *first = get_top(expected);
        if (!first || try_set_top(stack, expected, AO_ptr_load(&first->next)))
            return first;
    }
}

static void discard_magazine(struct magazine *magazine) {
    magazine->count = 0;
    push_magazine(&empty_magazines, magazine);
}

static void return_magazine(volatile AO_t *stack, struct magazine *magazine) {
    if (magazine)
        push_magazine(magazine->count ? stack : &empty_magazines, magazine);
}

/* Drops the victims, and moves the other magazines there. */
static void age_pool(dusk_pool *pool) {
    for (struct magazine *magazine; (magazine = pop_magazine(&pool->victims));)
        discard_magazine(magazine);
    for (struct magazine *magazine; (magazine = pop_magazine(&pool->primary));)
        push_magazine(&pool->victims, magazine);
    for (size_t i = 0; i < pool->count; i++)
        return_magazine(&pool->victims, AO_swap_full(&pool->local[i], nullptr));
}

static void visit_magazine(const struct magazine *magazine, void (*visit)(struct range)) {
    visit((struct range){(uintptr_t)magazine->objects,
                         (uintptr_t)&magazine->objects[magazine->count]});
}

static void visit_stack(AO_t stack, void (*visit)(struct range)) {
    for (const struct magazine *magazine = get_top(stack); magazine; magazine = magazine->next)
        visit_magazine(magazine, visit);
}

/* In the first pause of a full cycle. */
static void age_pools(void) {
    for (dusk_pool *pool = pools; pool && !phase.is_minor && !phase_is_remark(); pool = pool->next)
        age_pool(pool);
}

static void visit_pools(struct root_visitor *visitor) {
    range_visitor *visit = visitor->visit_range;
    for (dusk_pool *pool = pools; pool; pool = pool->next) {
        visit((struct range){(uintptr_t)&pool->options, (uintptr_t)(&pool->options + 1)});
        visit_stack(pool->primary, visit);
        visit_stack(pool->victims, visit);
        for (size_t i = 0; i < pool->count; i++)
            if (pool->local[i])
                visit_magazine(pool->local[i], visit);
    }
}

static void snapshot_pools(struct root_visitor *visitor) {
    age_pools();
    visit_pools(visitor);
}

dusk_pool *dusk_pool_create(const struct dusk_pool_options *options) {
    size_t count = processors_freeze_count();
    dusk_pool *pool = internal_alloc(sizeof *pool + count * sizeof(struct magazine *));
    if (!pool) {
        errno = ENOMEM;
        return nullptr;
    }
    static const struct root_provider provider = {ROOT_POOL, visit_pools, snapshot_pools};
    root_providers_add(&provider);
    pool->count = count;
    pool->link = &pools;
    struct machine *machine = runtime_enter();
    spin_lock(&lock);
    if (options)
        pool->options = *options;
    pool->next = pools;
    if (pools)
        pools->link = &pool->next;
    AO_ptr_store_release(&pools, pool);
    spin_unlock(&lock);
    machine_leave(machine);
    return pool;
}

void dusk_pool_destroy(dusk_pool *pool) {
    if (!pool)
        return;
    struct machine *machine = runtime_enter();
    spin_lock(&lock);
    *pool->link = pool->next;
    if (pool->next)
        pool->next->link = pool->link;
    spin_unlock(&lock);
    age_pool(pool);
    age_pool(pool);
    machine_leave(machine);
    internal_free(pool);
}

/* Returns the processor's magazine in exchange for this one. With no processor, it returns this. */
static struct magazine *exchange_local(dusk_pool *pool, const struct processor *processor,
                                       struct magazine *magazine) {
    return processor ? AO_swap_full(&pool->local[processor->index], magazine) : magazine;
}

/* These two handle every case. A thread without a processor borrows a magazine for each call. */
static NOINLINE void *get_slow(dusk_pool *pool) {
    struct machine *machine = runtime_enter();
    const struct processor *processor = machine_get_processor(machine);
    struct magazine *magazine = exchange_local(pool, processor, nullptr);
    if (!magazine || !magazine->count) {
        return_magazine(&pool->primary, magazine);
        magazine = pop_magazine(&pool->primary);
        magazine = magazine ? magazine : pop_magazine(&pool->victims);
    }
    void *object = magazine ? magazine->objects[--magazine->count] : nullptr;
    return_magazine(&pool->primary, exchange_local(pool, processor, magazine));
    machine_leave(machine);
    if (object)
        sanitizer_acquire(object);
    return object || !pool->options.construct ? object
                                              : pool->options.construct(pool->options.argument);
}

/* If memory is short the object is dropped. */
static NOINLINE void put_slow(dusk_pool *pool, void *object) {
    if (!object)
        return;
    sanitizer_release(object);
    struct machine *machine = runtime_enter();
    const struct processor *processor = machine_get_processor(machine);
    struct magazine *magazine =
        processor ? exchange_local(pool, processor, nullptr) : pop_magazine(&pool->primary);
    if (!magazine || magazine->count == MAGAZINE_CAPACITY) {
        return_magazine(&pool->primary, magazine);
        magazine = pop_magazine(&empty_magazines);
        magazine = magazine ? magazine : metadata_alloc(sizeof *magazine);
    }
    if (magazine)
        magazine->objects[magazine->count++] = object;
    return_magazine(&pool->primary, exchange_local(pool, processor, magazine));
    machine_leave(machine);
}

/* The fast paths call nothing but at their end, and so need no frame. This returns NULL if the call
 * needs its slow path from the start. */
DUSK_INLINE struct machine *find_machine(void) {
    struct machine *machine = machine_find_self();
    return LIKELY(!sanitizer_is_active) ? machine : nullptr;
}

DUSK_INLINE struct magazine *get_local_magazine(const struct machine *machine,
                                                const dusk_pool *pool) {
    uintptr_t processor = AO_load(&machine->processor);
    return LIKELY(processor && !(processor & PROCESSOR_RETAKE_PENDING))
               ? pool->local[((const struct processor *)processor)->index]
               : nullptr;
}

static NOINLINE void *leave_and_return(struct machine *machine, void *object) {
    machine_leave(machine);
    return object;
}

static NOINLINE void *leave_and_get(struct machine *machine, dusk_pool *pool) {
    machine_leave(machine);
    return get_slow(pool);
}

static NOINLINE void leave_and_put(struct machine *machine, dusk_pool *pool, void *object) {
    machine_leave(machine);
    put_slow(pool, object);
}

static NOINLINE void *enter_and_get(struct machine *machine, unsigned obstacles, dusk_pool *pool) {
    return leave_and_get(machine_enter_slow(machine, obstacles), pool);
}

static NOINLINE void enter_and_put(dusk_pool *pool, void *object, struct machine *machine,
                                   unsigned obstacles) {
    leave_and_put(machine_enter_slow(machine, obstacles), pool, object);
}

void *dusk_pool_get(dusk_pool *pool) {
    struct machine *machine = find_machine();
    unsigned obstacles = 0;
    if (UNLIKELY(!machine))
        return get_slow(pool);
    if (UNLIKELY(!machine_try_enter(machine, &obstacles)))
        return enter_and_get(machine, obstacles, pool);
    struct magazine *magazine = get_local_magazine(machine, pool);
    if (UNLIKELY(!magazine || !magazine->count))
        return leave_and_get(machine, pool);
    void *object = magazine->objects[--magazine->count];
    return LIKELY(machine_try_leave(machine)) ? object : leave_and_return(machine, object);
}

void dusk_pool_put(dusk_pool *pool, void *object) {
    struct machine *machine = LIKELY(object) ? find_machine() : nullptr;
    unsigned obstacles = 0;
    if (UNLIKELY(!machine)) {
        put_slow(pool, object);
        return;
    }
    if (UNLIKELY(!machine_try_enter(machine, &obstacles))) {
        enter_and_put(pool, object, machine, obstacles);
        return;
    }
    struct magazine *magazine = get_local_magazine(machine, pool);
    if (UNLIKELY(!magazine || magazine->count == MAGAZINE_CAPACITY)) {
        leave_and_put(machine, pool, object);
    } else {
        magazine->objects[magazine->count++] = object;
        machine_leave(machine);
    }
}

void dusk_pool_put_sized(dusk_pool *pool, void *object, size_t size) {
    if (!pool->options.max_size || size <= pool->options.max_size)
        dusk_pool_put(pool, object);
}
