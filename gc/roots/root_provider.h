/* The interface through which every subsystem supplies roots: to a cycle, to verify=1, to
 * dusk_why_alive and to the leak search. providers.h registers and calls the providers. */
#pragma once

#include "base/readable_memory.h"

/* Each kind has one provider. dusk_why_alive prefers an earlier kind. */
enum root_kind : uint8_t {
    ROOT_BLOCK,      /* owner_id: the block's address */
    ROOT_REGISTERED, /* dusk_root_add_range and dusk_root_add_function */
    ROOT_CLIENT,     /* what a libgc client adds or pushes */
    ROOT_GLOBAL,
    ROOT_THREAD_LOCAL, /* and pthread keys */
    ROOT_LIBC,         /* pointers that the program has passed to libc, which stores them */
    ROOT_FINALIZER,
    ROOT_POOL,
    ROOT_REGISTERED_STACK,
    ROOT_GOROUTINE, /* owner_id: the goroutine's id */
    ROOT_THREAD,    /* owner_id: the thread's id */
    ROOT_KIND_COUNT
};

/* Sets of kinds, with a bit for each. */
#define ROOT_KIND_BIT(kind) (1U << (kind))
static constexpr unsigned ROOT_KINDS_ALL = ROOT_KIND_BIT(ROOT_KIND_COUNT) - 1;
static constexpr unsigned ROOT_KINDS_NON_STACK = ROOT_KIND_BIT(ROOT_REGISTERED_STACK) - 1;
static constexpr unsigned ROOT_KINDS_STACK = ROOT_KINDS_ALL & ~ROOT_KINDS_NON_STACK;

struct root_visitor {
    /* The range is readable. It may be a temporary copy of the roots. */
    range_visitor *visit_range;

    /* The origin of the range that is being visited. The provider sets owner_id, if it has one. */
    enum root_kind kind;
    uint64_t owner_id;
};

/* Both functions run on the thread that has stopped the world, which holds the loader's lock. */
struct root_provider {
    enum root_kind kind;

    /* Visits every root, and changes nothing. No marker is active, unless `snapshot` is null. */
    void (*visit)(struct root_visitor *visitor);

    /* Optional. A cycle calls it in place of `visit`, each time that it reads the roots. It may
     * leave roots to mark tasks, which use root_snapshot_copy_deferred or shade them. */
    void (*snapshot)(struct root_visitor *visitor);
};
