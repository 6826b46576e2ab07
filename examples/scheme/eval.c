#include "eval.h"

#include "print.h"
#include "symbol.h"

/* Below the deepest frame: for MAX_NESTING_DEPTH levels of C recursion, libc and the collector. */
constexpr size_t STACK_RESERVE_BYTES = 1 << 20;

constexpr size_t MIN_FRAME_CAPACITY = 8;

static const struct closure *get_closure(value v) {
    return (const struct closure *)(v - TAG_CLOSURE);
}

value run_constant(const struct node *node, struct frame *) {
    return node->datum;
}

value run_local(const struct node *node, struct frame *frame) {
    return frame->slots[node->index];
}

value run_captured(const struct node *node, struct frame *frame) {
    return get_closure(frame->slots[0])->captured[node->index];
}

static value require_defined(const struct node *node, const struct frame *frame, value v) {
    if (v == UNSET)
        raise_error(get_node_line(node, frame), "%s is not defined", describe_value(node->datum));
    return v;
}

value run_global(const struct node *node, struct frame *frame) {
    return require_defined(node, frame, get_symbol(node->datum)->global);
}

value run_unbox(const struct node *node, struct frame *frame) {
    return require_defined(node, frame, car(evaluate(node->children[0], frame)));
}

value run_box(const struct node *node, struct frame *frame) {
    return cons(evaluate(node->children[0], frame), NIL);
}

value run_bind(const struct node *node, struct frame *frame) {
    frame->slots[node->index] = evaluate(node->children[0], frame);
    return UNSPECIFIED;
}

value run_set_box(const struct node *node, struct frame *frame) {
    value v = evaluate(node->children[1], frame);
    DUSK_SET(get_pair(evaluate(node->children[0], frame)), car, v);
    return UNSPECIFIED;
}

value run_set_global(const struct node *node, struct frame *frame) {
    run_global(node, frame);
    return run_define_global(node, frame);
}

value run_define_global(const struct node *node, struct frame *frame) {
    define_global(node->datum, evaluate(node->children[0], frame));
    return UNSPECIFIED;
}

value run_if(const struct node *node, struct frame *frame) {
    if (evaluate(node->children[0], frame) != FALSE)
        return evaluate(node->children[1], frame);
    return evaluate(node->children[2], frame);
}

/* Tests and their bodies alternate, and the last child runs if every test is false. */
value run_cond(const struct node *node, struct frame *frame) {
    for (unsigned i = 0; i + 1 < node->count; i += 2)
        if (evaluate(node->children[i], frame) != FALSE)
            return evaluate(node->children[i + 1], frame);
    return evaluate(node->children[node->count - 1], frame);
}

value run_and(const struct node *node, struct frame *frame) {
    for (unsigned i = 0; i + 1 < node->count; i++)
        if (evaluate(node->children[i], frame) == FALSE)
            return FALSE;
    return evaluate(node->children[node->count - 1], frame);
}

value run_or(const struct node *node, struct frame *frame) {
    for (unsigned i = 0; i + 1 < node->count; i++) {
        value v = evaluate(node->children[i], frame);
        if (v != FALSE)
            return v;
    }
    return evaluate(node->children[node->count - 1], frame);
}

value run_sequence(const struct node *node, struct frame *frame) {
    for (unsigned i = 0; i + 1 < node->count; i++)
        evaluate(node->children[i], frame);
    return evaluate(node->children[node->count - 1], frame);
}

value run_lambda(const struct node *node, struct frame *frame) {
    struct closure *closure = DUSK_NEW_TAIL(closure_type, node->count);
    DUSK_SET(closure, code, (struct code *)node->datum);
    for (unsigned i = 0; i < node->count; i++)
        DUSK_SET(closure, captured[i], evaluate(node->children[i], frame));
    return (value)closure + TAG_CLOSURE;
}

static void check_arguments(const struct frame *frame, const char *name, size_t min_count,
                            size_t max_count) {
    size_t actual_count = frame->count - 1,
           expected_count = actual_count < min_count ? min_count : max_count;
    if (actual_count >= min_count && actual_count <= max_count)
        return;
    const char *bound = actual_count < min_count ? "at least " : "at most ";
    raise_error(frame->line, "%s takes %s%zu argument%s, not %zu", name,
                min_count == max_count ? "" : bound, expected_count, expected_count == 1 ? "" : "s",
                actual_count);
}

[[gnu::noinline]] static void collect_rest_arguments(struct frame *frame, const struct code *code) {
    check_arguments(frame, code->name == FALSE ? "the procedure" : get_symbol_name(code->name),
                    code->required, code->has_rest ? MAX_SLOT_COUNT : code->required);
    value rest = NIL;
    for (size_t i = frame->count - 1; i > code->required; i--)
        rest = cons(frame->slots[i], rest);
    frame->slots[code->required + 1] = rest;
}

