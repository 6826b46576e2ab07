#include "gc/heap/phase.h"

#include "base/fatal.h"

struct phase phase = {.white = MARK_YOUNG, .old = MARK_OLD_A};

static const struct {
    const char *name;
    unsigned successors; /* a bit for each state that may follow */
} states[] = {
    [GC_STATE_IDLE] = {"IDLE", 1U << GC_STATE_SNAPSHOT_MARK | 1U << GC_STATE_INCREMENTAL_MARK},
    [GC_STATE_SNAPSHOT_MARK] = {"SNAPSHOT_MARK", 1U << GC_STATE_WEAK_PROCESSING},
    [GC_STATE_INCREMENTAL_MARK] = {"INCREMENTAL_MARK", 1U << GC_STATE_INCREMENTAL_REMARK},
    [GC_STATE_INCREMENTAL_REMARK] = {"INCREMENTAL_REMARK", 1U << GC_STATE_INCREMENTAL_REMARK |
                                                               1U << GC_STATE_WEAK_PROCESSING},
    [GC_STATE_WEAK_PROCESSING] = {"WEAK_PROCESSING", 1U << GC_STATE_IDLE},
};

void phase_set_state(enum gc_state next_state) {
    if (!(states[phase.state].successors >> next_state & 1))
        fatal("phase_set_state: invalid transition from %s to %s; report this as a bug in dusk",
              states[phase.state].name, states[next_state].name);
    AO_char_store_release((unsigned char *)&phase.state, next_state);
}
