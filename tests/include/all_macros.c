/* Expands every public macro, in the common subset of C99 and C++11. It is compiled and never run.
 * headers_test.c may add one DECLARATION at file scope, or one STATEMENT in use_barrier_macros. */
#include <dusk.h>

#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
#define HAS_NULLPTR
#endif

/* ISO C++ has no flexible array members. */
#define TAILED_STRUCT __extension__ struct

struct node {
    DUSK_PTR(struct node) left;
    DUSK_PTR(struct node) kids[3];
    DUSK_WORD word;
    struct node *unscanned;
    const long constant;
};
DUSK_TYPE(node_type, struct node, left, kids, word);

struct point {
    double x, y;
};
DUSK_TYPE(point_type, struct point);

enum color { RED, GREEN };

struct pointer_free {
    struct point corners[2];
    enum color color;
    bool is_visible;
    char name[2000];
};

TAILED_STRUCT vector {
    DUSK_PTR(char) name;
    DUSK_PTR(struct node) items[];
};
DUSK_TYPE_WITH_TAIL(vector_type, struct vector, items, name);

TAILED_STRUCT text {
    size_t length;
    char bytes[];
};
DUSK_TYPE_WITH_TAIL(text_type, struct text, bytes);

TAILED_STRUCT drawing {
    size_t length;
    struct pointer_free shapes[];
};
DUSK_TYPE_WITH_TAIL(drawing_type, struct drawing, shapes);

TAILED_STRUCT forest {
    size_t length;
    struct node trees[];
};
DUSK_TYPE_WITH_TAIL_OF(forest_type, node_type, struct forest, trees);

static void trace_node(const void *object, dusk_tracer *tracer) {
    dusk_trace(tracer, ((const struct node *)object)->word);
}
DUSK_TRACED_TYPE(traced_type, struct node, trace_node);

static uint64_t hash_integer(int key, uint64_t seed) {
    return dusk_hash_word((uint64_t)key, seed);
}

static bool are_integers_equal(int a, int b) {
    return a == b;
}

typedef DUSK_SLICE(struct node *) node_slice;
typedef DUSK_SLICE(DUSK_PLAIN(struct point)) point_slice;
DUSK_MAP(word_map, int, struct node *);
DUSK_BYTES_MAP(bytes_map, DUSK_PLAIN(struct point), DUSK_WORD);
DUSK_STRING_MAP(string_map, long);
DUSK_CUSTOM_MAP(custom_map, int, struct node, hash_integer, are_integers_equal);

#ifdef __cplusplus
/* Owns memory, as std::string does. */
struct owner {
    char *text;
    owner();
    owner(const owner &);
    ~owner();
};
#endif

#ifdef DECLARATION
DECLARATION;
#endif

void run_task(void *argument);
void use_barrier_macros(struct node *a, struct node *b, struct node *const *refs, node_slice *nodes,
                        dusk_chan *chan);
void use_allocation_macros(struct node *node);
void use_container_macros(node_slice *nodes, point_slice *points, struct node *node);
void use_runtime_macros(dusk_chan *chan, dusk_mutex *mutex);
void pass_null_pointers(struct node *node, struct node *const *refs, node_slice *nodes,
                        dusk_chan *chan);

void use_barrier_macros(struct node *a, struct node *b, struct node *const *refs, node_slice *nodes,
                        dusk_chan *chan) {
    DUSK_SET(a, left, b);
    DUSK_SET(a, word, 1);
    DUSK_SET_AT(refs, 1, b);
    DUSK_COPY(a, b);
    DUSK_EXCHANGE(a, left, b);
    b = DUSK_EXCHANGE(a, kids[1], b);
    DUSK_COMPARE_AND_SWAP(a, left, &b, a);
    dusk_store(&a->word, 0);
    dusk_move(a->kids, refs, sizeof a->kids);
    dusk_move((void *)chan, (const void *)nodes, 1);
    dusk_clear(chan, 1);
#ifdef STATEMENT
    STATEMENT;
#endif
}

void use_allocation_macros(struct node *node) {
    DUSK_WITHOUT_COLLECTION;
    const void *objects[] = {
        DUSK_NEW(node_type),
        DUSK_TRY_NEW(traced_type),
        DUSK_NEW_REFS(struct node, 2),
        DUSK_TRY_NEW_REFS(struct node, 2),
        DUSK_NEW_WORDS(2),
        DUSK_TRY_NEW_WORDS(2),
        DUSK_NEW_TAIL(vector_type, 2),
        DUSK_TRY_NEW_TAIL(text_type, 2),
        DUSK_NEW_ARRAY(point_type, 2),
        DUSK_TRY_NEW_ARRAY(node_type, 2),
        DUSK_NEW_WITH(point_type, 1, 2),
    };
    dusk_keep_alive(objects);
    DUSK_SET(node, left, DUSK_NEW_WITH(node_type, .left = node));
}

