#include "gc/weak/ephemeron.h"

#include "alloc/malloc/internal_heap.h"
#include "gc/barrier/satb_buffer.h"
#include "gc/weak/weak.h"

static constexpr size_t PAIRS_PER_TASK = 256;

/* The key and the value are set once, and are both older than the pair. So an old pair needs no
 * card, and one that is allocated during marking has both in the snapshot. */
struct dusk_ephemeron {
    AO_t key, value;
    struct dusk_ephemeron *next_of_key;  /* under `lock`, as is next_pending */
    struct dusk_ephemeron *next_pending; /* NULL unless it has been pending in this cycle */
};

static_assert(sizeof(struct dusk_ephemeron) == EPHEMERON_SIZE);

/* Only markers take it, under their work locks, which cover it for a fork. */
static struct lock lock;
static dusk_ephemeron end_of_list;
static dusk_ephemeron *pending_pairs =
    &end_of_list; /* not a root between cycles, when it is empty */

/* Used only with the world stopped. */
static size_t marked_bytes_at_rescan = SIZE_MAX;

/* Until the stores, `key` and `value` are roots, so any snapshot that finds the pair empty retains
 * them. An incremental cycle may have scanned the slot already. */
void ephemeron_init(dusk_ephemeron *pair, const void *key, uintptr_t value) {
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    if (phase_is_incremental()) {
        satb_buffer_reserve(self);
        satb_buffer_push(self, (uintptr_t)key);
        satb_buffer_push(self, value);
    }
    AO_store(&pair->value, value);
    AO_store_release(&pair->key, (uintptr_t)key);
    dusk_leave_critical_section_(&self->fast);
}

static const dusk_ephemeron *check_pair(const char *function_name, const dusk_ephemeron *pair) {
    const struct gc_span *span = gc_span_lookup((uintptr_t)pair);
    if (UNLIKELY(!span || span->kind != KIND_EPHEMERON || (uintptr_t)pair % sizeof *pair))
        fatal("%s: pair (%p) is not a result of dusk_ephemeron_new", function_name,
              (const void *)pair);
    return pair;
}

void *dusk_ephemeron_get(const dusk_ephemeron *pair, uintptr_t *value) {
    check_pair("dusk_ephemeron_get", pair);
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    /* break_pair clears the key first, so `word` is valid if the key is still set below. */
    uintptr_t word = AO_load_acquire(&pair->value);
    uintptr_t key = weak_read(self, &pair->key);
    if (key && phase_is_marking()) {
        satb_buffer_reserve(self);
        satb_buffer_push(self, word);
    }
    dusk_leave_critical_section_(&self->fast);
    if (key && value)
        *value = word;
    return (void *)key;
}

bool dusk_ephemeron_has_key(const dusk_ephemeron *pair, const void *key) {
    return key && AO_load(&check_pair("dusk_ephemeron_has_key", pair)->key) == (uintptr_t)key;
}

bool dusk_ephemeron_is_broken(const dusk_ephemeron *pair) {
    return !AO_load(&check_pair("dusk_ephemeron_is_broken", pair)->key);
}

static void break_pair(dusk_ephemeron *pair) {
    AO_store(&pair->key, 0);
    AO_store_release(&pair->value, 0);
}

/* If the key's list cannot be allocated, run_rescan_task still finds the pair. */
static void add_pending_pair(dusk_ephemeron *pair, struct slot key) {
    lock_acquire(&lock, RANK_FINALIZERS);
    if (!pair->next_pending) {
        pair->next_pending = pending_pairs;
        pending_pairs = pair;
        if (!key.span->waiting_ephemerons)
            AO_ptr_store_release(&key.span->waiting_ephemerons,
                                 internal_alloc(key.span->slot_count * WORD_SIZE));
        if (key.span->waiting_ephemerons) {
            pair->next_of_key = key.span->waiting_ephemerons[key.index];
            AO_ptr_store(&key.span->waiting_ephemerons[key.index], pair);
            gc_span_force_slow_scan(key.span, true);
        }
    }
    lock_release(&lock, RANK_FINALIZERS);
}

static void ephemeron_scan(struct marker *marker, uintptr_t address) {
    dusk_ephemeron *pair = (dusk_ephemeron *)address;
    struct slot key = slot_lookup(AO_load_acquire(&pair->key));
    if (!key.span || !slot_is_white(key))
        marker_shade(marker, AO_load(&pair->value));
    else if (phase_is_weak_processing())
        break_pair(pair); /* the pair is reachable only from a finalizable object */
    else
        add_pending_pair(pair, key);
}

static void ephemerons_release(struct marker *marker, struct slot key) {
    if (phase_is_weak_processing() || !AO_ptr_load(&key.span->waiting_ephemerons[key.index]))
        return;
    lock_acquire(&lock, RANK_FINALIZERS);
    dusk_ephemeron *pair = key.span->waiting_ephemerons[key.index];
    AO_ptr_store(&key.span->waiting_ephemerons[key.index], nullptr);
    lock_release(&lock, RANK_FINALIZERS);
    for (; pair; pair = pair->next_of_key)
        marker_shade(marker, pair->value);
}

static size_t run_rescan_task(struct marker *marker, uintptr_t cursor) {
    const dusk_ephemeron *pair = (const dusk_ephemeron *)cursor;
    for (size_t i = 0; i < PAIRS_PER_TASK && pair != &end_of_list; i++, pair = pair->next_pending)
        if (!slot_is_white(slot_lookup_unchecked(pair->key)))
            marker_shade(marker, pair->value);
    if (pair != &end_of_list)
        mark_queue_push_task(run_rescan_task, (uintptr_t)pair);
    return PAIRS_PER_TASK;
}

bool ephemerons_check_fixpoint(void) {
    if (pending_pairs == &end_of_list || marked_bytes_at_rescan == mark_queue_get_marked_bytes())
        return true;
    marked_bytes_at_rescan = mark_queue_get_marked_bytes();
    mark_queue_push_task(run_rescan_task, (uintptr_t)pending_pairs);
    return false;
}

static size_t run_break_task(struct marker *marker, uintptr_t cursor) {
    dusk_ephemeron *pair = (dusk_ephemeron *)cursor;
    for (size_t i = 0; i < PAIRS_PER_TASK && pair != &end_of_list; i++) {
        struct slot key = slot_lookup_unchecked(pair->key);
        if (key.span->waiting_ephemerons)
            AO_ptr_store(&key.span->waiting_ephemerons[key.index], nullptr);
        gc_span_force_slow_scan(key.span, false);
        /* A barrier may still have shaded a dead key, through a stale or integer word. */
        if (slot_is_white(key))
            break_pair(pair);
        else
            marker_shade(marker, pair->value);
        dusk_ephemeron *next = pair->next_pending;
        pair->next_pending = pair->next_of_key = nullptr;
        pair = next;
    }
    if (pair != &end_of_list)
        mark_queue_push_task(run_break_task, (uintptr_t)pair);
    else
        weak_queue_clearing();
    return PAIRS_PER_TASK;
}

void ephemerons_queue_breaking(void) {
    dusk_ephemeron *first = pending_pairs;
    pending_pairs = &end_of_list;
    marked_bytes_at_rescan = SIZE_MAX;
    if (first != &end_of_list)
        mark_queue_push_task(run_break_task, (uintptr_t)first);
    else
        weak_queue_clearing();
}

EARLY_CONSTRUCTOR static void install_hooks(void) {
    marker_set_ephemeron_hooks((struct ephemeron_hooks){ephemeron_scan, ephemerons_release});
}
