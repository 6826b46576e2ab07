#include "model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OBJECT_COUNT = 20000,
    MAX_LIVE_BYTES = 12 << 20,
    MAX_PATTERN_BYTES = 64,
    MIXED_TYPE_COUNT = 4096
};

struct small {
    struct pair pair;
    uint64_t pattern;
};
DUSK_TYPE(small_type, struct small, pair.slots);

/* Too many pointers for a mask. */
struct wide {
    DUSK_PTR(void) slots[70];
    uint64_t pattern[3];
};
DUSK_TYPE(wide_type, struct wide, slots);

struct huge {
    DUSK_PTR(void) slots[40];
    uint64_t pattern[5000];
};
DUSK_TYPE(huge_type, struct huge, slots);

/* More types than there are span classes, so that some stay in mixed spans. */
static struct {
    struct dusk_type type;
    struct dusk_field fields[2];
    char name[4];
} mixed_types[MIXED_TYPE_COUNT];

bool model_has_conservative, model_expects_failures;

static _Atomic(struct model *) models;
static atomic_size_t finalized, cleared;

__attribute__((constructor)) static void create_mixed_types(void) {
    for (size_t i = 0; i < MIXED_TYPE_COUNT; i++) {
        size_t slots = PAIR_SLOTS + i % 3;
        mixed_types[i].fields[0].count = slots;
        for (size_t digit = 0; digit < 3; digit++)
            mixed_types[i].name[digit] = (char)('a' + (i >> 4 * digit) % 16);
        mixed_types[i].type = (struct dusk_type){.name = mixed_types[i].name,
                                                 .size = 8 * (slots + 1 + i % 2),
                                                 .alignment = 8,
                                                 .fields = mixed_types[i].fields};
    }
}

/* No byte of it is 0. */
static unsigned char get_pattern_byte(const struct model *model, size_t offset) {
    return (unsigned char)(model->id >> offset % 8 * 8 | 0x80);
}

/* The ends of the pattern only, so that large blocks cost no more than small ones. */
static size_t get_next_offset(const struct model *model, size_t offset) {
    bool at_gap = offset == model->slot_count * 8 + MAX_PATTERN_BYTES && offset + 8 < model->size;
    return at_gap ? model->size - 8 : offset + 1;
}

#define FOR_PATTERN(offset, model)                                        \
    for (size_t offset = (model)->slot_count * 8; offset < (model)->size; \
         offset = get_next_offset(model, offset))

static struct ref record_object(void *object, enum kind kind, size_t size, size_t slots,
                                uint64_t id) {
    struct model *model =
        MODEL_RETRY_ALLOCATION(calloc(1, sizeof *model + slots * sizeof *model->edges));
    *model = (struct model){.kind = kind,
                            .id = id,
                            .hidden_address = ~(uintptr_t)object,
                            .size = size,
                            .slot_count = slots,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t slot = 0; slot < slots; slot++)
        REQUIRE_THAT(!((void **)object)[slot], "%p is not zeroed", object);
    FOR_PATTERN(offset, model) {
        REQUIRE_THAT(!((char *)object)[offset], "%p is not zeroed", object);
        if (kind != REFS)
            ((unsigned char *)object)[offset] = get_pattern_byte(model, offset);
    }
    if (kind == REFS)
        DUSK_SET_AT((void *const *)object, slots, (void *)(id | 0x8080808080808080));
    /* The list must be consistent at any fork. */
    while (!atomic_compare_exchange_weak(&models, &model->next, model))
        continue;
    return (struct ref){object, model};
}

static size_t pick_size(struct rng *rng) {
    size_t choice = rng_next_below(rng, 400);
    return rng_next_between(rng, 16, choice == 0 ? 80000 : choice < 16 ? 2500 : 100);
}

struct ref model_new(struct rng *rng) {
    /* The collector ignores the top bits of a word, and the heap's addresses have this one set. */
    uint64_t id = rng_next(rng) & ~((uint64_t)1 << 46);
    size_t choice = rng_next_below(rng, 1000);
    size_t size = pick_size(rng);
    if (choice < 1)
        return record_object(DUSK_NEW(huge_type), HUGE_TYPED, sizeof(struct huge), 40, id);
    if (choice < 20)
        return record_object(DUSK_NEW(wide_type), WIDE, sizeof(struct wide), 70, id);
    if (choice < 100) {
        struct dusk_type *type = &mixed_types[rng_next_below(rng, MIXED_TYPE_COUNT)].type;
        return record_object(dusk_new_slow(type, false), MIXED, type->size, type->fields->count,
                             id);
    }
    if (choice < 300)
        return record_object((void *)DUSK_NEW_REFS(void, size / 8), REFS, size / 8 * 8,
                             size / 8 - 1, id);
    if (choice < 400)
        return record_object(dusk_new_bytes(size), BYTES, size, 0, id);
    if (choice < 500)
        return record_object(dusk_new_bytes(size % 15 + 1), TINY, size % 15 + 1, 0, id);
    if (choice < 650 && model_has_conservative)
        return record_object(dusk_gc_malloc(size), CONSERVATIVE, size, size / 8 - 1, id);
    return record_object(DUSK_NEW(small_type), SMALL, sizeof(struct small), PAIR_SLOTS, id);
}

struct ref model_new_weak(struct ref target) {
    struct ref weak = record_object(dusk_weak_new(target.pointer), WEAK, 0, 0, 0);
    weak.model->weak_target = target.model;
    return weak;
}

#define DESCRIBED "object %p of kind %d and size %zu"
#define DESCRIBE(model) (void *)~(model)->hidden_address, (model)->kind, (model)->size

