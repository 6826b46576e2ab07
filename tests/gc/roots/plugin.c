#include "plugin.h"

/* Too large for the static TLS surplus, so each thread's block is from malloc. */
static __thread void *volatile thread_locals[TLS_WORDS];
static void *volatile global;

void *volatile *plugin_root(enum plugin_root which) {
    return which == PLUGIN_GLOBAL ? &global : &thread_locals[TLS_WORDS - 1];
}
