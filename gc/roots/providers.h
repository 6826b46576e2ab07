/* The registry of root providers. See root_provider.h. */
#pragma once

#include "gc/roots/root_provider.h"

/* Call it before the provider holds its first root. It takes no lock, does not start the collector,
 * and may be repeated. `provider` is never removed, so it has static storage. */
void root_providers_add(const struct root_provider *provider);

/* For the rest, the world is stopped and the caller holds the loader's lock. */

/* Returns false if some root cannot be located in this pause, which must then be abandoned. */
[[nodiscard]] bool root_providers_prepare(void);

/* Visits the roots of each kind in the set `kinds`, in the order of enum root_kind. The kinds of
 * threads, thread-locals, globals and registered stacks need root_providers_prepare first. */
void root_providers_visit(unsigned kinds, struct root_visitor *visitor);

/* The same for a cycle: it calls `snapshot` where a provider has one. */
void root_providers_snapshot(unsigned kinds, struct root_visitor *visitor);
