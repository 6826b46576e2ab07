/* Uses the barrier macros, in the common subset of C and C++. Exits with 0 on success. */
#include <dusk.h>
#include <stdio.h>
#include <string.h>

struct node {
    DUSK_PTR(struct node) left;
    DUSK_PTR(struct node) kids[3];
    struct node *unscanned;
    long key;
    const long constant;
};
DUSK_TYPE(node_type, struct node, left, kids);

static int failure_count;
#define EXPECT(condition) (failure_count += !(condition) && fprintf(stderr, "%s\n", #condition))

/* An optimiser that treated the const members as invariant would load stale values. */
static void check_reads_observe_stores(struct node *a, struct node *b) {
    struct node *const *refs = DUSK_NEW_REFS(struct node, 4);
    EXPECT(!a->left && !a->kids[2] && !refs[3]);
    DUSK_SET(a, left, b);
    DUSK_SET(a, kids[2], a);
    DUSK_SET_AT(refs, 3, b);
    EXPECT(a->left == b && a->kids[2] == a && refs[3] == b && !b->left);
    DUSK_COPY(b, a);
    DUSK_SET(a, left, NULL);
    EXPECT(b->left == b && !a->left);
}

static void check_stores_outside_heap(struct node *a) {
    static struct node global = {NULL, {NULL, NULL, NULL}, NULL, 0, 0};
    struct node local = {NULL, {NULL, NULL, NULL}, NULL, 0, 0};
    DUSK_SET(&local, left, a);
    DUSK_SET(&global, left, a);
    EXPECT(local.left == a && global.left == a);
}

static void check_single_evaluation(struct node *a) {
    struct node *const *refs = DUSK_NEW_REFS(struct node, 4);
    int counts[3] = {0, 0, 0};
    /* NOLINTBEGIN(bugprone-inc-dec-in-conditions,bugprone-macro-repeated-side-effects): the
     * repetitions are unevaluated, which is what this checks. */
    DUSK_SET((counts[0]++, a), kids[counts[1]++], (counts[2]++, a));
    DUSK_SET_AT((counts[0]++, refs), counts[1]++, (counts[2]++, a));
    DUSK_COPY((counts[0]++, a), (counts[1]++, a));
    /* NOLINTEND(bugprone-inc-dec-in-conditions,bugprone-macro-repeated-side-effects) */
    EXPECT(counts[0] == 3 && counts[1] == 3 && counts[2] == 2);
}

/* The compiler may keep only `cursor`, which starts past the end of the array. */
static void check_interior_pointers_are_roots(void) {
    for (size_t count = 2; count <= 8192; count *= 4) {
        long *numbers = (long *)dusk_new_bytes(count * sizeof *numbers);
        for (size_t i = 0; i < count; i++)
            numbers[i] = 1;
        long sum = 0;
        for (const long *cursor = numbers + count; cursor != numbers; sum += *--cursor)
            if ((size_t)(cursor - numbers) % (count / 2) == 0)
                dusk_collect();
        EXPECT(sum == (long)count);
    }
}

#ifdef __cplusplus
struct owner {
    ~owner() {
    }
};

static void ignore_argument(void *) {
}

static void start_goroutine(void *copy_size) {
    static owner argument;
    dusk_go_options options = {0, *(size_t *)copy_size, false};
    dusk_go_with(ignore_argument, &argument, &options);
}

static void check_only_copyable_arguments_are_copied(void) {
    size_t copy_sizes[] = {0, sizeof(owner)};
    dusk_panic_info panic;
    EXPECT(!dusk_recover(start_goroutine, &copy_sizes[0], &panic));
    EXPECT(dusk_recover(start_goroutine, &copy_sizes[1], &panic) &&
           strstr(panic.message, "not trivially copyable"));
}
#endif

int main(void) {
#ifdef __cplusplus
    check_only_copyable_arguments_are_copied();
#endif
    check_reads_observe_stores(DUSK_NEW(node_type), DUSK_NEW(node_type));
    check_stores_outside_heap(DUSK_NEW(node_type));
    check_single_evaluation(DUSK_NEW(node_type));
    check_interior_pointers_are_roots();
    return failure_count;
}
