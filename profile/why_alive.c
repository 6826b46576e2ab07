/* A breadth-first search of the heap, with the world stopped. It has its own table of visited
 * objects, so that no mark changes.
 *
 * Stacks are searched last, and the caller's last of all: they are the roots most likely to hold a
 * pointer temporarily, while some long-lived structure holds one too. */
#include <dusk/barrier.h>
#include <dusk/control.h>
#include <dusk/profile.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/os.h"
#include "base/trace/symbolizer.h"
#include "gc/cycle.h"
#include "gc/heap/sweep.h"
#include "gc/mark/tracer.h"
#include "gc/roots/providers.h"
#include "gc/roots/snapshot.h"
#include "gc/threads/pause.h"
#include "gc/threads/stop_the_world.h"

/* Of a longer path only the two ends are printed. */
static constexpr size_t MAX_LINKS_AT_EACH_END = 20;

struct node {
    uintptr_t object;
    uintptr_t pointer_address; /* of the word that points at `object` */
    struct node *parent;       /* null if that word is a root, which the last two then describe */
    uint64_t owner_id : 56;
    uint64_t kind : 8;
};

struct search {
    uintptr_t target;
    struct node *nodes, **table; /* one mapping; `nodes` is also the queue */
    size_t mapping_bytes, bucket_count, node_count, scanned_count;
    struct node source;      /* the `parent`, or the root, of the words that are being scanned */
    bool is_scanning_caller; /* whose direct pointers to the target do not count */
    struct node *target_node;
    struct root_visitor visitor;
};

/* Owned by the thread that has stopped the world. A range_visitor takes no argument. */
static struct search *search;

static struct node **find_bucket(uintptr_t object) {
    size_t index = (object * 0x9e3779b97f4a7c15 >> 24) % search->bucket_count;
    while (search->table[index] && search->table[index]->object != object)
        index = (index + 1) % search->bucket_count;
    return &search->table[index];
}

static void enqueue_object(struct slot slot, uintptr_t pointer_address) {
    if (search->target_node || !slot.span || slot_get_mark(slot) == MARK_FREE)
        return;
    uintptr_t object = slot_get_address(slot);
    struct node **bucket = find_bucket(object);
    if (*bucket ||
        (object == search->target && search->is_scanning_caller && !search->source.parent))
        return;
    *bucket = &search->nodes[search->node_count++];
    **bucket = search->source;
    (*bucket)->object = object;
    (*bucket)->pointer_address = pointer_address;
    if (object == search->target)
        search->target_node = *bucket;
}

static void scan_words(struct range words, void *) {
    for (uintptr_t address = align_up(words.low, WORD_SIZE); address + WORD_SIZE <= words.high;
         address += WORD_SIZE) {
        uintptr_t word = pointer_strip_tag(*(const dusk_word *)address);
        enqueue_object(slot_lookup(word), address);
        if (!search->source.parent && slot_allows_past_end(slot_lookup(word - 1)))
            enqueue_object(slot_lookup(word - 1), address);
    }
}

static void scan_object(struct node *node) {
    struct slot slot = slot_lookup_unchecked(node->object);
    const struct layout *layout = slot_get_layout(slot);
    struct range object_words = {node->object, node->object + slot.span->slot_size};
    search->source = (struct node){.parent = node};
    if (layout && layout->type.trace) {
        layout->type.trace((const void *)node->object, &(dusk_tracer){scan_words, nullptr});
    } else if (layout) {
        layout_visit(layout, node->object, object_words, scan_words, nullptr);
    } else if (slot.span->kind == KIND_REFS || slot.span->kind == KIND_CONSERVATIVE) {
        scan_words(object_words, nullptr);
    } else if (slot.span->kind == KIND_EPHEMERON) {
        struct slot key = slot_lookup(pointer_strip_tag(*(const dusk_word *)node->object));
        if (key.span && *find_bucket(slot_get_address(key)))
            scan_words((struct range){node->object + WORD_SIZE, node->object + 2 * WORD_SIZE},
                       nullptr);
    }
}

/* An ephemeron's key may be reached after it, so ephemerons are rescanned until no node is added.
 */
static void drain_queue(void) {
    while (search->scanned_count < search->node_count && !search->target_node) {
        while (search->scanned_count < search->node_count && !search->target_node)
            scan_object(&search->nodes[search->scanned_count++]);
        for (size_t i = 0; i < search->scanned_count && !search->target_node; i++)
            if (slot_lookup_unchecked(search->nodes[i].object).span->kind == KIND_EPHEMERON)
                scan_object(&search->nodes[i]);
    }
}

/* The caller's stack is scanned in a pass of its own, in which is_scanning_caller is set. */
static void scan_roots(struct range words) {
    const struct root_visitor *visitor = &search->visitor;
    bool is_caller = visitor->kind == ROOT_THREAD && visitor->owner_id == (uint64_t)thread_self->id;
    if (is_caller != search->is_scanning_caller)
        return;
    search->source = (struct node){.kind = visitor->kind, .owner_id = visitor->owner_id};
    scan_words(words, nullptr);
}

static void search_from(unsigned kinds) {
    search->visitor.visit_range = scan_roots;
    root_providers_visit(kinds, &search->visitor);
    drain_queue();
}

static void search_from_roots(void) {
    search_from(ROOT_KINDS_NON_STACK);
    search_from(ROOT_KINDS_STACK);
    search->is_scanning_caller = true;
    search_from(ROOT_KIND_BIT(ROOT_THREAD));
}