void use_container_macros(node_slice *nodes, point_slice *points, struct node *node) {
    struct dusk_element element = DUSK_ELEMENT(struct node *);
    dusk_cursor cursor = DUSK_CURSOR_START;
    DUSK_SLICE_APPEND(nodes, node);
    DUSK_SLICE_APPEND(points, {1, 2});
    DUSK_SLICE_APPEND_ALL(nodes, node->kids, 3);
    DUSK_SLICE_SET(nodes, 0, DUSK_SLICE_AT(nodes, 1));
    DUSK_SLICE_INSERT(nodes, 0, DUSK_SLICE_POP(nodes));
    DUSK_SLICE_AT(points, 0).x = 1;
    DUSK_SLICE_REMOVE(nodes, 0, 1);
    DUSK_SLICE_RESERVE(nodes, 1);
    DUSK_SLICE_RESIZE(nodes, 1);
    node_slice prefix = DUSK_SLICE_SUB(nodes, 0, 1);
    DUSK_SLICE_CLIP(&prefix);
    dusk_slice_append(&prefix, element, &node);
    word_map_next(word_map_new(), &cursor, NULL, &node);
}

void use_runtime_macros(dusk_chan *chan, dusk_mutex *mutex) {
    struct point point = {0, 0};
    struct dusk_go_options options = {0, sizeof point, false};
    struct dusk_heap_stats heap_stats;
    struct dusk_size_class_stats class_stats[DUSK_SIZE_CLASSES];
    struct dusk_gc_stats read_gc_stats;
    dusk_case cases[] = {DUSK_SEND(chan, &point), DUSK_SEND_IF_OPEN(chan, &point),
                         DUSK_RECV(chan, &point)};
    DUSK_HOLD(mutex);
    DUSK_DEFER(run_task, &point);
    dusk_select_until(cases, 3, DUSK_NEVER);
    dusk_chan_send(chan, &point);
    dusk_chan_recv(chan, &point);
    dusk_chan_send_until(chan, &point, DUSK_SECOND + DUSK_MILLISECOND + DUSK_MICROSECOND);
    dusk_chan_recv_until(chan, &point, 0);
    dusk_chan_try_send(chan, &point);
    dusk_chan_try_recv(chan, &point);
    dusk_go(run_task, chan);
    dusk_go_copy(run_task, &point);
    dusk_go_with(run_task, &point, &options);
    dusk_go_with(run_task, chan, &options);
    dusk_read_heap_stats(&heap_stats);
    dusk_read_size_class_stats(class_stats, DUSK_SIZE_CLASSES);
    dusk_read_gc_stats(&read_gc_stats);
    (void)dusk_malloc(1);
    errno = 0;
}

#define PASS_NULL(null)                                                            \
    do {                                                                           \
        dusk_case cases[] = {DUSK_SEND(null, null), DUSK_SEND_IF_OPEN(chan, null), \
                             DUSK_RECV(null, null)};                               \
        struct node *expected = null;                                              \
        DUSK_DEFER(run_task, null);                                                \
        dusk_select(cases, 3);                                                     \
        dusk_chan_send(chan, null);                                                \
        dusk_chan_recv(chan, null);                                                \
        dusk_chan_send_until(chan, null, 0);                                       \
        dusk_chan_recv_until(chan, null, 0);                                       \
        dusk_chan_try_send(null, null);                                            \
        dusk_chan_try_recv(null, null);                                            \
        dusk_go(run_task, null);                                                   \
        dusk_go_with(run_task, null, null);                                        \
        dusk_move(null, null, 0);                                                  \
        dusk_clear(null, 0);                                                       \
        dusk_read_size_class_stats(null, 0);                                       \
        DUSK_SET(node, left, null);                                                \
        DUSK_SET_AT(refs, 0, null);                                                \
        DUSK_EXCHANGE(node, left, null);                                           \
        DUSK_COMPARE_AND_SWAP(node, left, &expected, null);                        \
        dusk_keep_alive(DUSK_NEW_WITH(node_type, .left = null));                   \
        DUSK_SLICE_APPEND(nodes, null);                                            \
        DUSK_SLICE_APPEND_ALL(nodes, null, 0);                                     \
        DUSK_SLICE_SET(nodes, 0, null);                                            \
        DUSK_SLICE_INSERT(nodes, 0, null);                                         \
        word_map_set(word_map_new(), 0, null);                                     \
        word_map_get(null, 0, null);                                               \
    } while (0)

void pass_null_pointers(struct node *node, struct node *const *refs, node_slice *nodes,
                        dusk_chan *chan) {
    PASS_NULL(NULL);
#ifdef HAS_NULLPTR
    PASS_NULL(nullptr);
#endif
}

/* GCC's C compiler warns about any call of a static function from such a function. */
#if defined __clang__ || defined __cplusplus
inline void set_left_with_external_linkage(struct node *node) {
    DUSK_SET(node, left, node);
}
#endif
