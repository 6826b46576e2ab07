#include "compat/libgc/weak/toggle_refs.h"

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/table.h"
#include "gc/client/client.h"

enum toggle_status { TOGGLE_DROP, TOGGLE_STRONG, TOGGLE_WEAK };

typedef enum toggle_status toggle_function(void *object);

struct toggle_ref {
    void *object;
    enum toggle_status status;
};

static struct table references = TABLE_OF(struct toggle_ref);

GC_PRIVATE_SETTING(toggle_function *, toggleref_func, nullptr);

GC_CALL(int, GC_toggleref_add, void *object, int is_strong) {
    if (!toggleref_func || !object)
        return GC_SUCCESS;
    libgc_lock();
    struct toggle_ref *reference = table_add(&references, (uintptr_t)object);
    if (reference)
        reference->status = is_strong ? TOGGLE_STRONG : TOGGLE_WEAK;
    libgc_unlock();
    return reference ? GC_SUCCESS : GC_NO_MEMORY;
}

static bool update_status(void *entry, void *) {
    struct toggle_ref *reference = entry;
    toggle_function *function = toggleref_func;
    if (function)
        reference->status = function(reference->object);
    return reference->status != TOGGLE_DROP;
}

void toggle_refs_update(void) {
    table_filter(&references, update_status, nullptr);
}

static bool report_if_strong(void *entry, void *tracer) {
    const struct toggle_ref *reference = entry;
    if (reference->status == TOGGLE_STRONG)
        dusk_trace_range(tracer, &reference->object, WORD_SIZE);
    return true;
}

void toggle_refs_report_roots(dusk_tracer *tracer) {
    table_filter(&references, report_if_strong, tracer);
}

static bool is_marked(void *entry, void *) {
    return !client_is_unmarked((uintptr_t)((const struct toggle_ref *)entry)->object);
}

void toggle_refs_remove_unmarked(void) {
    table_filter(&references, is_marked, nullptr);
}
