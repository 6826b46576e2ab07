#include "gc/roots/registered_roots.h"

#include <dusk/new.h>
#include <dusk/roots.h>

#include "base/os.h"
#include "gc/mark/tracer.h"
#include "gc/roots/root_block.h"
#include "gc/threads/thread.h"

/* A root block, so it keeps alive `argument`, and a range that is inside a collected object. */
struct dusk_root {
    dusk_root *next, *previous; /* under root_blocks_lock */
    const dusk_root *list;      /* its sentinel, which distinguishes it from other root blocks */
    struct range range;
    void (*report)(void *argument, dusk_tracer *tracer);
    void *argument;
    AO_t saved_stack_pointer; /* of a suspended stack, or 0; written by the thread on it */
};

/* The sentinels of two circular lists. */
static dusk_root ranges_and_functions = {.next = &ranges_and_functions,
                                         .previous = &ranges_and_functions};
static dusk_root stacks = {.next = &stacks, .previous = &stacks};

#define FOR_EACH_ROOT(root, list) \
    for (dusk_root *root = (list).next; (root) != &(list); (root) = (root)->next)

static dusk_root *add_root(dusk_root *list, dusk_root contents) {
    dusk_root *root = dusk_root_malloc(sizeof *root);
    if (!root)
        fatal("out of memory for a dusk_root (%zu bytes)", sizeof *root);
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    *root = contents;
    root->list = root->previous = list;
    root->next = list->next;
    list->next->previous = root;
    list->next = root;
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
    return root;
}

static struct range get_checked_range(const char *caller, const void *start, size_t size) {
    if (size && (size > PTRDIFF_MAX || !os_is_mapped((uintptr_t)start, size)))
        fatal("%s: the range at start (%p) of size %zu is not all mapped", caller, start, size);
    return (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

dusk_root *dusk_root_add_range(const void *start, size_t size) {
    return add_root(&ranges_and_functions,
                    (dusk_root){.range = get_checked_range("dusk_root_add_range", start, size)});
}

dusk_root *dusk_root_add_function(void (*report)(void *argument, dusk_tracer *tracer),
                                  void *argument) {
    if (!report)
        fatal("dusk_root_add_function: report is NULL; pass a function");
    return add_root(&ranges_and_functions, (dusk_root){.report = report, .argument = argument});
}

dusk_root *dusk_root_add_stack(void *start, size_t size) {
    return add_root(&stacks,
                    (dusk_root){.range = get_checked_range("dusk_root_add_stack", start, size)});
}

static bool is_listed(const dusk_root *root, const dusk_root *list) {
    return root_block_get_size(root) == sizeof *root && root->list == list;
}

void dusk_root_remove(dusk_root *root) {
    if (!root)
        return;
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    if (!is_listed(root, &ranges_and_functions) && !is_listed(root, &stacks))
        fatal("dusk_root_remove: root (%p) was never added, or is already removed", (void *)root);
    if (range_contains(root->range, (uintptr_t)__builtin_frame_address(0)) && root->list == &stacks)
        fatal("dusk_root_remove: root (%p) is the stack that the caller is running on; switch "
              "stacks first",
              (void *)root);
    root->previous->next = root->next;
    root->next->previous = root->previous;
    root->list = nullptr;
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
    dusk_root_free(root);
}

struct swap_call {
    void (*function)(void *argument);
    void *argument;
};

/* Before the first store and after the second, a pause finds a thread running on the stack. */
static uintptr_t call_swap(uintptr_t stack_pointer_slot, uintptr_t argument,
                           uintptr_t stack_pointer) {
    const struct swap_call *swap = (const struct swap_call *)argument;
    AO_store_release((AO_t *)stack_pointer_slot, stack_pointer);
    swap->function(swap->argument);
    AO_store_release((AO_t *)stack_pointer_slot, 0);
    return 0;
}

void dusk_switch_stack(dusk_root *from, void (*swap)(void *argument), void *argument) {
    struct swap_call call = {swap, argument};
    struct thread *self = thread_self && thread_self->is_attached ? thread_self : thread_attach();
    if (self->goroutine_stack.high)
        fatal("dusk_switch_stack: called from a goroutine; switch stacks only on a thread");
    if (from && !(is_listed(from, &stacks) &&
                  range_contains(from->range, (uintptr_t)__builtin_frame_address(0))))
        fatal("dusk_switch_stack: from (%p): the caller is not running on that stack",
              (void *)from);
    if (!from && AO_load(&self->switched_stack_pointer))
        fatal("dusk_switch_stack: from is NULL, but the thread has left its own stack; pass the "
              "root of the current stack");
    context_call((uintptr_t)(from ? &from->saved_stack_pointer : &self->switched_stack_pointer),
                 (uintptr_t)&call, call_swap);
}

static void forward_words(struct range words, void *visit) {
    memory_visit_block(words, (range_visitor *)visit);
}

static constexpr size_t PAGE_CACHE_LENGTH = 64;

/* Programs register many small ranges in few pages. `readable_ends` caches the end addresses of the
 * pages that this pause has probed, so that each costs one system call. */
static void visit_range(struct range range, uintptr_t readable_ends[], range_visitor *visit) {
    uintptr_t page_end = align_down(range.low, OS_PAGE_SIZE) + OS_PAGE_SIZE;
    uintptr_t *cached_end = &readable_ends[page_end / OS_PAGE_SIZE % PAGE_CACHE_LENGTH];
    if (range.high <= page_end && (*cached_end == page_end || memory_is_readable(range.low))) {
        *cached_end = page_end;
        visit(range);
    } else {
        memory_visit_readable(range, visit);
    }
}

/* The lock excludes a detached thread, which may remove a root during a pause. */
void registered_roots_visit(struct root_visitor *visitor) {
    range_visitor *visit = visitor->visit_range;
    uintptr_t readable_ends[PAGE_CACHE_LENGTH] = {};
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    FOR_EACH_ROOT(root, ranges_and_functions) {
        if (root->report)
            root->report(root->argument, &(dusk_tracer){forward_words, (void *)visit});
        else if (root->range.low != root->range.high)
            visit_range(root->range, readable_ends, visit);
    }
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
}

bool registered_stacks_exist(void) {
    return AO_ptr_load(&stacks.next) != &stacks;
}

/* The byte below `stack_pointer` is tested, since on an empty stack it equals range.high. */
struct range registered_stacks_find(uintptr_t stack_pointer) {
    struct range found = {};
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    for (dusk_root *root = stacks.next; root != &stacks && !found.high; root = root->next)
        if (range_contains(root->range, stack_pointer - 1))
            found = root->range;
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
    return found;
}

void registered_stacks_visit(range_visitor *visit, bool (*is_running)(struct range stack)) {
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    FOR_EACH_ROOT(root, stacks) {
        if (root->saved_stack_pointer)
            memory_visit_block((struct range){root->saved_stack_pointer, root->range.high}, visit);
        else if (!is_running(root->range))
            memory_visit_readable(root->range, visit);
    }
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
}