static void *const *check_contents(struct ref ref) {
    const struct model *model = ref.model;
    const unsigned char *start = (const unsigned char *)~model->hidden_address;
    REQUIRE_THAT((uintptr_t)ref.pointer - (uintptr_t)start < model->size + !model->size,
                 "%p should point into " DESCRIBED, ref.pointer, DESCRIBE(model));
    FOR_PATTERN(offset, model) {
        REQUIRE_THAT(start[offset] == get_pattern_byte(model, offset), DESCRIBED " has %#x at %zu",
                     DESCRIBE(model), start[offset], offset);
    }
    dusk_keep_alive(start);
    dusk_keep_alive(ref.pointer);
    return (void *const *)start;
}

void *const *model_check(struct ref ref) {
    REQUIRE_THAT(!ref.model->is_reported_dead,
                 DESCRIBED " is reachable, but was finalized or cleared", DESCRIBE(ref.model));
    return check_contents(ref);
}

/* The argument is collected too, and only the finalizer's record holds it. */
static void finalize(void *object, void *argument) {
    struct model *model = *(struct model **)argument;
    check_contents((struct ref){object, model});
    model->is_reported_dead = true;
    finalized++;
    REQUIRE_THAT(!atomic_exchange(&model->finalized, true), "%p was finalized twice", object);
}

void model_add_finalizer(struct ref ref) {
    struct model **argument = dusk_new_bytes(2 * sizeof *argument);
    *argument = ref.model;
    ref.model->has_finalizer = true;
    dusk_set_finalizer(model_check(ref), finalize, argument);
}

struct ref model_load(struct ref holder, size_t slot) {
    struct ref value = {model_check(holder)[slot], holder.model->edges[slot]};
    REQUIRE_THAT(!value.pointer == !value.model, "slot %zu of " DESCRIBED " holds %p", slot,
                 DESCRIBE(holder.model), value.pointer);
    if (value.model)
        model_check(value);
    return value;
}

void model_store(struct ref holder, size_t slot, struct ref value) {
    void *const *slots = model_check(holder);
    if (holder.model->kind == CONSERVATIVE)
        ((void **)slots)[slot] = value.pointer;
    else if (value.model && value.model->id % 4 == 0)
        dusk_move(&slots[slot], &value.pointer, sizeof value.pointer);
    else
        DUSK_SET_AT(slots, slot, value.pointer);
    holder.model->edges[slot] = value.model;
}

struct ref model_follow_weak(struct ref weak) {
    struct model *target = weak.model->weak_target;
    void *object = dusk_weak_get((const dusk_weak *)model_check(weak));
    if (object) {
        REQUIRE_THAT(target, "the weak reference %p was cleared, and came back", weak.pointer);
        model_check((struct ref){object, target});
        return (struct ref){object, target};
    }
    if (target) {
        target->is_reported_dead = true;
        weak.model->weak_target = nullptr;
        cleared++;
    }
    return (struct ref){0};
}

/* Owned by the audit. Its queue is a root, since a weak reference may be all that leads to an
 * entry. */
static struct ref *queue;
static size_t queued_count, queued_bytes;
static uint64_t audit;

static void enqueue(struct ref ref) {
    if (ref.model && ref.model->audit != audit) {
        model_check(ref);
        ref.model->audit = audit;
        queue[queued_count++] = ref;
        queued_bytes += ref.model->size;
    }
}

bool model_reset_lock(pthread_mutex_t *lock) {
    bool was_held = pthread_mutex_trylock(lock) != 0;
    if (was_held)
        pthread_mutex_init(lock, nullptr);
    else
        pthread_mutex_unlock(lock);
    return was_held;
}

static void audit_object(struct ref ref) {
    /* Only in the child of a fork is a lock held, and then the slots may be half written. */
    if (model_reset_lock(&ref.model->lock))
        for (size_t slot = 0; slot < ref.model->slot_count; slot++)
            model_store(ref, slot, (struct ref){0});
    if (ref.model->kind == WEAK)
        enqueue(model_follow_weak(ref));
    for (size_t slot = 0; slot < ref.model->slot_count; slot++) {
        struct ref child = model_load(ref, slot);
        if (queued_count < MAX_OBJECT_COUNT && queued_bytes < MAX_LIVE_BYTES)
            enqueue(child);
        else if (child.model && child.model->audit != audit)
            model_store(ref, slot, (struct ref){0});
    }
}

static void free_dead_records(void) {
    struct model *retained = nullptr;
    for (struct model *model = models, *next = nullptr; model; model = next) {
        next = model->next;
        if (model->audit == audit || (model->has_finalizer && !model->finalized)) {
            /* A pointer to a freed record may come to point at an object, which verify=1 reports.
             */
            if (model->audit != audit)
                memset(model->edges, 0, model->slot_count * sizeof(void *));
            model->next = retained;
            retained = model;
        } else {
            free(model);
        }
    }
    models = retained;
}

struct audit model_audit(const struct ref *roots, size_t count) {
    queue =
        MODEL_RETRY_ALLOCATION(dusk_root_malloc(8 * (MAX_OBJECT_COUNT + count) * sizeof *queue));
    queued_count = queued_bytes = 0;
    audit++;
    for (size_t i = 0; i < count; i++)
        enqueue(roots[i]);
    for (size_t i = 0; i < queued_count; i++)
        audit_object(queue[i]);
    dusk_root_free(queue);
    free_dead_records();
    return (struct audit){queued_count, finalized, cleared};
}
