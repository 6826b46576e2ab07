/* The evaluator. The compiler builds a tree of nodes, each of which points at its own function.
 *
 * A call's variables are the slots of a frame on the C stack, which the collector scans.
 * A closure has copies of the variables that it uses. So a variable that is ever assigned lives in
 * a box, which is a pair, and it is the box that is copied. */
#pragma once

#include <alloca.h>

#include "value.h"

constexpr int MAX_SLOT_COUNT = 4096;

struct frame {
    uintptr_t stack_limit;
    int line; /* of the call, or of the nearest caller in the user's code */
    unsigned capacity;
    size_t count;  /* of the slots that the caller filled */
    value slots[]; /* the procedure, its arguments, and then its other variables */
};

struct node;
typedef value node_function(const struct node *node, struct frame *frame);

struct node {
    node_function *run;
    int line;
    bool is_tail;
    unsigned index; /* of a slot */
    unsigned count; /* of children */
    DUSK_WORD datum;
    DUSK_PTR(struct node) children[];
};
DUSK_TYPE_WITH_TAIL(node_type, struct node, children, datum);

struct code {
    DUSK_PTR(struct node) body;
    DUSK_WORD name; /* a symbol, or FALSE */
    unsigned required;
    bool has_rest;
    unsigned slot_count;
};
DUSK_TYPE(code_type, struct code, body, name);

struct closure {
    DUSK_PTR(struct code) code;
    DUSK_WORD captured[];
};
DUSK_TYPE_WITH_TAIL(closure_type, struct closure, captured, code);

/* A primitive is static data, which a value may point at. Its arguments start at call->slots[1]. */
struct primitive {
    enum kind kind;
    const char *name;
    value (*function)(struct frame *call);
    unsigned min_count, max_count; /* of arguments */
};

node_function run_constant, run_local, run_captured, run_global, run_unbox, run_box;
node_function run_bind, run_set_box, run_set_global, run_define_global;
node_function run_if, run_cond, run_and, run_or, run_sequence, run_lambda, run_call, run_tail_call;

static inline value evaluate(const struct node *node, struct frame *frame) {
    if (node->run == run_local)
        return frame->slots[node->index];
    return node->run == run_constant ? node->datum : node->run(node, frame);
}

static inline int get_node_line(const struct node *node, const struct frame *frame) {
    return node->line ? node->line : frame->line;
}

/* Each calls items[0] with the other items as arguments. A node in tail position, or a primitive,
 * returns the result of tail_call. apply_on_new_stack makes a stack's outermost call. */
value apply(const struct frame *caller, int line, const value *items, size_t count);
value tail_call(struct frame *frame, int line, const value *items, size_t count);
value apply_on_new_stack(int line, const value *items, size_t count);

/* A faster replacement for run_call for this call of `primitive`, or nullptr. */
node_function *find_intrinsic(const struct primitive *primitive, size_t argument_count);
