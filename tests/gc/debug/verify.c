/* verify=1 reports the errors that the compiler cannot see. */
#include <string.h>

#include "probe.h"

#define ADDRESS "0x[0-9a-f]+"

struct incomplete {
    DUSK_PTR(struct node) listed;
    long number;
    DUSK_PTR(struct node) unlisted;
};
DUSK_TYPE(incomplete_type, struct incomplete, listed);

static struct incomplete *incomplete;
static struct node *node;

static void set_unlisted_field(void) {
    incomplete = DUSK_NEW(incomplete_type);
    DUSK_COPY(incomplete, &(struct incomplete){.unlisted = DUSK_NEW(node_type)});
}

#define UNLISTED_PATTERN \
    "offset 16 of incomplete_type " ADDRESS " is not listed .* the dying node_type " ADDRESS

CASE(a_field_is_unlisted_in_a_mixed_span, .options = "verify=1",
     .abort_pattern = UNLISTED_PATTERN) {
    call_and_scrub(set_unlisted_field);
    dusk_collect();
}

CASE(a_field_is_unlisted_in_a_dedicated_span, .options = "verify=1",
     .abort_pattern = UNLISTED_PATTERN) {
    for (int i = 0; i < 2000; i++)
        dusk_keep_alive(DUSK_NEW(incomplete_type));
    call_and_scrub(set_unlisted_field);
    dusk_collect();
}

#define UNBARRIERED(offset, type) "offset " #offset " of " type " " ADDRESS " was written without"

CASE(memcpy_writes_over_a_typed_object, .options = "verify=1",
     .abort_pattern = UNBARRIERED(0, "node_type")) {
    node = DUSK_NEW(node_type);
    memcpy(node, list_create(2), sizeof *node);
    dusk_collect();
}

CASE(memset_clears_an_array, .options = "verify=1",
     .abort_pattern = UNBARRIERED(24, "array of references")) {
    struct node *const *array = DUSK_NEW_REFS(struct node, 10);
    DUSK_SET_AT(array, 3, list_create(1));
    memset((void *)array, 0, 10 * sizeof *array);
    dusk_collect();
}

struct overlaid {
    long tag;
    union {
        DUSK_PTR(struct node) pointer;
        struct node *raw_pointer;
    };
};
DUSK_TYPE(overlaid_type, struct overlaid, pointer);

CASE(a_union_writes_over_a_pointer, .options = "verify=1",
     .abort_pattern = UNBARRIERED(8, "overlaid_type")) {
    struct overlaid *overlaid = DUSK_NEW(overlaid_type);
    overlaid->raw_pointer = DUSK_NEW(node_type);
    dusk_collect();
}

CASE(a_pointer_is_kept_only_in_malloc_memory, .options = "verify=1",
     .abort_pattern = "offset 40 of the malloc block " ADDRESS
                      " points at the dying node_type " ADDRESS) {
    void **block = dusk_calloc(8, sizeof *block);
    watch_new_in(&block[5]);
    dusk_collect();
}

CASE(a_pointer_is_kept_only_in_a_large_malloc_block, .options = "verify=1",
     .abort_pattern = "offset 800000 of the malloc block " ADDRESS
                      " points at the dying node_type") {
    void **block = dusk_calloc(MIB, sizeof *block);
    watch_new_in(&block[100000]);
    dusk_collect();
}

static void store_hashes_whose_low_bits_are_an_address(void) {
    uintptr_t hash = (uintptr_t)DUSK_NEW(node_type) | (uintptr_t)0x9e37 << 48;
    incomplete = DUSK_NEW(incomplete_type);
    incomplete->number = (long)hash;
    *(uintptr_t *)dusk_malloc(sizeof hash) = hash;
}

CASE(a_hash_is_not_reported, .options = "verify=1") {
    call_and_scrub(store_hashes_whose_low_bits_are_an_address);
    dusk_collect();
}

CASE(a_freed_malloc_block_is_not_reported, .options = "verify=1") {
    void **block = dusk_calloc(8, sizeof *block);
    watch garbage = watch_new_in(&block[5]);
    dusk_free(block);
    REQUIRE_FREED(garbage);
}

CASE(what_is_freed_is_poisoned, .options = "verify=1") {
    node = DUSK_NEW(node_type);
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
    const struct node *freed = watch_reveal(garbage);
    REQUIRE((uintptr_t)freed->next == 0xdbdbdbdbdbdbdbdb && freed->value == 0xdbdbdbdbdbdbdbdb);
}

CASE(verify_cannot_be_set_late,
     .stderr_pattern = "ignoring a change of verify: it can be set only before") {
    dusk_collect();
    REQUIRE(!dusk_set_option("verify", "1"));
}
