#include "gc/weak/finalizer.h"

#include <dusk/lifetime.h>

#include "alloc/malloc/internal_heap.h"
#include "base/metadata.h"
#include "gc/barrier/satb_buffer.h"
#include "gc/mark/mark.h"

static constexpr size_t RECORDS_PER_CHUNK = 256;

enum record_state : uint8_t {
    RECORD_FREE,
    RECORD_REGISTERED,
    RECORD_PENDING,
    RECORD_DEFERRED_RELEASE, /* from dusk_free_later */
};

struct finalizer {
    struct finalizer *next; /* in the free list, in its slot's list, or in a queue */
    enum record_state state;
    void *object, *argument;
    finalizer_function *function;
};

/* Records never move, so a mark task's cursor stays valid while others are added and removed. */
struct chunk {
    struct chunk *next;
    struct finalizer records[RECORDS_PER_CHUNK];
};

struct queue {
    struct finalizer *first, *last;
    AO_t count;
};

/* All are written under `lock`. The counts are also read without it. */
static struct lock lock;
static struct chunk *chunks;
static struct finalizer *free_records;
static AO_t record_count;
static struct queue found_queue; /* in this cycle */
static struct queue ready_queue;
static AO_t started_count;

static AO_t completed_count; /* atomic */

static void append_queue(struct queue *queue, struct queue tail) {
    if (!tail.first)
        return;
    *(queue->first ? &queue->last->next : &queue->first) = tail.first;
    queue->last = tail.last;
    AO_store(&queue->count, queue->count + tail.count);
}

static void add_found_record(struct finalizer *record) {
    record->next = nullptr;
    append_queue(&found_queue, (struct queue){record, record, 1});
}

static void free_record(struct finalizer *record) {
    *record = (struct finalizer){.next = free_records};
    free_records = record;
    AO_store(&record_count, record_count - 1);
}

static struct finalizer *allocate_record(const char *function_name) {
    if (!free_records) {
        struct chunk *chunk = metadata_alloc(sizeof *chunk);
        if (!chunk)
            fatal("out of memory in %s for more than %zu finalizer records", function_name,
                  (size_t)record_count);
        chunk->next = chunks;
        chunks = chunk;
        for (size_t i = 0; i + 1 < RECORDS_PER_CHUNK; i++)
            chunk->records[i].next = &chunk->records[i + 1];
        free_records = chunk->records;
    }
    struct finalizer *record = free_records;
    free_records = record->next;
    AO_store(&record_count, record_count + 1);
    return record;
}

/* The link that points at the object's record, or at NULL if it has none. A slot's list has more
 * than one record only for a tiny block. */
static struct finalizer **find_link(struct slot slot, const void *object) {
    struct finalizer **link = &slot.span->finalizers[slot.index];
    while (*link && slot.span->slot_size == DUSK_TINY_BLOCK_SIZE && slot.span->kind == KIND_BYTES &&
           (*link)->object != object)
        link = &(*link)->next;
    return link;
}

/* 0 for an argument that points into the object itself, which would otherwise never die. */
static uintptr_t get_argument_root(const struct finalizer *record) {
    struct slot slot = slot_lookup_unchecked((uintptr_t)record->object);
    uintptr_t argument = pointer_strip_tag((uintptr_t)record->argument);
    return argument - slot_get_address(slot) < slot.span->slot_size ? 0 : argument;
}

/* Records are roots that markers read after the first pause, so an update needs the barrier. */
static struct mutator *begin_update(void) {
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    satb_buffer_reserve(self);
    lock_acquire(&lock, RANK_FINALIZERS);
    return self;
}

static void end_update(struct mutator *self) {
    lock_release(&lock, RANK_FINALIZERS);
    dusk_leave_critical_section_(&self->fast);
}

void finalizer_set(const void *object, finalizer_function *function, void *argument) {
    struct slot slot = slot_lookup_object("dusk_set_finalizer", object);
    struct mutator *self = begin_update();
    if (!slot.span->finalizers)
        slot.span->finalizers = internal_alloc(slot.span->slot_count * WORD_SIZE);
    if (!slot.span->finalizers)
        fatal("out of memory in dusk_set_finalizer for the finalizer table of object %p", object);
    struct finalizer **link = find_link(slot, object);
    struct finalizer *old_record = *link;
    if (old_record) {
        *link = old_record->next;
        if (phase_is_marking())
            satb_buffer_push(self, (uintptr_t)old_record->argument);
        free_record(old_record);
    }
    if (function) {
        struct finalizer *record = allocate_record("dusk_set_finalizer");
        *record = (struct finalizer){*link, RECORD_REGISTERED, (void *)object, argument, function};
        *link = record;
        if (phase_is_incremental())
            satb_buffer_push(self, get_argument_root(record));
    }
    end_update(self);
}

static void call_release(void *block, void *release) {
    ((void (*)(void *))release)(block);
}

bool finalizer_defer_release(void *block, void (*release)(void *block)) {
    struct mutator *self = begin_update();
    bool is_marking = phase_is_marking();
    if (is_marking) {
        struct finalizer *record = allocate_record("dusk_free_later");
        *record = (struct finalizer){nullptr, RECORD_DEFERRED_RELEASE, block, (void *)release,
                                     call_release};
        add_found_record(record);
    }
    end_update(self);
    return is_marking;
}

