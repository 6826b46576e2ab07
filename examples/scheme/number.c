/* Arithmetic. A result that needs more than 63 bits is an error. */
#include "primitive.h"

static intptr_t check_overflow(const struct frame *call, __int128 number) {
    if (number < INTEGER_MIN || number > INTEGER_MAX)
        raise_call_error(call, "integer overflow");
    return (intptr_t)number;
}

static value compute_sum(struct frame *call) {
    __int128 sum = 0;
    for (size_t i = 1; i < call->count; i++)
        sum += get_integer_argument(call, i);
    return make_integer(check_overflow(call, sum));
}

static value compute_difference(struct frame *call) {
    __int128 difference = get_integer_argument(call, 1);
    for (size_t i = 2; i < call->count; i++)
        difference -= get_integer_argument(call, i);
    return make_integer(check_overflow(call, call->count == 2 ? -difference : difference));
}

static value compute_product(struct frame *call) {
    intptr_t product = 1;
    for (size_t i = 1; i < call->count; i++)
        product = check_overflow(call, (__int128)product * get_integer_argument(call, i));
    return make_integer(product);
}

static intptr_t get_divisor(const struct frame *call) {
    intptr_t number = get_integer_argument(call, 2);
    if (!number)
        raise_call_error(call, "division by zero");
    return number;
}

static value compute_quotient(struct frame *call) {
    return make_integer(check_overflow(call, get_integer_argument(call, 1) / get_divisor(call)));
}

static value compute_remainder(struct frame *call) {
    return make_integer(get_integer_argument(call, 1) % get_divisor(call));
}

static value compute_modulo(struct frame *call) {
    return make_integer((get_integer(compute_remainder(call)) + get_divisor(call)) %
                        get_divisor(call));
}

#define COMPARISON(name, operator)                                                               \
    static value name(struct frame *call) {                                                      \
        bool is_true = true;                                                                     \
        for (size_t i = 2; i < call->count; i++)                                                 \
            is_true &= get_integer_argument(call, i - 1) operator get_integer_argument(call, i); \
        return make_boolean(is_true);                                                            \
    }

COMPARISON(compare_equal, ==)
COMPARISON(compare_less, <)
COMPARISON(compare_greater, >)
COMPARISON(compare_less_equal, <=)
COMPARISON(compare_greater_equal, >=)

const struct primitive number_primitives[] = {
    PRIMITIVE_ENTRY("+", compute_sum, 0, VARIADIC),
    PRIMITIVE_ENTRY("-", compute_difference, 1, VARIADIC),
    PRIMITIVE_ENTRY("*", compute_product, 0, VARIADIC),
    PRIMITIVE_ENTRY("quotient", compute_quotient, 2, 2),
    PRIMITIVE_ENTRY("remainder", compute_remainder, 2, 2),
    PRIMITIVE_ENTRY("modulo", compute_modulo, 2, 2),
    PRIMITIVE_ENTRY("=", compare_equal, 2, VARIADIC),
    PRIMITIVE_ENTRY("<", compare_less, 2, VARIADIC),
    PRIMITIVE_ENTRY(">", compare_greater, 2, VARIADIC),
    PRIMITIVE_ENTRY("<=", compare_less_equal, 2, VARIADIC),
    PRIMITIVE_ENTRY(">=", compare_greater_equal, 2, VARIADIC),
    END_OF_PRIMITIVES,
};
