/* Descriptors and mark procedures. */
#include "client.h"

/* `make` gives an object in which word `strong` is a pointer, and word `weak` is not. */
static void require_precise(void **(*make)(void), size_t strong, size_t weak) {
    struct link_set *strong_links = link_set_create();
    struct link_set *weak_links = link_set_create();
    void ***objects = GC_MALLOC(OBJECT_COUNT * sizeof *objects);
    for (size_t i = 0; i < OBJECT_COUNT; i++) {
        objects[i] = make();
        objects[i][strong] = link_set_register(strong_links, i, token_create(i));
        objects[i][weak] = link_set_register(weak_links, i, token_create(i));
    }
    collect_and_overwrite();
    REQUIRE(link_set_count_cleared(strong_links) == 0 &&
            link_set_count_cleared(weak_links) >= MIN_FREED_COUNT);
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        token_check(objects[i][strong], i);
}

static GC_word descriptor;
static size_t word_count;
static int kind;

static void **make_typed(void) {
    return GC_malloc_explicitly_typed(word_count * sizeof(GC_word), descriptor);
}

static void require_bitmap(size_t length, size_t strong, size_t weak) {
    GC_word bitmap[80] = {0};
    GC_INIT();
    GC_set_bit(bitmap, strong);
    descriptor = GC_make_descriptor(bitmap, word_count = length);
    require_precise(make_typed, strong, weak);
}

CASE(a_short_bitmap_identifies_the_pointers) {
    require_bitmap(4, 3, 2);
}

CASE(a_long_bitmap_identifies_the_pointers_of_a_large_object) {
    require_bitmap(4200, 4199, 64);
}

static void **make_of_kind(void) {
    return GC_generic_malloc(4 * sizeof(GC_word), kind);
}

static void use_kind(GC_word kind_descriptor) {
    GC_INIT();
    kind = (int)GC_new_kind(GC_new_free_list(), kind_descriptor, 0, 1);
}

static void **make_and_grow(void) {
    return GC_REALLOC(make_of_kind(), 300);
}

CASE(a_kind_has_a_length_which_realloc_keeps) {
    use_kind(2 * sizeof(GC_word) | GC_DS_LENGTH);
    require_precise(make_and_grow, 1, 2);
}

/* Word 0 points at a class, whose second word is the descriptor. */
static void **make_with_class(void) {
    static GC_word class[] = {0, (GC_word)1 << 61 | GC_DS_BITMAP};
    void **object = make_of_kind();
    object[0] = class;
    return object;
}

CASE(a_descriptor_can_be_indirect_through_the_object) {
    use_kind((GC_word)(-(GC_signed_word)sizeof(GC_word) - GC_INDIR_PER_OBJ_BIAS) |
             GC_DS_PER_OBJECT);
    require_precise(make_with_class, 2, 3);
}

static struct GC_ms_entry *mark_one(GC_word *object, struct GC_ms_entry *top,
                                    struct GC_ms_entry *limit, GC_word index) {
    void *referent = (void *)object[index];
    return GC_MARK_AND_PUSH(referent, top, limit, nullptr);
}

CASE(a_mark_procedure_gets_its_environment) {
    GC_INIT();
    use_kind(GC_MAKE_PROC(GC_new_proc(mark_one), 3));
    require_precise(make_of_kind, 3, 1);
}

static struct GC_ms_entry *set_bit_of_one(GC_word *object, struct GC_ms_entry *top,
                                          struct GC_ms_entry *, GC_word index) {
    if (object[index])
        GC_set_mark_bit((void *)object[index]);
    return top;
}

CASE(a_mark_procedure_can_set_a_mark_bit) {
    GC_INIT();
    use_kind(GC_MAKE_PROC(GC_new_proc(set_bit_of_one), 3));
    require_precise(make_of_kind, 3, 1);
}

static struct GC_ms_entry *require_cleared(GC_word *object, struct GC_ms_entry *top,
                                           struct GC_ms_entry *, GC_word) {
    REQUIRE(!object[1]);
    return top;
}

/* The word represents memory that the object owned, and that was freed with it. */
CASE(a_mark_procedure_does_not_see_what_a_freed_object_held) {
    GC_INIT();
    use_kind(GC_MAKE_PROC(GC_new_proc(require_cleared), 0));
    void **volatile stale = make_of_kind();
    stale[1] = &kind;
    GC_FREE(stale);
    GC_gcollect();
    GC_reachable_here(stale);
}

static struct link_set *external_links;

static struct GC_ms_entry *mark_external_links(GC_word *object, struct GC_ms_entry *top,
                                               struct GC_ms_entry *limit, GC_word) {
    for (size_t i = 0; object[1] && i < OBJECT_COUNT; i++)
        top = GC_MARK_AND_PUSH(external_links->links[i], top, limit, nullptr);
    return top;
}

/* No kernel tracks these stores, and they move each pointer to an index that the procedure has
 * visited. */
CASE(a_mark_procedure_sees_memory_from_malloc_that_keeps_changing) {
    external_links = link_set_create();
    use_kind(GC_MAKE_PROC(GC_new_proc(mark_external_links), 0));
    void **volatile owner = make_of_kind();
    owner[1] = external_links;
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        external_links->links[i] = token_create(i);
    for (size_t iteration = 0; iteration < 2 * OBJECT_COUNT; iteration++) {
        void *first = external_links->links[0];
        token_check(first, iteration % OBJECT_COUNT);
        memmove(external_links->links, external_links->links + 1,
                (OBJECT_COUNT - 1) * sizeof first);
        external_links->links[OBJECT_COUNT - 1] = first;
        make_garbage(4096);
    }
    GC_reachable_here(owner);
}
