#include "gc/heap/mutator.h"

#include "base/metadata.h"
#include "gc/threads/thread_sanitizer.h"

/* A store site tests the flag as a whole word. */
static THREAD_LOCAL union {
    uintptr_t word;
    bool is_on;
} barrier_flag = {1};
extern THREAD_LOCAL bool dusk_thread_barrier [[gnu::alias("barrier_flag")]];

struct mutator *mutator_records;

static const struct mutator_hooks *mutator_hooks;

/* Under world_lock, and written only in a pause. */
static unsigned marking_barrier_bits;
static unsigned char *card_table;

void mutator_set_hooks(const struct mutator_hooks *hooks) {
    mutator_hooks = hooks;
}

static void update_barrier(struct mutator *mutator) {
    struct dusk_mutator *fast = &mutator->fast;
    fast->barrier = (unsigned char)(phase.card_marking_enabled * DUSK_BARRIER_CARD_MARKING |
                                    phase_is_marking() * marking_barrier_bits |
                                    mutator_needs_slow_barrier() * DUSK_BARRIER_SLOW_PATH);
    if (mutator->thread_barrier)
        *mutator->thread_barrier = fast->barrier;
    fast->pause_epoch++;
    fast->cards = card_table;
    fast->new_range_start = fast->new_range_size = 0;
    mutator->free_lists.is_valid = false;
}

/* Returns a record that has no thread, or nullptr if out of memory. */
static struct mutator *find_or_add_record(void) {
    FOR_EACH_MUTATOR(mutator) {
        if (!mutator->thread_barrier)
            return mutator;
    }
    struct mutator *mutator = metadata_alloc_with_reserve(sizeof *mutator);
    if (mutator) {
        mutator->next = mutator_records;
        mutator_records = mutator;
    }
    return mutator;
}

struct mutator *mutator_try_attach(void) {
    CHECK(mutator_hooks, "the collector was used before libdusk's constructors ran");
    if (!mutator_hooks->try_start_collector() || !thread_register(ROLE_REGISTERED))
        return nullptr;
    struct thread *thread = thread_attach();
    lock_acquire_unranked(&world_lock);
    /* A dead thread with the same id may have left a mutator in this record. */
    mutator_detach(thread);
    struct mutator *mutator = find_or_add_record();
    if (mutator) {
        mutator->thread_barrier = &dusk_thread_barrier;
        update_barrier(mutator);
        thread->mutator = mutator;
        dusk_thread_mutator = &mutator->fast;
    }
    lock_release_unranked(&world_lock);
    if (mutator) {
        thread_sanitizer_hide_mutator(&mutator->fast);
        mutator_hooks->start_workers();
    }
    return mutator;
}

struct mutator *mutator_attach(void) {
    struct mutator *mutator = mutator_try_attach();
    if (!mutator)
        fatal("out of memory: cannot attach the calling thread to the collector; raise the "
              "process's memory limit");
    return mutator;
}

void mutator_detach(struct thread *thread) {
    if (thread == thread_self) {
        dusk_thread_barrier = true;
        dusk_thread_mutator = &detached_mutator;
    }
    if (thread->mutator)
        thread->mutator->thread_barrier = nullptr;
    thread->mutator = nullptr;
}

size_t mutators_take_unreported_bytes(void) {
    size_t total_bytes = 0;
    FOR_EACH_MUTATOR(mutator) {
        total_bytes += mutator->unreported_bytes;
        mutator->unreported_bytes = 0;
    }
    return total_bytes;
}

void mutators_set_marking_barrier(unsigned barrier_bits) {
    marking_barrier_bits = barrier_bits;
}

void mutators_set_card_table(unsigned char *cards) {
    card_table = cards;
}

void mutators_update_barriers(void) {
    FOR_EACH_MUTATOR(mutator) {
        update_barrier(mutator);
    }
}
