/* Trace functions. */
#include <stdlib.h>
#include <string.h>

#include "probe.h"

struct storage {
    size_t capacity;
    struct node *items[];
};

/* Its items are in memory from malloc. */
struct list {
    struct storage *storage;
    size_t length;
};

static void trace_list(const void *object, dusk_tracer *tracer) {
    const struct storage *storage =
        __atomic_load_n(&((const struct list *)object)->storage, __ATOMIC_ACQUIRE);
    if (storage)
        dusk_trace_range(tracer, storage->items, storage->capacity * sizeof(void *));
}
DUSK_TRACED_TYPE(list_type, struct list, trace_list);

static void *volatile global;
static watch watched;
static atomic_size_t retired_count, released_count;

/* A marker that was still reading would see an invalid capacity. */
static void release_storage(void *storage) {
    ((volatile struct storage *)storage)->capacity = SIZE_MAX / 16;
    free(storage);
    released_count++;
}

static void resize_list(struct list *list, size_t capacity) {
    struct storage *old = list->storage;
    struct storage *storage = calloc(1, sizeof *storage + capacity * sizeof(void *));
    REQUIRE(storage);
    storage->capacity = capacity;
    if (old)
        memcpy(storage->items, old->items, list->length * sizeof(void *));
    __atomic_store_n(&list->storage, storage, __ATOMIC_RELEASE);
    if (old) {
        retired_count++;
        dusk_free_later(old, release_storage);
    }
}

static void set_item(struct list *list, size_t index, struct node *node) {
    dusk_store_for(list, &list->storage->items[index], (uintptr_t)node);
}

static void fill_a_list(void) {
    struct list *list = global = DUSK_NEW(list_type);
    resize_list(list, 100000);
    set_item(list, 99999, DUSK_NEW(node_type));
    watched = watch_object(list->storage->items[99999]);
}

CASE(what_a_trace_function_reports_lives_and_no_more) {
    call_and_scrub(fill_a_list);
    REQUIRE_KEPT(watched);
    set_item(global, 99999, nullptr);
    scrub();
    REQUIRE_FREED(watched);
}

static void mutate_lists(void) {
    enum { LIST_COUNT = 20, LENGTH = 300 };
    struct list *lists[LIST_COUNT];
    for (size_t i = 0; i < LIST_COUNT; i++) {
        resize_list(lists[i] = DUSK_NEW(list_type), LENGTH);
        for (; lists[i]->length < LENGTH; lists[i]->length++)
            set_item(lists[i], lists[i]->length, list_create(3));
    }
    for (size_t step = 0; step % 1024 || read_gc_stats().minor_cycles < 100; step++) {
        struct list *a = lists[step % LIST_COUNT];
        struct list *b = lists[step * 7 % (LIST_COUNT - 1)];
        struct node *moved = a->storage->items[step % LENGTH];
        list_check(moved, 3);
        set_item(a, step % LENGTH,
                 step % 16 ? b->storage->items[step * 13 % LENGTH] : list_create(3));
        set_item(b, step * 13 % LENGTH, moved);
        if (step % 50 == 0)
            resize_list(b, LENGTH + step % 100);
    }
    while (released_count < retired_count)
        dusk_collect();
}

CASE(traced_storage_changes_and_moves_during_marking, .options = "stress=1") {
    mutate_lists();
}

CASE(traced_storage_passes_verification, .options = "stress=1,verify=1") {
    mutate_lists();
}

static void store_without_the_barrier(void) {
    ((struct list *)global)->storage->items[0] = DUSK_NEW(node_type);
}

CASE(verify_names_a_traced_store_that_lacks_the_barrier, .options = "stress=1,verify=1",
     .abort_pattern = "marking missed node_type .* the trace function of list_type") {
    fill_a_list();
    dusk_collect();
    while (read_gc_stats().cycles < 1000) {
        call_and_scrub(store_without_the_barrier);
        for (uint64_t target_cycle = read_gc_stats().cycles + 2;
             read_gc_stats().cycles < target_cycle;)
            make_garbage(32 * KIB);
    }
}

CASE(there_is_no_array_of_a_traced_type, .abort_pattern = "type list_type: .* no array") {
    DUSK_NEW_ARRAY(list_type, 2);
}
