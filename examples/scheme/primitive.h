/* Procedures that are written in C. */
#pragma once

#include "eval.h"

constexpr unsigned VARIADIC = MAX_SLOT_COUNT;

/* An entry of a table of primitives, and its terminator. */
#define PRIMITIVE_ENTRY(name, function, min_count, max_count) \
    {PRIMITIVE, name, function, min_count, max_count}
#define END_OF_PRIMITIVES PRIMITIVE_ENTRY(nullptr, nullptr, 0, 0)

void define_primitives(const struct primitive *table);

extern const struct primitive number_primitives[], data_primitives[], file_primitives[];

/* Each error from these functions names the primitive. Argument indices start at 1. */
[[noreturn]] void raise_call_error(const struct frame *call, const char *problem);
[[noreturn]] void raise_argument_error(const struct frame *call, size_t index,
                                       const char *expected);
intptr_t get_integer_argument(const struct frame *call, size_t index);
size_t get_index_argument(const struct frame *call, size_t index, size_t limit);
void *get_object_argument(const struct frame *call, size_t index, enum kind kind);
