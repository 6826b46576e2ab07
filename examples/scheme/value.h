/* Values. Each is one word, whose low bits are a type tag:
 *
 *     ..1  an integer of 63 bits        100  a closure
 *     010  a pair                       000  any other object, which starts with its kind
 *     110  a constant
 *
 * The collector treats a tagged pointer as an interior pointer, so it needs no knowledge of tags.
 */
#pragma once

#include <dusk.h>

typedef uintptr_t value;

enum tag { TAG_OBJECT = 0, TAG_PAIR = 2, TAG_CLOSURE = 4, TAG_CONSTANT = 6, TAG_MASK = 7 };

#define CONSTANT(number) ((value)(number) << 3 | TAG_CONSTANT)
constexpr value FALSE = CONSTANT(0);
constexpr value TRUE = CONSTANT(1);
constexpr value NIL = CONSTANT(2);
constexpr value UNSPECIFIED = CONSTANT(3); /* the result of a side effect */
constexpr value END_OF_FILE = CONSTANT(4); /* also received from a closed channel */

/* Programs never see these two. */
constexpr value TAIL_CALL = CONSTANT(5);
constexpr value UNSET = 0;

constexpr intptr_t INTEGER_MAX = INTPTR_MAX / 2;
constexpr intptr_t INTEGER_MIN = INTPTR_MIN / 2;

/* The depth limit of the functions that recurse over text, code or data. */
constexpr int MAX_NESTING_DEPTH = 2000;

enum kind { STRING, SYMBOL, VECTOR, PRIMITIVE, PORT, CHANNEL };

struct pair {
    DUSK_WORD car;
    DUSK_WORD cdr;
};
DUSK_TYPE(pair_type, struct pair, car, cdr);

struct string {
    enum kind kind;
    size_t length;
    char bytes[]; /* NUL-terminated */
};
DUSK_TYPE_WITH_TAIL(string_type, struct string, bytes);

struct vector {
    enum kind kind;
    size_t length;
    DUSK_WORD items[];
};
DUSK_TYPE_WITH_TAIL(vector_type, struct vector, items);

struct symbol {
    enum kind kind;
    DUSK_PTR(struct string) name;
    DUSK_WORD global;            /* the global variable of this name */
    const struct syntax *syntax; /* or the special form */
};
DUSK_TYPE(symbol_type, struct symbol, name, global);

static inline bool is_integer(value v) {
    return v & 1;
}

static inline bool is_pair(value v) {
    return (v & TAG_MASK) == TAG_PAIR;
}

static inline bool is_closure(value v) {
    return (v & TAG_MASK) == TAG_CLOSURE;
}

static inline bool is_kind(value v, enum kind kind) {
    return v != UNSET && (v & TAG_MASK) == TAG_OBJECT && *(const enum kind *)v == kind;
}

static inline value make_boolean(bool condition) {
    return condition ? TRUE : FALSE;
}

static inline value make_integer(intptr_t number) {
    return (value)number << 1 | 1;
}

static inline intptr_t get_integer(value v) {
    return (intptr_t)v >> 1;
}

static inline struct pair *get_pair(value v) {
    return (struct pair *)(v - TAG_PAIR);
}

static inline struct string *get_string(value v) {
    return (struct string *)v;
}

static inline struct vector *get_vector(value v) {
    return (struct vector *)v;
}

static inline struct symbol *get_symbol(value v) {
    return (struct symbol *)v;
}

static inline const char *get_symbol_name(value symbol) {
    return get_symbol(symbol)->name->bytes;
}

static inline value car(value pair) {
    return get_pair(pair)->car;
}

static inline value cdr(value pair) {
    /* NOLINTNEXTLINE(clang-analyzer-core.FixedAddressDereference): callers pass only pairs. */
    return get_pair(pair)->cdr;
}

static inline value cons(value first, value rest) {
    return (value)DUSK_NEW_WITH(pair_type, .car = first, .cdr = rest) + TAG_PAIR;
}

/* An error is a panic whose value is the line number. */
#define raise_error(line, ...) dusk_panic_with((void *)(intptr_t)(line), __VA_ARGS__)

/* If `bytes` is nullptr, or `fill` is UNSET, the caller initialises the contents. */
value string_create(const char *bytes, size_t length);
value vector_create(int line, size_t length, value fill);

/* Counts the pairs of `list`. Returns its last cdr, or UNSET if it is circular. */
value find_list_end(value list, size_t *length);
