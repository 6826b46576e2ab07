/* The compiler, from forms to nodes. It resolves each variable to a slot, a captured copy or a
 * global, so that no name is looked up at run time. A form is passed as the cell that holds it,
 * which has its line number.
 */
#pragma once

#include "eval.h"
#include "read.h"

struct variable {
    DUSK_PTR(struct variable) next;
    DUSK_WORD name;
    unsigned index;
    bool is_captured, is_boxed;
    bool is_defined; /* by a `define` in a body */
};

/* The procedure that is being compiled. */
struct scope {
    struct scope *outer;
    struct variable *variables, *captures; /* newest first */
    unsigned slots_in_use, slot_count, capture_count;
};

struct syntax {
    const char *name;
    struct node *(*compile)(struct scope *scope, value form, bool is_tail);
    size_t min_count, max_count; /* of operands */
    const char *usage;
};

void define_syntax(const struct syntax *syntax);
void define_core_syntax(void);

/* Raises an error that shows the usage of this special form. */
[[noreturn]] void raise_syntax_error(value form);

bool is_named(value v, const char *name);

struct node *node_create(node_function *run, int line, value datum, size_t child_count);
struct node *node_create_unary(node_function *run, int line, value datum, struct node *child);
struct node *create_constant_node(value v);

/* `steps` is a list of nodes in reverse order. add_step ignores nullptr. */
value add_step(value steps, struct node *step);
struct node *create_sequence_node(value steps, struct node *last);

struct node *compile(struct scope *scope, value cell, bool is_tail);

/* A node whose children are the forms of a list. Only the last can be in tail position. */
struct node *compile_each(struct scope *scope, node_function *run, value cells, bool is_tail);

/* A list of forms, which may define variables of its own. */
struct node *compile_body(struct scope *scope, value cells, bool is_tail);

/* `name` is FALSE or a symbol. If `binds_own_name`, it refers to the procedure in its body. */
struct node *compile_lambda(struct scope *outer, int line, value name, bool binds_own_name,
                            value parameters, value body);

/* A procedure of no arguments. */
value compile_top_level(value cell);

/* nullptr for a global. */
struct variable *resolve_variable(struct scope *scope, value name);

/* A node that loads the variable's slot: its value, or its box. */
struct node *create_variable_node(const struct variable *variable);

unsigned reserve_slots(struct scope *scope, int line, size_t count);

/* Whether the forms may `set!` the name. */
bool is_assigned(value name, value forms);

/* Binds `name` to `slot` for `body`, and returns the step that initialises it from `v`. `v` is
 * nullptr if the slot will already hold its value, and then the result may be nullptr too. */
struct node *declare_variable(struct scope *scope, int line, value name, unsigned slot,
                              struct node *v, value body);

/* The same for a new slot, which is initialised later. */
struct node *declare_unset(struct scope *scope, int line, value name);

/* Removes the variables and slots that were added since `saved_scope` was copied. */
void leave_block(struct scope *scope, const struct scope *saved_scope);