[[gnu::noinline]] static value call_primitive(struct frame *frame) {
    if (!is_kind(frame->slots[0], PRIMITIVE))
        raise_error(frame->line, "expected a procedure, got %s", describe_value(frame->slots[0]));
    const struct primitive *primitive = (const struct primitive *)frame->slots[0];
    check_arguments(frame, primitive->name, primitive->min_count, primitive->max_count);
    return primitive->function(frame);
}

/* A tail call overwrites the frame, and returns TAIL_CALL to this loop. */
static inline value run_frame(struct frame *frame) {
    value result;
    do {
        if (is_closure(frame->slots[0])) {
            const struct code *code = get_closure(frame->slots[0])->code;
            if (frame->count != code->required + 1 || code->has_rest)
                collect_rest_arguments(frame, code);
            result = code->body->run(code->body, frame);
        } else {
            result = call_primitive(frame);
        }
    } while (result == TAIL_CALL);
    return result;
}

static size_t get_frame_capacity(value procedure, size_t count) {
    size_t capacity = is_closure(procedure) ? get_closure(procedure)->code->slot_count : 0;
    capacity = capacity > count ? capacity : count;
    return capacity > MIN_FRAME_CAPACITY ? capacity : MIN_FRAME_CAPACITY;
}

#define ALLOCATE_FRAME(capacity) alloca(sizeof(struct frame) + (capacity) * sizeof(value))

static struct frame *init_frame(void *memory, const struct frame *caller, int line, size_t capacity,
                                size_t count) {
    if ((uintptr_t)memory < caller->stack_limit)
        raise_error(line, "recursion is too deep");
    struct frame *frame = memory;
    *frame = (struct frame){caller->stack_limit, line, capacity, count};
    return frame;
}

[[gnu::always_inline]] static inline value call_in_memory(void *memory, size_t capacity,
                                                          value procedure, const struct node *node,
                                                          struct frame *frame) {
    size_t count = node->count;
    struct frame *callee = init_frame(memory, frame, get_node_line(node, frame), capacity, count);
    callee->slots[0] = procedure;
    for (size_t i = 1; i < count; i++)
        callee->slots[i] = evaluate(node->children[i], frame);
    return run_frame(callee);
}

[[gnu::noinline]] static value call_in_large_frame(size_t capacity, value procedure,
                                                   const struct node *node, struct frame *frame) {
    void *memory = ALLOCATE_FRAME(capacity);
    return call_in_memory(memory, capacity, procedure, node, frame);
}

static inline value evaluate_callee(const struct node *node, struct frame *frame) {
    return node->run == run_global ? run_global(node, frame) : evaluate(node, frame);
}

/* A fixed-size frame is faster, since the stack pointer then does not depend on a load. */
value run_call(const struct node *node, struct frame *frame) {
    value procedure = evaluate_callee(node->children[0], frame);
    size_t capacity = get_frame_capacity(procedure, node->count);
    if (capacity > MIN_FRAME_CAPACITY)
        return call_in_large_frame(capacity, procedure, node, frame);
    union {
        struct frame frame;
        char bytes[sizeof(struct frame) + MIN_FRAME_CAPACITY * sizeof(value)];
    } memory;
    return call_in_memory(&memory, MIN_FRAME_CAPACITY, procedure, node, frame);
}

value apply(const struct frame *caller, int line, const value *items, size_t count) {
    size_t capacity = get_frame_capacity(items[0], count);
    void *memory = ALLOCATE_FRAME(capacity);
    struct frame *callee = init_frame(memory, caller, line, capacity, count);
    for (size_t i = 0; i < count; i++)
        callee->slots[i] = items[i];
    return run_frame(callee);
}

/* A call that does not fit gets a larger frame, on top of this one. That can happen only until the
 * frame fits every procedure of a loop, so the loop still runs in bounded space. */
inline value tail_call(struct frame *frame, int line, const value *items, size_t count) {
    if (get_frame_capacity(items[0], count) > frame->capacity)
        return apply(frame, line, items, count);
    frame->line = line;
    frame->count = count;
    for (size_t i = 0; i < count; i++)
        frame->slots[i] = items[i];
    return TAIL_CALL;
}

value run_tail_call(const struct node *node, struct frame *frame) {
    size_t count = node->count;
    value inline_items[MIN_FRAME_CAPACITY];
    value *items = count <= MIN_FRAME_CAPACITY ? inline_items : alloca(count * sizeof(value));
    items[0] = evaluate_callee(node->children[0], frame);
    for (size_t i = 1; i < count; i++)
        items[i] = evaluate(node->children[i], frame);
    return tail_call(frame, get_node_line(node, frame), items, count);
}

value apply_on_new_stack(int line, const value *items, size_t count) {
    uintptr_t stack_end = (uintptr_t)__builtin_frame_address(0) - dusk_stack_left();
    return apply(&(struct frame){.stack_limit = stack_end + STACK_RESERVE_BYTES}, line, items,
                 count);
}
