/* Arming and disarming of store sites. <dusk/internal/store_site.h> has their layout. */
#pragma once

#include <dusk/internal/store_site.h>

#include "base/fork.h"

/* How much of its site's budget a store spends when it passes the layout check. The less that the
 * store proves about the site's other targets, the longer the site stays armed. */
enum store_cost : unsigned {
    /* The site's struct is part of a larger object, so other types may embed it too. */
    STORE_COST_EMBEDDED = 1,
    /* The target has no layout, or another type of the same size does not list this offset. */
    STORE_COST_AMBIGUOUS = 8,
    /* The site's struct is the whole object or element, or the target is an array of references. */
    STORE_COST_EXACT = 256,
};

/* Disarms `site` once its budget is spent. The caller holds no lock of RANK_LAYOUTS or above. */
void store_site_charge(struct dusk_store_site *site, enum store_cost cost);

/* Arms every site again, unless a call with an equal or greater `epoch` has done so. Call it before
 * the first object of a new layout is allocated, with that layout's epoch. */
void store_sites_rearm(unsigned epoch);

void store_sites_around_fork(enum fork_step step);
