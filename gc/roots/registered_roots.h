/* The ranges, functions and coroutine stacks that the program has registered. The world is stopped
 * for all of these. */
#pragma once

#include "gc/roots/root_provider.h"

void registered_roots_visit(struct root_visitor *visitor);

bool registered_stacks_exist(void);

/* The registered stack that contains `stack_pointer`, or an empty range. */
struct range registered_stacks_find(uintptr_t stack_pointer);

/* Skips each stack for which `is_running` returns true, since it is visited with its thread. */
void registered_stacks_visit(range_visitor *visit, bool (*is_running)(struct range stack));
