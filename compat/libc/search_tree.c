/* tsearch keeps each key in a malloc node. A collected key has one pin for each node that holds it.
 * The nodes are not tracked, since tdelete moves keys between them. */
#include <search.h>

#include "base/interpose.h"
#include "gc/roots/libc_roots.h"

typedef int comparator(const void *first, const void *second);
typedef void key_destructor(void *key);

static struct libc_root_class tree_keys;

/* Passed to libc in place of the key. libc makes that the comparator's first argument. */
struct lookup {
    const void *key;
    comparator *compare;
    const void *last_node_key; /* after a successful lookup, the key that matched */
};

static int compare_with_node(const void *context, const void *node_key) {
    struct lookup *lookup = (struct lookup *)context;
    lookup->last_node_key = node_key;
    return lookup->compare(lookup->key, node_key);
}

/* A node begins with its key, so a node that holds &lookup is new. */
WRAPPER(void *, tsearch, const void *key, void **root, comparator *compare) {
    if (!libc_roots_is_collected(key))
        return ORIGINAL(tsearch)(key, root, compare);
    struct lookup lookup = {key, compare, nullptr};
    const void **node = (const void **)ORIGINAL(tsearch)(&lookup, root, compare_with_node);
    if (node && *node == &lookup) {
        libc_roots_pin(&tree_keys, (uintptr_t)key, (uintptr_t)key);
        *node = key;
    }
    return (void *)node;
}

WRAPPER(void *, tdelete, const void *restrict key, void **restrict root, comparator *compare) {
    if (!libc_roots_has_entries(&tree_keys))
        return ORIGINAL(tdelete)(key, root, compare);
    struct lookup lookup = {key, compare, nullptr};
    void *parent = ORIGINAL(tdelete)(&lookup, root, compare_with_node);
    if (parent && libc_roots_is_collected(lookup.last_node_key))
        libc_roots_unpin(&tree_keys, (uintptr_t)lookup.last_node_key);
    return parent;
}

/* Of the innermost tdestroy on this thread. */
static THREAD_LOCAL key_destructor *current_destructor;

/* Out of line, since a goroutine may be on another thread after the destructor. */
static NOINLINE void set_current_destructor(key_destructor *destructor) {
    current_destructor = destructor;
}

static void destroy_key(void *key) {
    key_destructor *destructor = current_destructor;
    if (libc_roots_is_collected(key))
        libc_roots_unpin(&tree_keys, (uintptr_t)key);
    if (destructor)
        destructor(key);
    set_current_destructor(destructor);
}

WRAPPER(void, tdestroy, void *root, key_destructor *destructor) {
    if (libc_roots_has_entries(&tree_keys)) {
        set_current_destructor(destructor);
        destructor = destroy_key;
    }
    ORIGINAL(tdestroy)(root, destructor);
}
