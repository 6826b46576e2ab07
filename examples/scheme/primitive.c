#include "primitive.h"

#include <string.h>

#include "print.h"
#include "symbol.h"

void define_primitives(const struct primitive *table) {
    for (; table->name; table++)
        define_global(intern_symbol(table->name, strlen(table->name)), (value)table);
}

static const char *get_callee_name(const struct frame *call) {
    return ((const struct primitive *)call->slots[0])->name;
}

void raise_call_error(const struct frame *call, const char *problem) {
    raise_error(call->line, "%s: %s", get_callee_name(call), problem);
}

void raise_argument_error(const struct frame *call, size_t index, const char *expected) {
    raise_error(call->line, "%s: expected %s, got %s", get_callee_name(call), expected,
                describe_value(call->slots[index]));
}

intptr_t get_integer_argument(const struct frame *call, size_t index) {
    if (!is_integer(call->slots[index]))
        raise_argument_error(call, index, "an integer");
    return get_integer(call->slots[index]);
}

size_t get_index_argument(const struct frame *call, size_t index, size_t limit) {
    intptr_t number = get_integer_argument(call, index);
    if (number < 0 || (size_t)number >= limit)
        raise_error(call->line, "%s: %ld is out of range", get_callee_name(call), number);
    return number;
}

void *get_object_argument(const struct frame *call, size_t index, enum kind kind) {
    static const char *const names[] = {"a string",    "a symbol", "a vector",
                                        "a primitive", "a file",   "a channel"};
    if (!is_kind(call->slots[index], kind))
        raise_argument_error(call, index, names[kind]);
    return (void *)call->slots[index];
}
