/* Types that are created at run time. */
#include <stdio.h>

#include "shapes.h"

CASE(fields_may_overlap_as_in_a_union, .options = "verify=1") {
    struct dusk_field fields[] = {{0, 300}, {0, 300}, {0, 300}, {0, 300},
                                  {0, 300}, {0, 300}, {0, 0}};
    struct node **object =
        dusk_new(dusk_type_create(&(struct dusk_type){.size = 2400, .fields = fields}));
    for (size_t i = 0; i < 300; i++)
        dusk_store(&object[i], (uintptr_t)list_create(2));
    dusk_collect();
    for (size_t i = 0; i < 300; i++)
        list_check(object[i], 2);
}

static struct dusk_type *get_numbered_type(size_t number) {
    char name[32];
    (void)snprintf(name, sizeof name, "class %zu", number);
    struct dusk_field fields[] = {{number % 4 * 8, 1}, {0, 0}};
    return dusk_type_create(
        &(struct dusk_type){.name = name, .size = 32 + number % 5 * 8, .fields = fields});
}

constexpr size_t TYPE_COUNT = 5000;

static void *use_every_type(void *objects) {
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        struct node **object = dusk_new(get_numbered_type(i));
        dusk_store(&object[i % 4], (uintptr_t)create_numbered_node(i));
        DUSK_SET_AT((void *const *)objects, i, object);
    }
    return nullptr;
}

CASE(thousands_of_types_share_their_spans, .options = "verify=1") {
    REQUIRE(get_numbered_type(7) == get_numbered_type(7) &&
            get_numbered_type(7) != get_numbered_type(27));
    void *const *objects = DUSK_NEW_REFS(void, TYPE_COUNT);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        threads[i] = start_thread(use_every_type, (void *)objects);
    for (size_t i = 0; i < 4; i++)
        join_thread(threads[i]);
    struct dusk_heap_stats heap;
    dusk_read_heap_stats(&heap);
    REQUIRE_THAT(heap.in_use < 10 * MIB, "%zu", heap.in_use);
    dusk_collect();
    for (size_t i = 0; i < TYPE_COUNT; i++)
        REQUIRE(((struct node **)objects[i])[i % 4]->value == i);
}

#define INVALID_LAYOUT(test, message, ...)                                       \
    CASE(test, .abort_pattern = "type malformed: .*" message) {                  \
        dusk_type_create(&(struct dusk_type){.name = "malformed", __VA_ARGS__}); \
    }
#define FIELD_AT(offset) ((const struct dusk_field[]){{offset, 1}, {0, 0}})

static void trace_nothing(const void *, dusk_tracer *) {
}

INVALID_LAYOUT(a_misaligned_field, "offset 4 is misaligned", .size = 16, .fields = FIELD_AT(4))
INVALID_LAYOUT(a_field_past_the_end, "offset 16 .* outside the object", .size = 16,
               .fields = FIELD_AT(16))
INVALID_LAYOUT(an_invalid_alignment, "alignment .24. must be a power of two", .size = 48,
               .alignment = 24)
INVALID_LAYOUT(a_tail_past_the_end, "tail_offset .16. exceeds size .8.", .size = 8,
               .tail_offset = 16, .element_size = 8)
INVALID_LAYOUT(a_field_past_its_element, "outside the element", .element_size = 8,
               .element_fields = FIELD_AT(8))
INVALID_LAYOUT(a_misaligned_tail, "element_size .12. must be multiples of 8", .element_size = 12,
               .element_fields = FIELD_AT(0))
INVALID_LAYOUT(a_trace_function_and_fields, "both", .size = 8, .fields = FIELD_AT(0),
               .trace = trace_nothing)
