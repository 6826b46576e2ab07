/* The root providers for the globals and thread-locals of every loaded module. Both do nothing
 * unless the `roots` setting is automatic. */
#pragma once

#include "gc/roots/root_provider.h"

/* Passes the parts of `globals` that are roots to `visit`. */
typedef void globals_filter(const char *module_path, struct range globals, range_visitor *visit);

/* For a libgc client. It does not apply to thread-locals. The caller holds the world lock. */
void module_roots_set_filter(globals_filter *filter);

void module_roots_visit_globals(struct root_visitor *visitor);

/* Visits pthread keys too. */
void module_roots_visit_thread_locals(struct root_visitor *visitor);