#define FOR_EACH_RECORD(record, chunk)                                                    \
    for (auto record = (chunk)->records; (record) < (chunk)->records + RECORDS_PER_CHUNK; \
         (record)++)

static size_t run_shade_task(struct marker *marker, uintptr_t cursor) {
    const struct chunk *chunk = (const struct chunk *)cursor;
    lock_acquire(&lock, RANK_FINALIZERS);
    FOR_EACH_RECORD(record, chunk) {
        if ((record->state == RECORD_REGISTERED || record->state == RECORD_PENDING) &&
            record->argument)
            marker_shade(marker, get_argument_root(record));
        if (record->state == RECORD_PENDING)
            marker_shade(marker, (uintptr_t)record->object);
    }
    lock_release(&lock, RANK_FINALIZERS);
    if (chunk->next)
        mark_queue_push_task(run_shade_task, (uintptr_t)chunk->next);
    return RECORDS_PER_CHUNK;
}

static size_t run_search_task(struct marker *, uintptr_t cursor) {
    struct chunk *chunk = (struct chunk *)cursor;
    lock_acquire(&lock, RANK_FINALIZERS);
    FOR_EACH_RECORD(record, chunk) {
        struct slot slot =
            slot_lookup(record->state == RECORD_REGISTERED ? (uintptr_t)record->object : 0);
        if (!slot_is_white(slot))
            continue;
        *find_link(slot, record->object) = record->next;
        record->state = RECORD_PENDING;
        add_found_record(record);
    }
    if (chunk->next)
        mark_queue_push_task(run_search_task, (uintptr_t)chunk->next);
    else if (found_queue.first)
        mark_queue_push_task(run_shade_task, (uintptr_t)chunks);
    lock_release(&lock, RANK_FINALIZERS);
    return RECORDS_PER_CHUNK;
}

static void queue_task(mark_task_function *task) {
    lock_acquire(&lock, RANK_FINALIZERS);
    if (record_count)
        mark_queue_push_task(task, (uintptr_t)chunks);
    lock_release(&lock, RANK_FINALIZERS);
}

/* Updates use the barrier, so markers shade the records once in a cycle, after the pause. */
static void snapshot_roots(struct root_visitor *) {
    if (!phase_is_remark())
        queue_task(run_shade_task);
}

static void visit_roots(struct root_visitor *visitor) {
    for (const struct chunk *chunk = chunks; chunk; chunk = chunk->next)
        FOR_EACH_RECORD(record, chunk) {
            bool is_registered = record->state == RECORD_REGISTERED;
            uintptr_t roots[] = {is_registered ? get_argument_root(record)
                                               : (uintptr_t)record->argument,
                                 is_registered ? 0 : (uintptr_t)record->object};
            visitor->visit_range(
                (struct range){(uintptr_t)roots, (uintptr_t)(roots + COUNT_OF(roots))});
        }
}

const struct root_provider finalizer_root_provider = {ROOT_FINALIZER, visit_roots, snapshot_roots};

void finalizers_queue_search(void) {
    queue_task(run_search_task);
}

size_t finalizers_make_ready(void) {
    lock_acquire(&lock, RANK_FINALIZERS);
    size_t found_count = found_queue.count;
    append_queue(&ready_queue, found_queue);
    found_queue = (struct queue){};
    lock_release(&lock, RANK_FINALIZERS);
    return found_count;
}

/* Not inlined, so that the object's address is in no frame that is live while the caller sleeps. */
NOINLINE bool finalizers_run_next(void) {
    struct mutator *self = begin_update();
    struct finalizer record = {};
    if (ready_queue.first) {
        record = *ready_queue.first;
        free_record(ready_queue.first);
        ready_queue.first = record.next;
        AO_store_release(&started_count, started_count + 1);
        AO_store_release(&ready_queue.count, ready_queue.count - 1);
        if (phase_is_marking()) {
            satb_buffer_push(self, (uintptr_t)record.object);
            satb_buffer_push(self, (uintptr_t)record.argument);
        }
    }
    end_update(self);
    if (!record.function)
        return false;
    record.function(record.object, record.argument);
    AO_fetch_and_add1_release(&completed_count);
    return true;
}

/* Acquire, here and for started_count: a thread that sees a record dequeued by the finalizer thread
 * also sees that thread as busy. Pairs with finalizers_run_next. */
size_t finalizers_get_ready_count(void) {
    return AO_load_acquire(&ready_queue.count);
}

bool dusk_finalizers_are_ready(void) {
    return finalizers_get_ready_count();
}

size_t finalizers_get_started_count(void) {
    return AO_load_acquire(&started_count);
}

size_t finalizers_get_completed_count(void) {
    return AO_load_acquire(&completed_count);
}

size_t finalizers_get_record_count(void) {
    return AO_load(&record_count);
}

void finalizers_around_fork(enum fork_step step) {
    fork_hold_lock(&lock, step);
}
