/* The dynamic loader, for a pause and for the child of a fork. A thread may be stopped while it
 * holds the lock of the module list, so a pause takes that lock before it stops any thread. */
#pragma once

#include <link.h>

#include "base/fork.h"

typedef int module_visitor(struct dl_phdr_info *module, size_t size, void *data);

/* Calls `function` once under the loader's lock, with some module or with null. It must return 1,
 * and may stop the world and call the next two. */
void loader_call_locked(module_visitor *function, void *data);

/* False if a module has been loaded since that call began. The pause must then be abandoned. */
[[nodiscard]] bool loader_is_module_list_current(void);

/* Visits each mapped module of every namespace, and ignores what `visit` returns. */
void loader_for_each_module(module_visitor *visit, void *data);

void loader_around_fork(enum fork_step step);

/* Detects a dlopen with one load: *word differs from `value` once a module with thread-locals has
 * been added. Only the calling thread may read *word. load_count is comparable between threads. */
struct loader_watch {
    const volatile uintptr_t *word;
    uintptr_t value;
    size_t load_count;
};

struct loader_watch loader_watch_loads(void);

/* Whether the calling thread is inside dlopen or dlclose, as a module's constructors are. */
bool loader_is_locked_by_caller(void);

/* The same, for any other thread. */
bool loader_is_locked_by_other_thread(void);
