/* <dusk/inspect.h>, and the exported symbols of the inline calls. */
#include <dlfcn.h>
#include <string.h>

#include "shapes.h"

static void *volatile global;

CASE(any_pointer_into_an_object_gives_its_base_and_size) {
    for (size_t size = 16; size < 200 * KIB; size += size / 3 + 1) {
        char *bytes = dusk_new_bytes(size);
        char *conservative = dusk_gc_malloc(size);
        REQUIRE(dusk_base_of(bytes + size - 1) == bytes &&
                dusk_base_of(conservative + size) == conservative);
        REQUIRE(dusk_size_of(bytes + size / 2) == dusk_rounded_size(size));
        REQUIRE(dusk_rounded_size(size) >= size && dusk_size_of(conservative) >= size);
        REQUIRE(dusk_base_of(bytes + dusk_size_of(bytes) - 1) == bytes);
    }
    REQUIRE(!dusk_base_of(nullptr) && !dusk_base_of(&pair_type) && !dusk_size_of(dusk_malloc(8)));
}

static bool count_pairs(const struct dusk_object *object, void *count) {
    if (strcmp(object->type, "pair_type") == 0) {
        REQUIRE(object->size >= sizeof(struct pair) && ((struct pair *)object->start)->hidden == 7);
        ++*(size_t *)count;
        make_garbage(8 * KIB);
    }
    return *(size_t *)count < 2500;
}

static void make_pairs(void) {
    struct pair *const *pairs = global = (void *)DUSK_NEW_REFS(struct pair, 3000);
    for (size_t i = 0; i < 3000; i++) {
        DUSK_SET_AT(pairs, i, DUSK_NEW(pair_type));
        pairs[i]->hidden = 7;
    }
}

CASE(a_walk_visits_each_live_object_once) {
    call_and_scrub(make_pairs);
    size_t count = 0;
    dusk_walk_heap(count_pairs, &count);
    REQUIRE(count == 2500);
    dusk_clear(global, 2000 * sizeof(void *));
    scrub();
    count = 0;
    dusk_walk_heap(count_pairs, &count);
    REQUIRE_THAT(count == 1000, "%zu", count);
}

CASE(every_inline_call_is_exported, .options = "verify=1") {
    static const char *const names[] = {
        "dusk_try_new",   "dusk_new_counted",   "dusk_try_new_counted", "dusk_try_new_refs",
        "dusk_new_bytes", "dusk_try_new_bytes", "dusk_keep_alive"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        REQUIRE_THAT(dlsym(RTLD_DEFAULT, names[i]), "%s", names[i]);
    void *(*new_typed)(struct dusk_type *) = dlsym(RTLD_DEFAULT, "dusk_new");
    void *(*new_refs)(size_t) = dlsym(RTLD_DEFAULT, "dusk_new_refs");
    void (*store)(const void *, uintptr_t) = dlsym(RTLD_DEFAULT, "dusk_store");
    struct node **refs = new_refs(2);
    store(&refs[1], (uintptr_t)new_typed(&node_type));
    refs[1]->value = 9;
    dusk_collect();
    REQUIRE(refs[1]->value == 9);
}
