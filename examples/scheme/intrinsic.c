/* Intrinsics: calls of the most common primitives, made without a frame. Each falls back to a
 * generic call if its arguments fail the guard, or if the program has redefined the name. */
#include <stdckdint.h>
#include <string.h>

#include "eval.h"

static value get_callee(const struct node *node) {
    return get_symbol(node->children[0]->datum)->global;
}

[[gnu::noinline]] static value call_generic(const struct node *node, struct frame *frame, value a,
                                            value b) {
    value items[] = {get_callee(node), a, b};
    if (node->is_tail)
        return tail_call(frame, get_node_line(node, frame), items, node->count);
    return apply(frame, get_node_line(node, frame), items, node->count);
}

#define INTRINSIC(name, argument_count, condition, result)                            \
    static value name(const struct node *node, struct frame *frame) {                 \
        value a = evaluate(node->children[1], frame);                                 \
        value b = (argument_count) == 2 ? evaluate(node->children[2], frame) : UNSET; \
        [[maybe_unused]] intptr_t checked;                                            \
        if (__builtin_expect(get_callee(node) == node->datum && (condition), 1))      \
            return result;                                                            \
        return call_generic(node, frame, a, b);                                       \
    }

#define ARE_INTEGERS is_integer(a &b)
#define A ((intptr_t)a)
#define B ((intptr_t)b)

INTRINSIC(run_add, 2, ARE_INTEGERS && !ckd_add(&checked, A, B - 1), checked)
INTRINSIC(run_subtract, 2, ARE_INTEGERS && !ckd_sub(&checked, A, B - 1), checked)
INTRINSIC(run_multiply, 2, ARE_INTEGERS && !ckd_mul(&checked, A - 1, get_integer(b)), checked + 1)
INTRINSIC(run_quotient, 2, ARE_INTEGERS &&B > 1, make_integer(get_integer(a) / get_integer(b)))
INTRINSIC(run_remainder, 2, ARE_INTEGERS &&B > 1, make_integer(get_integer(a) % get_integer(b)))
INTRINSIC(run_equal, 2, ARE_INTEGERS, make_boolean(a == b))
INTRINSIC(run_less, 2, ARE_INTEGERS, make_boolean(A < B))
INTRINSIC(run_greater, 2, ARE_INTEGERS, make_boolean(A > B))
INTRINSIC(run_eq, 2, true, make_boolean(a == b))
INTRINSIC(run_not, 1, true, make_boolean(a == FALSE))
INTRINSIC(run_is_null, 1, true, make_boolean(a == NIL))
INTRINSIC(run_is_pair, 1, true, make_boolean(is_pair(a)))
INTRINSIC(run_cons, 2, true, cons(a, b))
INTRINSIC(run_car, 1, is_pair(a), car(a))
INTRINSIC(run_cdr, 1, is_pair(a), cdr(a))
INTRINSIC(run_vector_ref, 2, is_kind(a, VECTOR) && is_integer(b) && b >> 1 < get_vector(a)->length,
          get_vector(a)->items[b >> 1])

node_function *find_intrinsic(const struct primitive *primitive, size_t argument_count) {
    static const struct {
        const char *name;
        size_t argument_count;
        node_function *run;
    } intrinsics[] = {
        {"+", 2, run_add},         {"-", 2, run_subtract},
        {"*", 2, run_multiply},    {"quotient", 2, run_quotient},
        {"=", 2, run_equal},       {"remainder", 2, run_remainder},
        {"<", 2, run_less},        {">", 2, run_greater},
        {"eq?", 2, run_eq},        {"not", 1, run_not},
        {"null?", 1, run_is_null}, {"pair?", 1, run_is_pair},
        {"cons", 2, run_cons},     {"car", 1, run_car},
        {"cdr", 1, run_cdr},       {"vector-ref", 2, run_vector_ref},
    };
    for (size_t i = 0; i < sizeof intrinsics / sizeof *intrinsics; i++)
        if (intrinsics[i].argument_count == argument_count &&
            strcmp(intrinsics[i].name, primitive->name) == 0)
            return intrinsics[i].run;
    return nullptr;
}
