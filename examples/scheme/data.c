/* Primitives on pairs, vectors, strings, symbols and procedures. */
#include <string.h>

#include "list.h"
#include "primitive.h"
#include "print.h"
#include "read.h"
#include "symbol.h"

#define PREDICATE(name, test)               \
    static value name(struct frame *call) { \
        value v = call->slots[1];           \
        return make_boolean(test);          \
    }

PREDICATE(test_false, v == FALSE)
PREDICATE(test_null, v == NIL)
PREDICATE(test_end_of_file, v == END_OF_FILE)
PREDICATE(test_pair, is_pair(v))
PREDICATE(test_integer, is_integer(v))
PREDICATE(test_string, is_kind(v, STRING))
PREDICATE(test_symbol, is_kind(v, SYMBOL))
PREDICATE(test_vector, is_kind(v, VECTOR))
PREDICATE(test_procedure, is_closure(v) || is_kind(v, PRIMITIVE))
PREDICATE(test_eq, v == call->slots[2])

static struct pair *get_pair_argument(const struct frame *call) {
    if (!is_pair(call->slots[1]))
        raise_argument_error(call, 1, "a pair");
    return get_pair(call->slots[1]);
}

static value make_pair(struct frame *call) {
    return cons(call->slots[1], call->slots[2]);
}

static value get_car(struct frame *call) {
    return get_pair_argument(call)->car;
}

static value get_cdr(struct frame *call) {
    return get_pair_argument(call)->cdr;
}

static value set_car(struct frame *call) {
    DUSK_SET(get_pair_argument(call), car, call->slots[2]);
    return UNSPECIFIED;
}

static value set_cdr(struct frame *call) {
    DUSK_SET(get_pair_argument(call), cdr, call->slots[2]);
    return UNSPECIFIED;
}

static value make_list(struct frame *call) {
    value items = NIL;
    for (size_t i = call->count - 1; i > 0; i--)
        items = cons(call->slots[i], items);
    return items;
}

static value count_list_items(struct frame *call) {
    return make_integer((intptr_t)get_list_length(call->line, call->slots[1]));
}

static value make_vector_from_arguments(struct frame *call) {
    struct vector *vector = get_vector(vector_create(call->line, call->count - 1, UNSET));
    for (size_t i = 1; i < call->count; i++)
        DUSK_SET(vector, items[i - 1], call->slots[i]);
    return (value)vector;
}

static value make_vector(struct frame *call) {
    value fill = call->count > 2 ? call->slots[2] : FALSE;
    return vector_create(call->line, get_index_argument(call, 1, SIZE_MAX), fill);
}

static value list_to_vector(struct frame *call) {
    return vector_from_list(call->line, call->slots[1]);
}

static value vector_length(struct frame *call) {
    const struct vector *v = get_object_argument(call, 1, VECTOR);
    return make_integer((intptr_t)v->length);
}

static value vector_ref(struct frame *call) {
    const struct vector *v = get_object_argument(call, 1, VECTOR);
    return v->items[get_index_argument(call, 2, v->length)];
}

static value vector_set(struct frame *call) {
    struct vector *v = get_object_argument(call, 1, VECTOR);
    DUSK_SET(v, items[get_index_argument(call, 2, v->length)], call->slots[3]);
    return UNSPECIFIED;
}

static value string_length(struct frame *call) {
    const struct string *string = get_object_argument(call, 1, STRING);
    return make_integer((intptr_t)string->length);
}

static value substring(struct frame *call) {
    const struct string *string = get_object_argument(call, 1, STRING);
    size_t end = get_index_argument(call, 3, string->length + 1);
    size_t start = get_index_argument(call, 2, end + 1);
    return string_create(string->bytes + start, end - start);
}

static value string_append(struct frame *call) {
    size_t size = 0;
    for (size_t i = 1; i < call->count; i++)
        size += ((const struct string *)get_object_argument(call, i, STRING))->length;
    struct string *result = get_string(string_create(nullptr, size));
    char *end = result->bytes;
    for (size_t i = 1; i < call->count; i++)
        end = mempcpy(end, get_string(call->slots[i])->bytes, get_string(call->slots[i])->length);
    return (value)result;
}

