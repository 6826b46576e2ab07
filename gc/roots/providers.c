#include "gc/roots/providers.h"

#include "gc/roots/libc_roots.h"
#include "gc/roots/module_roots.h"
#include "gc/roots/registered_roots.h"
#include "gc/roots/root_block.h"
#include "gc/roots/stacks.h"
#include "gc/threads/discovery.h"
#include "gc/threads/loader.h"
#include "gc/threads/thread_locals.h"

static void visit_threads(struct root_visitor *visitor) {
    FOR_EACH_THREAD(thread) {
        if (stack_is_readable(thread)) {
            visitor->owner_id = (uint64_t)thread->id;
            stack_visit(thread, visitor->visit_range);
        }
    }
    visitor->owner_id = 0;
    visitor->visit_range(discovery_get_thread_results());
}

static void visit_registered_stacks(struct root_visitor *visitor) {
    stack_visit_parked(visitor->visit_range);
}

/* An entry changes at most once, from null, by a release store. */
static const struct root_provider *providers[ROOT_KIND_COUNT] = {
    [ROOT_BLOCK] = &(const struct root_provider){ROOT_BLOCK, .visit = root_blocks_visit},
    [ROOT_REGISTERED] =
        &(const struct root_provider){ROOT_REGISTERED, .visit = registered_roots_visit},
    [ROOT_GLOBAL] = &(const struct root_provider){ROOT_GLOBAL, .visit = module_roots_visit_globals},
    [ROOT_THREAD_LOCAL] =
        &(const struct root_provider){ROOT_THREAD_LOCAL, .visit = module_roots_visit_thread_locals},
    [ROOT_LIBC] = &(const struct root_provider){ROOT_LIBC, libc_roots_visit, libc_roots_snapshot},
    [ROOT_REGISTERED_STACK] =
        &(const struct root_provider){ROOT_REGISTERED_STACK, .visit = visit_registered_stacks},
    [ROOT_THREAD] = &(const struct root_provider){ROOT_THREAD, .visit = visit_threads},
};

void root_providers_add(const struct root_provider *provider) {
    AO_ptr_store_release(&providers[provider->kind], provider);
}

bool root_providers_prepare(void) {
    FOR_EACH_THREAD(thread) {
        if (stack_is_readable(thread) &&
            (!stack_prepare(thread) ||
             (thread->control_block && !thread_locals_are_readable(thread->control_block))))
            return false;
    }
    return loader_is_module_list_current();
}

static void call_providers(unsigned kinds, struct root_visitor *visitor, bool is_snapshot) {
    for (unsigned kind = 0; kind < ROOT_KIND_COUNT; kind++) {
        const struct root_provider *provider = AO_ptr_load_acquire(&providers[kind]);
        if (!provider || !(kinds & ROOT_KIND_BIT(kind)))
            continue;
        visitor->kind = provider->kind;
        visitor->owner_id = 0;
        (is_snapshot && provider->snapshot ? provider->snapshot : provider->visit)(visitor);
    }
}

void root_providers_visit(unsigned kinds, struct root_visitor *visitor) {
    call_providers(kinds, visitor, false);
}

void root_providers_snapshot(unsigned kinds, struct root_visitor *visitor) {
    call_providers(kinds, visitor, true);
}
