/* A layout check costs several times as much as the store, so each site has a budget of checks. One
 * site can store into objects of several types, so a single check is not enough: the budget lasts
 * longer where that is likely, and every new layout replenishes part of it.
 *
 * Sites are static variables of the program. Each module lists its disarmed sites, and a
 * __cxa_atexit handler unlinks the module before dlclose unmaps it. */
#include "gc/heap/store_sites.h"

#include "base/os.h"

/* In units of enum store_cost: 65,536 and 4,096 exact stores. */
constexpr unsigned INITIAL_BUDGET = 1U << 24;
constexpr unsigned REARMED_BUDGET = 1U << 20;

/* One store in 1 << SAMPLE_SHIFT is charged for all, so that threads rarely contend for the lock.
 */
constexpr unsigned SAMPLE_SHIFT = 6;

enum module_state : unsigned { MODULE_UNLINKED, MODULE_LINKING, MODULE_LINKED, MODULE_UNLOADED };

/* NOLINTNEXTLINE(bugprone-reserved-identifier): libc defines it, and no C header declares it. */
int __cxa_atexit(void (*function)(void *), void *argument, void *dso_handle);

/* Guards these variables, and every write to a site or a module. */
static struct lock site_lock;
static struct dusk_site_module *first_module;
static unsigned layout_epoch;

/* Pseudo-random, since a fixed period could alias with a loop over several sites. */
static bool is_store_sampled(void) {
    static THREAD_LOCAL uint32_t random_state;
    random_state = random_state * 1'664'525 + 1'013'904'223;
    return random_state >> (32 - SAMPLE_SHIFT) == 0;
}

static void unlink_module(void *argument) {
    struct dusk_site_module *module = argument;
    lock_acquire(&site_lock, RANK_LAYOUTS);
    struct dusk_site_module **link = &first_module;
    while (*link && *link != module)
        link = &(*link)->next;
    if (*link)
        *link = module->next;
    module->state = MODULE_UNLOADED;
    lock_release(&site_lock, RANK_LAYOUTS);
}

/* The caller has set MODULE_LINKING. dusk's own module is never unloaded, and its stores may hold
 * ranked locks, under which __cxa_atexit must not block. */
static void link_module(struct dusk_site_module *module) {
    bool is_safe_to_link =
        module == &dusk_site_module_ ||
        PRESERVE_ERRNO(__cxa_atexit(unlink_module, module, module->dso_handle)) == 0;
    lock_acquire(&site_lock, RANK_LAYOUTS);
    if (module->state == MODULE_LINKING) {
        module->state = is_safe_to_link ? MODULE_LINKED : MODULE_UNLINKED;
        if (is_safe_to_link) {
            module->next = first_module;
            first_module = module;
        }
    }
    lock_release(&site_lock, RANK_LAYOUTS);
}

/* The barrier is correct for any combination of the two fields. */
static void set_site_state(struct dusk_store_site *site, unsigned state) {
    AO_int_store(&site->state, state);
#ifdef DUSK_HAS_SITE_BARRIER_OFFSET_
    uintptr_t offset = 0;
    if (state == DUSK_SITE_DISARMED)
        DUSK_GET_TLS_OFFSET_(dusk_thread_barrier, offset);
    AO_store(&site->barrier_offset, offset);
#endif
}

void store_site_charge(struct dusk_store_site *site, enum store_cost cost) {
    if (!is_store_sampled())
        return;
    struct dusk_site_module *module = site->module;
    bool must_link = false;
    lock_acquire(&site_lock, RANK_LAYOUTS);
    if (site->layout_epoch != layout_epoch) {
        site->layout_epoch = layout_epoch;
        site->spent_budget = min_size(site->spent_budget, INITIAL_BUDGET - REARMED_BUDGET);
    }
    if (site->spent_budget < INITIAL_BUDGET) {
        site->spent_budget += cost << SAMPLE_SHIFT;
    } else if (module->state == MODULE_UNLINKED) {
        module->state = MODULE_LINKING;
        must_link = true;
    } else if (module->state == MODULE_LINKED && site->state == DUSK_SITE_ARMED) {
        site->next_disarmed = module->first_disarmed;
        module->first_disarmed = site;
        set_site_state(site, DUSK_SITE_DISARMED);
    }
    lock_release(&site_lock, RANK_LAYOUTS);
    if (must_link)
        link_module(module);
}

/* A thread that stores into an object of the new layout has synchronised with its allocation, and
 * so with these relaxed stores. */
void store_sites_rearm(unsigned epoch) {
    lock_acquire(&site_lock, RANK_LAYOUTS);
    if (epoch > layout_epoch) {
        layout_epoch = epoch;
        for (struct dusk_site_module *module = first_module; module; module = module->next) {
            for (auto site = module->first_disarmed; site; site = site->next_disarmed)
                set_site_state(site, DUSK_SITE_ARMED);
            module->first_disarmed = nullptr;
        }
    }
    lock_release(&site_lock, RANK_LAYOUTS);
}

void store_sites_around_fork(enum fork_step step) {
    fork_hold_lock(&site_lock, step);
}