static int compare_strings(const struct frame *call) {
    const struct string *a = get_object_argument(call, 1, STRING),
                        *b = get_object_argument(call, 2, STRING);
    int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static value string_equal(struct frame *call) {
    return make_boolean(compare_strings(call) == 0);
}

static value string_less(struct frame *call) {
    return make_boolean(compare_strings(call) < 0);
}

static value number_to_string(struct frame *call) {
    char digits[24];
    return string_create(digits,
                         snprintf(digits, sizeof digits, "%ld", get_integer_argument(call, 1)));
}

static value string_to_number(struct frame *call) {
    const struct string *string = get_object_argument(call, 1, STRING);
    return parse_integer(call->line, string->bytes, string->length);
}

static value string_to_symbol(struct frame *call) {
    const struct string *string = get_object_argument(call, 1, STRING);
    return intern_symbol(string->bytes, string->length);
}

static value symbol_to_string(struct frame *call) {
    return (value)((const struct symbol *)get_object_argument(call, 1, SYMBOL))->name;
}

static value count_symbols(struct frame *) {
    return make_integer((intptr_t)count_live_symbols());
}

static value collect_garbage(struct frame *) {
    dusk_collect();
    return UNSPECIFIED;
}

static value apply_to_list(struct frame *call) {
    value arguments = call->slots[2];
    size_t max_count = get_list_length(call->line, arguments) + 1, count = 1;
    if (max_count > MAX_SLOT_COUNT)
        raise_call_error(call, "too many arguments");
    value *items = alloca(max_count * sizeof(value));
    items[0] = call->slots[1];
    for (; count < max_count && is_pair(arguments); arguments = cdr(arguments))
        items[count++] = car(arguments);
    return tail_call(call, call->line, items, count);
}

static value raise_user_error(struct frame *call) {
    struct text text = {.limit = sizeof((struct dusk_panic_info *)0)->message};
    for (size_t i = 1; i < call->count; i++) {
        text_append(&text, " ", i > 1);
        print_value(call->line, &text, call->slots[i], i > 1);
    }
    raise_error(call->line, "%s", text.bytes);
}

/* Replaces the procedure in slots[1] with its result. */
static void call_first_argument(void *argument) {
    struct frame *call = argument;
    call->slots[1] = apply(call, call->line, &call->slots[1], 1);
}

static value try_procedure(struct frame *call) {
    struct dusk_panic_info panic;
    if (!dusk_recover(call_first_argument, call, &panic))
        return call->slots[1];
    value items[] = {call->slots[2], string_create(panic.message, strlen(panic.message))};
    return tail_call(call, call->line, items, 2);
}

const struct primitive data_primitives[] = {
    PRIMITIVE_ENTRY("not", test_false, 1, 1),
    PRIMITIVE_ENTRY("null?", test_null, 1, 1),
    PRIMITIVE_ENTRY("eof-object?", test_end_of_file, 1, 1),
    PRIMITIVE_ENTRY("pair?", test_pair, 1, 1),
    PRIMITIVE_ENTRY("number?", test_integer, 1, 1),
    PRIMITIVE_ENTRY("string?", test_string, 1, 1),
    PRIMITIVE_ENTRY("symbol?", test_symbol, 1, 1),
    PRIMITIVE_ENTRY("vector?", test_vector, 1, 1),
    PRIMITIVE_ENTRY("procedure?", test_procedure, 1, 1),
    PRIMITIVE_ENTRY("eq?", test_eq, 2, 2),
    PRIMITIVE_ENTRY("cons", make_pair, 2, 2),
    PRIMITIVE_ENTRY("car", get_car, 1, 1),
    PRIMITIVE_ENTRY("cdr", get_cdr, 1, 1),
    PRIMITIVE_ENTRY("set-car!", set_car, 2, 2),
    PRIMITIVE_ENTRY("set-cdr!", set_cdr, 2, 2),
    PRIMITIVE_ENTRY("list", make_list, 0, VARIADIC),
    PRIMITIVE_ENTRY("length", count_list_items, 1, 1),
    PRIMITIVE_ENTRY("vector", make_vector_from_arguments, 0, VARIADIC),
    PRIMITIVE_ENTRY("make-vector", make_vector, 1, 2),
    PRIMITIVE_ENTRY("list->vector", list_to_vector, 1, 1),
    PRIMITIVE_ENTRY("vector-length", vector_length, 1, 1),
    PRIMITIVE_ENTRY("vector-ref", vector_ref, 2, 2),
    PRIMITIVE_ENTRY("vector-set!", vector_set, 3, 3),
    PRIMITIVE_ENTRY("string-length", string_length, 1, 1),
    PRIMITIVE_ENTRY("substring", substring, 3, 3),
    PRIMITIVE_ENTRY("string-append", string_append, 0, VARIADIC),
    PRIMITIVE_ENTRY("string=?", string_equal, 2, 2),
    PRIMITIVE_ENTRY("string<?", string_less, 2, 2),
    PRIMITIVE_ENTRY("number->string", number_to_string, 1, 1),
    PRIMITIVE_ENTRY("string->number", string_to_number, 1, 1),
    PRIMITIVE_ENTRY("string->symbol", string_to_symbol, 1, 1),
    PRIMITIVE_ENTRY("symbol->string", symbol_to_string, 1, 1),
    PRIMITIVE_ENTRY("symbol-count", count_symbols, 0, 0),
    PRIMITIVE_ENTRY("collect", collect_garbage, 0, 0),
    PRIMITIVE_ENTRY("apply", apply_to_list, 2, 2),
    PRIMITIVE_ENTRY("error", raise_user_error, 1, VARIADIC),
    PRIMITIVE_ENTRY("try", try_procedure, 2, 2),
    END_OF_PRIMITIVES,
};