static bool count_slots(struct gc_span *span, void *count) {
    *(size_t *)count += span->slot_count;
    return true;
}

/* With no sweep in progress, every slot that is not free holds an object, and no span is destroyed.
 */
static bool try_search(uintptr_t argument) {
    if (sweep_count_remaining() || !world_can_stop(STOP_ALL))
        return false;
    bool is_ready = world_stop(STOP_ALL) && root_snapshot_prepare();
    if (is_ready) {
        search = (struct search *)argument;
        size_t slot_count = 1;
        gc_span_for_each(count_slots, &slot_count);
        search->bucket_count = 2 * slot_count;
        search->mapping_bytes =
            align_up(slot_count * sizeof(struct node) + search->bucket_count * WORD_SIZE,
                     os_get_page_size());
        if ((search->nodes = os_map(search->mapping_bytes))) {
            search->table = (struct node **)(search->nodes + slot_count);
            search_from_roots();
        }
        search = nullptr;
    }
    world_resume();
    return is_ready;
}

static void print_root(int descriptor, const struct node *first) {
    void *address = (void *)first->pointer_address;
    uint64_t owner_id = first->owner_id;
    struct symbol_cache *symbols = nullptr;
    if (first->kind == ROOT_BLOCK)
        dprintf(descriptor, "offset %zu of the root block %p\n", first->pointer_address - owner_id,
                (void *)owner_id);
    else if (first->kind == ROOT_REGISTERED || first->kind == ROOT_REGISTERED_STACK ||
             first->kind == ROOT_CLIENT)
        dprintf(descriptor, "an added root, at %p\n", address);
    else if (first->kind == ROOT_LIBC)
        dprintf(descriptor, "a pointer that was passed to libc, or a C++ exception\n");
    else if (first->kind == ROOT_FINALIZER)
        dprintf(descriptor, "a finalizer, as its argument or as an object that it is due for\n");
    else if (first->kind == ROOT_THREAD)
        dprintf(descriptor, "the stack or registers of thread %" PRIu64 "\n", owner_id);
    else if (first->kind == ROOT_GOROUTINE)
        dprintf(descriptor, "the stack or argument of goroutine %" PRIu64 "\n", owner_id);
    else if (first->kind == ROOT_POOL)
        dprintf(descriptor, "a pool\n");
    else if (first->kind == ROOT_GLOBAL)
        dprintf(descriptor, "the global %s\n",
                symbolizer_describe(&symbols, first->pointer_address, (char[SYMBOL_TEXT_SIZE]){0}));
    else
        dprintf(descriptor, "a thread-local or a pthread key, at %p\n", address);
    symbolizer_close(symbols);
}

static void print_link(int descriptor, const struct node *node, const struct node *next) {
    struct slot slot = slot_lookup_unchecked(node->object);
    dprintf(descriptor, "  -> %s %p", slot_get_type_name(slot), (void *)node->object);
    if (next && next->pointer_address - node->object < slot.span->slot_size)
        dprintf(descriptor, ", offset %zu", next->pointer_address - node->object);
    else if (next)
        dprintf(descriptor, ", by its trace function");
    dprintf(descriptor, "\n");
}

/* Reverses the list, so that each `parent` becomes the next node on the path. */
static void print_path(int descriptor, struct node *last) {
    struct node *first = nullptr;
    size_t length = 0;
    for (struct node *parent; last; last = parent, length++) {
        parent = last->parent;
        last->parent = first;
        first = last;
    }
    print_root(descriptor, first);
    for (size_t i = 0; first; first = first->parent, i++)
        if (i < MAX_LINKS_AT_EACH_END || i >= length - MAX_LINKS_AT_EACH_END)
            print_link(descriptor, first, first->parent);
        else if (i == MAX_LINKS_AT_EACH_END)
            dprintf(descriptor, "  ... %zu more\n", length - 2 * (size_t)MAX_LINKS_AT_EACH_END);
}

/* Returns false if some thread did not stop. */
static bool run_search(struct search *own_search) {
    for (unsigned attempt_count = 0; !pause_has_timed_out(attempt_count);) {
        if (sweep_count_remaining())
            cycle_advance(&attempt_count);
        else if (pause_with_locks(true, try_search, (uintptr_t)own_search))
            return true;
        else
            pause_back_off(&attempt_count);
    }
    return false;
}

static uintptr_t find_and_print_path(uintptr_t object, uintptr_t descriptor) {
    struct slot slot = slot_lookup(pointer_strip_tag(object));
    if (slot_get_mark(slot) == MARK_FREE) {
        dprintf((int)descriptor, "%p is not a collected object\n", (void *)object);
        return false;
    }
    struct search own_search = {.target = slot_get_address(slot)};
    uintptr_t entry_stack_pointer = thread_self->entry_stack_pointer;
    dusk_disable_collection();
    thread_restore_entry(entry_stack_pointer);
    if (!run_search(&own_search))
        dprintf((int)descriptor, "cannot search for %p: a thread did not stop\n", (void *)object);
    else if (own_search.target_node)
        print_path((int)descriptor, own_search.target_node);
    else
        dprintf((int)descriptor,
                own_search.nodes ? "nothing but the caller reaches %p\n"
                                 : "out of memory for the search for %p\n",
                (void *)object);
    if (own_search.nodes)
        os_unmap(own_search.nodes, own_search.mapping_bytes);
    dusk_enable_collection();
    return own_search.target_node != nullptr;
}

bool dusk_why_alive(const void *object, int descriptor) {
    return thread_enter_collector((uintptr_t)object, (uintptr_t)descriptor, find_and_print_path);
}
